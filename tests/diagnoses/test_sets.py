from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lesionlab.diagnoses import ISIC_CLASSES, class_named, classes_for, match_class, spanned
from lesionlab.diagnoses.table import DIAGNOSES

MILK10K = "akiec bcc ben_oth bkl df inf mal_oth mel nv sccka vasc"
OVERLAPPING = ["ak", "bowen", "invasive_scc", "ka", "akiec", "scc", "sccka", "nmsc", "malignant", "bcc"]


@pytest.mark.parametrize(
    ("label", "classes", "match", "span"),
    [
        ("nv", "mel benign", "benign", "benign"),
        ("ak", " ".join(ISIC_CLASSES), "akiec", "akiec"),
        ("scc", " ".join(ISIC_CLASSES), None, "akiec"),
        ("akiec", "ak scc mel", None, "ak scc"),
        ("benign", "mel nv bkl", None, "nv bkl"),
        ("wart", MILK10K, "inf", "inf"),
        ("mcc", "mel nv", None, ""),
        ("odd", "odd benign", "odd", "odd"),
        ("odd", "malignant benign", None, ""),
        ("nv", "benign mel nv", "nv", "nv"),
        ("wart", "benign inf", "inf", "inf"),
        ("bowen", "akiec scc", "scc", "scc"),
        ("ka", "keratoacanthoma malignant", "keratoacanthoma", "keratoacanthoma"),
        ("mel", "mel mis", "mel", "mel"),
        ("mel", "ssm lmm nv", None, "ssm lmm"),
    ],
)
def test_a_label_matches_the_class_around_it_and_spans_those_that_it_overlaps(label, classes, match, span):
    assert match_class(label, classes.split()) == match
    assert spanned(label, classes.split()) == span.split()


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ("mel nv benign ak akiec", "akiec mel nv"),
        ("mel benign", "benign mel"),
        ("ak scc akiec", "ak scc"),
        ("akiec scc", "akiec"),
        ("akiec ak scc sccka", "akiec sccka"),
        ("scc bowen invasive_scc", "scc"),
        ("nmsc bcc scc odd", "bcc odd scc"),
        (f"{' '.join(ISIC_CLASSES)} {MILK10K} wart mcc", MILK10K),
    ],
)
def test_labels_give_the_fewest_classes_that_cover_them(labels, classes):
    assert classes_for(labels.split()) == classes.split()


@given(st.lists(st.sampled_from([*DIAGNOSES, "odd", "mis"]) | st.sampled_from(OVERLAPPING)))
def test_classes_are_disjoint_and_leave_no_label_out(labels):
    classes = classes_for(labels)
    assert classes == sorted(set(classes)) == classes_for(reversed(labels)) == classes_for(classes)
    leaves = [DIAGNOSES[code].leaves for code in classes if code in DIAGNOSES]
    assert all(one.isdisjoint(other) for one, other in combinations(leaves, 2))
    assert all(spanned(label, classes) for label in labels)
    assert {match_class(label, classes) for label in labels} >= set(classes)


def test_all_of_a_diagnosis_is_of_one_malignancy():
    for diagnosis in DIAGNOSES.values():
        assert {DIAGNOSES[leaf].malignant for leaf in diagnosis.leaves} == {diagnosis.malignant}


def test_a_name_means_the_class_so_called_before_the_diagnosis_that_it_reads_as():
    assert [class_named(name, ["blue nevus", "nv"]) for name in ("Blue nevus", "Naevus")] == ["blue nevus", "nv"]
