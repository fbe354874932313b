import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lesionlab.datasets.dataset import METADATA
from lesionlab.datasets.listing import list_dataset
from lesionlab.errors import LesionlabError, UsageError
from lesionlab.tables.options import ReadOptions

HAM_HEADER = "lesion_id,image_id,dx,dx_type,age,sex,localization,dataset\n"


def lay_out(root, *images, **tables):
    """No image is decoded here, so each file holds its own name."""
    files = {name: name for name in images} | {f"{name}.csv": text for name, text in tables.items()}
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def pack(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return path


def told(dataset, *columns):
    return [tuple(row) for row in dataset.rows[["image", *columns]].to_numpy()]


def test_class_folders_give_labels_and_sides_even_with_one_file_name(tmp_path):
    images = ["Test/MEL/1.jpg", "train/Melanoma/1.jpg", "train/Wart/old/1.jpg", "val/unknown/1.jpg"]
    dataset = list_dataset(lay_out(tmp_path, *images), ReadOptions())
    assert told(dataset, "label", "side") == [
        (images[0], "mel", "test"),
        (images[1], "mel", "train"),
        (images[2], "wart", "train"),
    ]
    assert dataset.malignancy == {"mel": True, "wart": False}
    assert [(problem.kind, problem.where, problem.bad) for problem in dataset.problems] == [
        ("unlabelled", images[3], False)
    ]
    assert list(dataset.rows) == ["image", "file", "label", "written", "lesion", "patient", "side", "kind", *METADATA]
    assert dataset.rows["file"][0].read() == images[0].encode()


@pytest.mark.parametrize(
    ("images", "labels"),
    [
        (["study/cat/a.png", "study/dog/b.png"], ["cat", "dog"]),
        (["north/mel/a.png", "south/nv/b.png"], ["mel", "nv"]),
        (["benign/nv/a.png", "malignant/bcc/b.png"], ["nv", "bcc"]),
        (["melanoma/no/a.png", "melanoma/yes/b.png"], ["no", "yes"]),
        (["melanoma_images/a.png", "nv/images/b.png"], ["mel", "nv"]),
        (["bcc/a.png"], ["bcc"]),
    ],
)
def test_the_level_of_folders_that_names_the_classes_is_found(tmp_path, images, labels):
    assert list_dataset(lay_out(tmp_path, *images), ReadOptions()).rows["label"].tolist() == labels


def test_class_folders_take_ids_from_a_table_or_from_patients_folders(tmp_path):
    lay_out(tmp_path, "cat/patient 1/a.jpg", "dog/patient 2/b.jpg", ids="image,lesion\na,L1\nb,L2\n")
    assert [row[1:] for row in told(list_dataset(tmp_path, ReadOptions()), "label", "lesion", "patient")] == [
        ("cat", "L1", "PATIENT 1"),
        ("dog", "L2", "PATIENT 2"),
    ]


def test_folders_are_not_taken_for_classes_when_a_table_was_meant(tmp_path):
    lay_out(tmp_path, "2023/a.jpg", "2024/b.jpg", sheet="image,verdict\na,mel\nb,nv\n")
    with pytest.raises(LesionlabError, match="--label-column"):
        list_dataset(tmp_path, ReadOptions())
    assert list_dataset(tmp_path, ReadOptions(label_column="verdict")).classes == ["mel", "nv"]


def test_lesionlabs_own_results_are_never_labels(tmp_path):
    answers = "image,status,diagnosis,refer\nmel/a.jpg,ok,nv,False\n"
    lay_out(tmp_path, "mel/a.jpg", "run/recipe.toml", answers=answers, **{"run/split": "image,label\nmel/a.jpg,df\n"})
    assert list_dataset(tmp_path, ReadOptions()).classes == ["mel"]


def test_zips_named_after_sides_are_a_split(tmp_path):
    pack(tmp_path / "train.zip", {"mel/a.jpg": "a", "nv/b.jpg": "b"})
    pack(tmp_path / "test.zip", {"mel/c.jpg": "c"})
    assert list_dataset(tmp_path, ReadOptions()).rows["side"].tolist() == ["train", "test", "train"]


def test_a_table_for_each_side_is_a_split(tmp_path):
    lay_out(tmp_path, "train/1.jpg", "test/1.jpg", train="image,dx,age\n1,nv,5\n", test_labels="image,dx\n1,mel\n")
    assert told(list_dataset(tmp_path, ReadOptions()), "label", "side") == [
        ("test/1.jpg", "mel", "test"),
        ("train/1.jpg", "nv", "train"),
    ]


def test_two_label_tables_about_the_same_images_need_a_choice(tmp_path):
    lay_out(tmp_path, "a.jpg", first="image,dx\na,nv\n", foreign="image,dx\nz,df\n")
    assert list_dataset(tmp_path, ReadOptions()).classes == ["nv"]
    lay_out(tmp_path, second="image,dx\na,mel\n")
    with pytest.raises(LesionlabError, match=r"first\.csv.*second\.csv"):
        list_dataset(tmp_path, ReadOptions())
    assert list_dataset(tmp_path / "second.csv", ReadOptions()).classes == ["mel"]


def test_kaggles_zip_has_each_image_once(tmp_path):
    files = {
        "HAM10000_metadata.csv": HAM_HEADER + "L1,ISIC_0030001,mel,histo,,male,Ear,vienna\n",
        "hmnist_8_8_L.csv": "pixel0000,label\n1,2\n",
        "HAM10000_images_part_1/ISIC_0030001.jpg": "same",
        "ham10000_images_part_1/ISIC_0030001.jpg": "same",
    }
    dataset = list_dataset(pack(tmp_path / "archive.zip", files), ReadOptions())
    assert told(dataset, "site", "source") == [("HAM10000_images_part_1/ISIC_0030001.jpg", "ear", "vienna")]
    assert dataset.problems == ()
    assert dataset.image_kind == "dermoscopic"
    assert "CC BY-NC 4.0" in dataset.licence


def test_the_whole_dataverse_download_keeps_its_test_set_apart(tmp_path, capsys):
    lay_out(tmp_path, "ISIC_0030001.jpg", "ISIC_0035001.jpg")
    (tmp_path / "HAM10000_metadata.tab").write_text((HAM_HEADER + "L1,ISIC_0030001,mel,,,,,\n").replace(",", "\t"))
    test = tmp_path / "ISIC2018_Task3_Test_GroundTruth"
    test.write_text(HAM_HEADER + "L2,ISIC_0035001,nv,,,,,\nL3,ISIC_0035068,nv,,,,,\n")
    assert told(list_dataset(tmp_path, ReadOptions())) == [("ISIC_0030001.jpg",)]
    official = list_dataset(test, ReadOptions())
    assert told(official) == [("ISIC_0035001.jpg",)]
    assert not any(problem.bad for problem in official.problems)
    assert "ISIC_0035068 is left out" in capsys.readouterr().err


def test_every_faulty_row_is_a_problem_that_names_it(tmp_path):
    table = "image,dx,lesion\na,nv,1\ngone,mel,\nb,,\nc,nv,\nc.jpg,mel,\nd,nv,\n,nv,\ne,nv,2\ne,nv,3\nf,mel,1\n"
    lay_out(tmp_path, "a.jpg", "b.jpg", "c.jpg", "x/d.jpg", "y/d.jpg", "e.jpg", "f.jpg", "spare.jpg", labels=table)
    dataset = list_dataset(tmp_path, ReadOptions())
    assert told(dataset) == [("a.jpg",), ("f.jpg",)]
    assert {(problem.kind, problem.where, problem.bad) for problem in dataset.problems} == {
        ("missing", "labels.csv, row 3", True),
        ("unlabelled", "labels.csv, row 4", False),
        ("contradictory", "labels.csv, rows 5, 6", True),
        ("ambiguous", "labels.csv, row 7", True),
        ("missing", "labels.csv, row 8", True),
        ("contradictory", "labels.csv, rows 9, 10", True),
        ("mixed labels", "lesion 1", False),
        ("unlisted", "spare.jpg", False),
    }


def test_a_table_with_no_usable_row_still_lists_its_problems(tmp_path):
    dataset = list_dataset(
        lay_out(tmp_path, "a.jpg", labels="image,dx,patient,lesion\na,,P,1\nb,nv,P,1\n"), ReadOptions()
    )
    assert dataset.rows.empty
    assert [problem.kind for problem in dataset.problems] == ["unlabelled", "missing"]


@given(st.permutations(["a,mel,L1,40", "a.jpg,Melanoma,,50", "b,nv,l1,", "c,nv,,7"]))
def test_the_order_of_rows_never_matters_and_repeats_merge(tmp_path_factory, rows):
    table = "\n".join(["image,dx,lesion,age", *rows])
    dataset = list_dataset(lay_out(tmp_path_factory.mktemp("order"), "a.jpg", "b.jpg", "c.jpg", t=table), ReadOptions())
    assert told(dataset, "label", "lesion") == [("a.jpg", "mel", "L1"), ("b.jpg", "nv", "L1"), ("c.jpg", "nv", "")]
    assert dataset.rows["age"].fillna(-1).tolist() == [40, -1, 7]


def test_images_elsewhere_are_asked_for_and_then_found(tmp_path):
    lay_out(tmp_path, "photos/a.jpg", "sheets/logo.png", **{"sheets/labels": "image,dx,image_type\na,nv,generated\n"})
    for data in (tmp_path / "sheets", tmp_path / "sheets/labels.csv"):
        with pytest.raises(LesionlabError, match="--images"):
            list_dataset(data, ReadOptions())
        dataset = list_dataset(data, ReadOptions(images=tmp_path / "photos"))
        assert (told(dataset), dataset.image_kind, dataset.licence) == ([("a.jpg",)], "generated", None)


def test_images_without_labels_are_refused(tmp_path):
    with pytest.raises(LesionlabError, match="has no labels"):
        list_dataset(lay_out(tmp_path, "images_part_1/a.jpg", "images_part_2/b.jpg"), ReadOptions())


def test_relabel_merges_and_drops_classes_and_is_recorded(tmp_path):
    lay_out(tmp_path, "a.jpg", "b.jpg", "c.jpg", labels="image,dx\na,ak\nb,scc\nc,df\ngone,df\n")
    dataset = list_dataset(tmp_path, ReadOptions(relabel={"AK": "scc", "SCC": "Other", "Dermatofibroma": None}))
    assert told(dataset, "label") == [("a.jpg", "scc"), ("b.jpg", "other")]
    assert dataset.relabel == {"ak": "scc", "scc": "other", "df": None}
    assert dataset.problems == ()
    with pytest.raises(UsageError, match=r"no class Melanoma\. The classes are ak, df, scc"):
        list_dataset(tmp_path, ReadOptions(relabel={"Melanoma": None}))


def test_malignant_settles_every_unknown_class(tmp_path):
    lay_out(tmp_path, "mel/a.jpg", "merkel/b.jpg", "wart/c.jpg")
    assert list_dataset(tmp_path, ReadOptions(malignant=["Merkel"])).malignancy == {
        "mel": True,
        "merkel": True,
        "wart": False,
    }
    with pytest.raises(UsageError, match="--malignant: there is no class merkle"):
        list_dataset(tmp_path, ReadOptions(malignant=["merkle"]))


@pytest.mark.parametrize(
    ("table", "kind", "terms"),
    [
        ("img_id,diagnostic\nPAT_1_2_3.png,NEV\n", "clinical", "PAD-UFES-20, CC BY 4.0"),
        ("image_name,benign_malignant,target\nISIC_9000001,benign,0\n", "dermoscopic", "ISIC 2020"),
        ("image,MEL,AK,SCC,UNK\nISIC_9000001,1,0,0,0\n", "dermoscopic", "ISIC 2019"),
        ("isic_id,diagnosis\nISIC_9000001,nevus\n", None, "ISIC Archive"),
        (
            "isic_id,diagnosis,copyright_license,attribution\nISIC_9000001,nevus,CC-0,A lab\n",
            None,
            "CC-0. Credit: see the data's attribution column",
        ),
    ],
)
def test_public_data_brings_its_terms(tmp_path, table, kind, terms):
    dataset = list_dataset(lay_out(tmp_path, "PAT_1_2_3.png", "ISIC_9000001.jpg", labels=table), ReadOptions())
    assert dataset.image_kind == kind
    assert terms in dataset.licence


def test_each_image_has_its_kind_and_a_borrowed_one_names_its_set(tmp_path):
    table = "image,dx,image_type\nISIC_0034400,nv,\na,nv,TBP tile: close-up\nb,nv,RCM: mosaic\nc,nv,\n"
    dataset = list_dataset(lay_out(tmp_path, "ISIC_0034400.jpg", "a.jpg", "b.jpg", "c.jpg", t=table), ReadOptions())
    assert dataset.rows["kind"].tolist() == ["dermoscopic", "total-body", "confocal", ""]
    assert (dataset.public, dataset.image_kind) == (("isic2018-validation",), None)
    assert dataset.take([1]).image_kind == "total-body"


def test_ham10000_is_read_from_its_zips_without_the_masks(real_data):
    dataset = list_dataset(real_data / "ham10000", ReadOptions())
    rows = dataset.rows
    assert (len(rows), rows["lesion"].nunique(), rows["age"].isna().sum(), dataset.problems) == (10015, 7470, 57, ())


def test_the_challenges_validation_set_is_read(real_data):
    rows = list_dataset(real_data / "isic2018_validation", ReadOptions()).rows
    assert (len(rows), (rows["label"] == "df").sum(), set(rows["side"])) == (193, 1, {""})


def test_ditto_marks_repeat_the_cell_above_and_assumed_benign_classes_are_named(tmp_path, capsys):
    for name in "abcd":
        (tmp_path / f"{name}.jpg").write_text(name)
    rows = ["image,patient,diagnosis", "a,7,excise", 'b,"""",watch', "c,8,ditto", "d,9,Awaiting histology"]
    (tmp_path / "cases.csv").write_text("\n".join(rows))
    dataset = list_dataset(tmp_path, ReadOptions(malignant="excise"))
    assert dataset.rows[["patient", "label"]].to_numpy().tolist() == [["7", "excise"], ["7", "watch"], ["8", "watch"]]
    assert dataset.malignancy == {"excise": True, "watch": False}
    assert "Counted as benign, since --malignant does not name them: watch" in capsys.readouterr().err
