import pytest
from hypothesis import given
from hypothesis import strategies as st

from lesionlab.diagnoses import ISIC_CLASSES, code_for, malignancy_of, match_class, name_of

KNOWN = [*ISIC_CLASSES, "ak", "scc", "benign", "malignant"]


@pytest.mark.parametrize(
    ("code", "labels"),
    [
        ("mel", ["MEL", "Melanoma", "melanoma ", "Melanoma, NOS", "Melanoma (MEL)", "malignant_melanoma"]),
        ("nv", ["NEV", "Naevus", "Melanocytic nevi"]),
        ("bkl", ["SEK", "Seborrhoeic keratoses", "Benign keratosis-like lesions"]),
        ("ak", ["ACK", "Solar or actinic keratosis"]),
        ("akiec", ["Actinic keratoses and intraepithelial carcinoma"]),
        ("spitz tumour", ["Spitz  Tumour", "spitz_tumour"]),
    ],
)
def test_spellings_of_a_diagnosis_are_one_class(code, labels):
    assert {code_for(label) for label in labels} == {code}


@pytest.mark.parametrize("label", ["melanoma?", "non-melanoma", "not melanoma", "nevus (melanoma)", "other"])
def test_a_doubtful_label_is_its_own_class_and_never_benign(label):
    assert code_for(label) == name_of(label) == label
    assert malignancy_of(label) is None


def test_the_cancers_and_their_precursors_count_as_malignant():
    assert {code for code in KNOWN if malignancy_of(code)} == {"mel", "bcc", "scc", "akiec", "ak", "malignant"}
    assert [code_for(name_of(code)) for code in KNOWN] == KNOWN


def test_a_seven_class_model_answers_akiec_for_ak_but_not_for_scc():
    assert [match_class(code, ISIC_CLASSES) for code in ("ak", "scc", "nv", "wart")] == ["akiec", None, "nv", None]
    assert match_class("scc", ["akiec", "scc"]) == "scc"
    assert match_class("akiec", ["ak", "scc"]) is None


@given(st.text(st.characters(max_codepoint=0x24F)))
def test_a_code_is_its_own_code(label):
    assert code_for(code_for(label)) == code_for(label)
