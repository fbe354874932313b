import pandas as pd
import pytest
from PIL import Image

from lesionlab.datasets.classes import as_trained, ask_for_malignancy, malignancy, relabel
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.listing import list_dataset
from lesionlab.diagnoses import code_for
from lesionlab.errors import LesionlabError, UsageError
from lesionlab.tables.options import ReadOptions

WRITTEN = ["Melanoma", "Melanoma in situ", "Nevus", "Blue nevus", "naevus, blue", "Seb K", "Bowen's", "Other"]
READ = ["mel", "mel", "nv", "nv", "nv", "bkl", "bowen", "other"]


def rows_of(written):
    return pd.DataFrame({"written": written, "label": list(map(code_for, written))})


def lay_out(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8)).save(folder / name)


@pytest.mark.parametrize(
    ("option", "changed"),
    [
        ({"Seb K": "bkl"}, {}),
        ({"seborrhoeic keratosis": "Naevus"}, {5: "nv"}),
        ({"Blue nevus": None}, {3: None, 4: None}),
        ({"Melanoma in situ": "mis"}, {1: "mis"}),
        ({"nv": "other"}, {2: "other", 3: "other", 4: "other"}),
        ({"nevus": "other", "Blue nevus": "Blue nevus"}, {2: "other", 3: "blue nevus", 4: "blue nevus"}),
        ({"Blue nevus": "a", "naevus, blue": "b"}, {3: "a", 4: "b"}),
        ({"scc": "akiec"}, {6: "akiec"}),
        ({"mel": "other", "Other": "mel"}, {0: "other", 1: "other", 7: "mel"}),
    ],
)
def test_a_diagnosis_relabels_its_class_and_a_subtype_only_its_rows(option, changed):
    rows, _ = relabel(rows_of(WRITTEN), ReadOptions(relabel=option))
    assert rows["label"].to_dict() == {row: label for row, label in (dict(enumerate(READ)) | changed).items() if label}


def test_an_option_never_takes_a_whole_class_for_a_subtype_that_no_row_has():
    with pytest.raises(UsageError, match=r'no label is written "Spitz nevus".*write nv'):
        relabel(rows_of(WRITTEN), ReadOptions(relabel={"Spitz nevus": None}))
    with pytest.raises(UsageError, match='no label is written "Spitz nevus"'):
        malignancy(READ, ReadOptions(malignant=["Spitz nevus"]))
    with pytest.raises(UsageError, match="there is no class benign"):
        relabel(rows_of(WRITTEN), ReadOptions(relabel={"benign": None}))


def test_the_order_of_words_matters_in_a_label_that_is_not_understood():
    rows = rows_of(["nevus, not melanoma", "melanoma, not nevus"])
    rows, _ = relabel(rows, ReadOptions(relabel={"nevus, not melanoma": "nv"}))
    assert rows["label"].tolist() == ["nv", "melanoma, not nevus"]


def test_a_subtype_that_is_named_malignant_leaves_the_rest_of_its_class_benign():
    options = ReadOptions(malignant=["Blue nevus", "scc", "Melanoma in situ"])
    rows, changes = relabel(rows_of(WRITTEN), options)
    known = malignancy(set(rows["label"]), options)
    assert rows["label"].map(known).tolist() == [True, True, False, True, True, False, True, False]
    assert changes == {}


def test_a_class_of_the_users_own_is_named_as_it_was_made():
    assert malignancy(["mis", "nv"], ReadOptions(malignant=["MIS"])) == {"mis": True, "nv": False}


@pytest.mark.parametrize(
    "label",
    [
        *("melanoma?", "nevus vs melanoma", "weird carcinoma", "r/o bcc", "?ssm", "mis", "lentigo maligna?"),
        *("melanom", "basalzellkarzinom", "mélanome", "меланома", "黑色素瘤", "melanona", "suspicious", "hautkrebs"),
    ],
)
def test_words_that_name_a_cancer_are_never_assumed_benign(label, capsys):
    known = malignancy([label, "melasma", "miscellaneous", "x"], ReadOptions(malignant=["x"]))
    assert known == {label: None, "melasma": False, "miscellaneous": False, "x": True}
    ask_for_malignancy(known)
    assert f'--relabel "{label}=CLASS"' in " ".join(capsys.readouterr().err.split())
    assert malignancy([label], ReadOptions(malignant=[label])) == {label: True}


def test_other_data_is_read_as_the_models_own_was():
    option = {"Melanoma in situ": "early", "scc": "akiec", "bkl": "other", "Blue nevus": None}
    rows, changes = relabel(rows_of(WRITTEN), ReadOptions(relabel=option))
    other = Dataset(rows_of(["MIS", "melanoma (2 mm)", "invasive SCC", "solar lentigo", "Blue nevus", "BCC"]), {})
    assert as_trained(other, set(rows["label"]), changes).tolist() == ["early", "mel", "akiec", "other", "nv", "bcc"]


def test_a_stored_models_free_text_classes_keep_their_rows_unless_the_user_relabels_them():
    classes = ["blue nevus", "clark nevus", "nv"]
    rows = rows_of(["Blue naevus", "Clark nevus", "dermal nevus"])
    assert as_trained(Dataset(rows, {}), classes, {}).tolist() == classes
    rows, changes = relabel(rows, ReadOptions(relabel={"Clark nevus": "nv"}))
    assert as_trained(Dataset(rows, {}, relabel=changes), classes, {}).tolist() == ["blue nevus", "nv", "nv"]


def test_folders_and_cells_keep_their_words(tmp_path):
    lay_out(tmp_path, "Blue nevus/a.png", "Clark nevus/b.png")
    options = ReadOptions(relabel={"blue nevus": None})
    assert list_dataset(tmp_path, options).rows[["label", "written"]].to_numpy().tolist() == [["nv", "Clark nevus"]]
    (tmp_path / "cases.csv").write_text("image,diagnosis\na.png,SSM\nb.png,Blue nevus\n")
    assert list_dataset(tmp_path, options).rows[["label", "written"]].to_numpy().tolist() == [["mel", "SSM"]]


def test_the_command_says_what_each_label_was_taken_for(tmp_path, capsys):
    lay_out(tmp_path, "SSM/a.png", "Melanoma in situ/b.png", "Seb K/c.png", "NV/d.png")
    list_dataset(tmp_path, ReadOptions())
    assert [line for line in capsys.readouterr().err.splitlines() if line.startswith("Taken")] == [
        'Taken for bkl (benign): "Seb K".',
        'Taken for mel (malignant): "Melanoma in situ", "SSM".',
    ]


def test_findings_that_are_ticked_beside_a_label_are_no_classes(tmp_path):
    lay_out(tmp_path, "a.png", "b.png")
    (tmp_path / "cases.csv").write_text(
        "image,histology,scar,tattoo,melanoma_history,bcc_2019,skin cancer\na.png,SSM,1,0,1,0,1\nb.png,DN,0,1,0,1,0\n"
    )
    assert list_dataset(tmp_path, ReadOptions()).rows["label"].tolist() == ["mel", "nv"]


def test_one_folder_named_for_the_study_labels_nothing(tmp_path):
    lay_out(tmp_path, "Skin cancer/a.png", "Skin cancer/b.png")
    with pytest.raises(LesionlabError, match="has no labels"):
        list_dataset(tmp_path, ReadOptions())


def test_initials_under_class_folders_are_no_diagnoses(tmp_path):
    lay_out(tmp_path, "nevus/MM/a.png", "nevus/LM/b.png", "melanoma/DN/c.png")
    assert list_dataset(tmp_path, ReadOptions()).rows["label"].tolist() == ["mel", "nv", "nv"]
