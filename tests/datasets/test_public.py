"""The public sets' forms, made up in small, and the general rules that read them."""

import openpyxl
import pytest

from lesionlab.datasets.listing import list_dataset
from lesionlab.errors import LesionlabError
from lesionlab.tables.options import ReadOptions


@pytest.fixture
def lay_out(tmp_path):
    """Writes each image with its own name in it, and each table. Lists the folder, or the file `data` in it."""

    def listed(images, tables, data="", **options):
        for name, text in ({image: image for image in images} | tables).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return list_dataset(tmp_path / data, ReadOptions(**options))

    return listed


def told(dataset, *columns):
    return [" ".join(map(str, row)).strip() for row in dataset.rows[list(columns)].to_numpy()]


def test_milk10k_gives_its_published_counts(real_data):
    dataset = list_dataset(real_data / "milk10k", ReadOptions())
    lesions = dataset.rows.drop_duplicates("lesion")["label"].value_counts().to_dict()
    malignant = {"bcc": 2501, "sccka": 473, "mel": 414, "akiec": 302, "mal_oth": 9}
    assert lesions == malignant | {"nv": 675, "bkl": 524, "inf": 50, "df": 49, "ben_oth": 44, "vasc": 43}
    assert dataset.malignancy == {code: code in malignant for code in lesions}
    assert dataset.rows["kind"].value_counts().to_dict() == {"dermoscopic": 5084, "clinical": 5084}
    assert [set(dataset.rows[name]) for name in ("skin_tone", "skin_type", "patient")] == [set("012345"), {""}, {""}]
    assert (dataset.public, dataset.problems) == (("milk10k",), ())
    assert "non-commercial" in dataset.licence


BY_LESION = {
    "truth.csv": "lesion_id,MEL,NV\nL01,1,0\nL02,0,1\n",
    "images.csv": "lesion,photo\nl1,a\nl1,b\nl2,c\n",
    "supplement.csv": "image,diagnosis_full\na,BCC\nb,BCC\nc,Scar\n",
}


@pytest.mark.parametrize("data", ["", "truth.csv"])
def test_labels_by_lesion_reach_each_of_its_images(lay_out, data):
    assert told(lay_out(["a.jpg", "b.jpg", "c.jpg"], BY_LESION, data), "label", "lesion") == ["mel L1"] * 2 + ["nv L2"]


def test_a_supplement_gives_the_labels_when_asked(lay_out):
    for way in ({"data": "supplement.csv"}, {"label_column": "diagnosis_full"}):
        assert told(lay_out(["a.jpg", "b.jpg", "c.jpg"], BY_LESION, **way), "label") == ["bcc", "bcc", "scar"]


def test_tables_by_lesion_and_by_patient_give_ids_and_metadata_but_a_patient_no_label(lay_out):
    tables = {
        "labels.csv": "image,dx,lesion,patient\na,nv,1,A\nb,nv,1,B\nc,nv,2,B\n",
        "lesions.csv": "patient,lesion,site,histology\nA,1,arm,mel\nB,1,ear,mel\n",
        "patients.csv": "patient,sex,diagnosis\nA,f,mel\nB,m,mel\n",
    }
    dataset = lay_out(["a.jpg", "b.jpg", "c.jpg"], tables)
    assert told(dataset, "label", "sex", "site") == ["nv female arm", "nv male ear", "nv male"]


def test_a_table_of_lesions_gives_their_patients(lay_out):
    tables = {"labels.csv": "image,dx,lesion\na,nv,1\nb,nv,2\n", "lesions.csv": "lesion,patient\n1,A\n2,A\n"}
    assert told(lay_out(["a.jpg", "b.jpg"], tables), "patient") == ["A", "A"]


def test_ph2_is_read_from_either_table_without_its_masks(lay_out, tmp_path, capsys):
    book = openpyxl.Workbook()
    book.active.append(["", "", "Legends", "Asymmetry"])
    book.active.append(["", "", "Clinical Diagnosis", "", "", "Colors"])
    book.active.append(["Image Name", "Histological Diagnosis", "Common Nevus", "Atypical Nevus", "Melanoma", "Red"])
    text = "||   Name || Histological Diagnosis || Clinical Diagnosis || Asymmetry | Streaks ||  Colors ||\n"
    images = []
    for number in range(3):
        name, histology = f"IMD00{number}", "Lentigo Maligna" * (number == 2)
        book.active.append([name, histology, *("X" * (number == tick) for tick in range(3)), "X"])
        text += f"|| {name} || {histology} ||  {number} ||  0 |  A ||  3  4 ||\n"
        files = (f"Dermoscopic_Image/{name}", f"lesion/{name}_lesion", f"roi/{name}_R1_Label4")
        images += [f"PH2 Dataset images/{name}/{name}_{file}.bmp" for file in files]
    book.save(tmp_path / "PH2_dataset.xlsx")
    for data in ("", "PH2_dataset.xlsx", "PH2_dataset.txt"):
        dataset = lay_out(images, {"PH2_dataset.txt": f"{text}\nLegends:\n\t0 - Common Nevus;\n"}, data)
        assert told(dataset, "label", "patient") == ["nv", "nv", "mel"]
        assert (dataset.public, dataset.image_kind, dataset.problems) == (("ph2",), "dermoscopic", ())
    assert '"Histological Diagnosis" is mostly blank' in capsys.readouterr().err


DERM7PT = {
    "meta/meta.csv": "case_num,diagnosis,seven_point_score,clinic,derm,case_id\n"
    "1,blue nevus,0,AAL/A1.JPG,Aal/a2.jpg,x1\n2,melanoma (in situ),5,Aal/a3.jpg,aal/A3.jpg,\n"
    "3,clark nevus,1,Aal/a4.jpg,Aal/a5.jpg,\n",
    "meta/train_indexes.csv": "indexes\n2\n",
    "meta/valid_indexes.csv": "A title\n\nindexes\n0\n",
    "meta/test_indexes.csv": "indexes,Remarks\n1,checked\n",
}
DERM7PT_IMAGES = [f"images/Aal/a{number}.jpg" for number in range(1, 6)]


def test_derm7pt_has_two_photographs_of_a_lesion_and_its_own_split(lay_out):
    dataset = lay_out(DERM7PT_IMAGES, DERM7PT)
    assert told(dataset, "kind", "side", "patient", "source") == [
        *("clinical validation", "dermoscopic validation", "dermoscopic test", "clinical train", "dermoscopic train")
    ]
    assert dataset.rows["lesion"].factorize()[0].tolist() == [0, 0, 1, 2, 2]
    assert (dataset.public, dataset.image_kind, dataset.problems) == (("derm7pt",), None, ())
    alone = lay_out([], {}, image_column="derm", split_column="")
    assert told(alone, "kind", "side", "source") == ["dermoscopic"] * 3


def test_row_numbers_may_count_from_one(lay_out):
    dataset = lay_out(DERM7PT_IMAGES, DERM7PT | {"meta/valid_indexes.csv": "indexes\n3\n"})
    assert told(dataset, "side") == ["test", "test", "train", "validation", "validation"]


@pytest.mark.parametrize(("numbers", "cause"), [("", "from 0 or from 1"), ("0\n1", "two sides"), ("0\n3", "3 rows")])
def test_row_numbers_that_leave_a_doubt_stop_the_command(lay_out, numbers, cause):
    with pytest.raises(LesionlabError, match=cause):
        lay_out(DERM7PT_IMAGES, DERM7PT | {"meta/valid_indexes.csv": f"indexes\n{numbers}\n"})


@pytest.mark.parametrize(
    ("header", "kinds"),
    [
        ("Clinical photo,Dermoscopic image", ["clinical", "dermoscopic", "dermoscopic"]),
        ("Photo,Dermatoscopy", ["", "dermoscopic", "dermoscopic"]),
        ("Image (macro),Image (RCM)", ["clinical", "confocal", "confocal"]),
        ("Photo 1,Photo 2", ["", "", ""]),
    ],
)
def test_a_row_with_two_image_columns_is_one_lesion(lay_out, header, kinds):
    dataset = lay_out(["a.jpg", "b.jpg", "c.jpg"], {"t.csv": f"{header},dx\na.jpg,b.jpg,nv\n,c.jpg,mel\n"})
    assert (dataset.rows["kind"].tolist(), dataset.rows["lesion"].factorize()[0].tolist()) == (kinds, [0, 0, 1])
    assert (told(dataset, "label"), dataset.problems) == (["nv", "nv", "mel"], ())


def test_isic_2017_has_a_nevus_where_nothing_is_ticked(lay_out):
    sides = {"Training": ["0.0,0.0", "1.0,0.0", "0.0,0.0"], "Validation": ["0.0,1.0"], "Test_v2": ["0.0,0.0"]}
    images, tables = [], {}
    for side, ticks in sides.items():
        names = [f"ISIC_000000{len(images) // 2 + n}" for n in range(len(ticks))]
        folder = f"ISIC-2017_{side}_Data"
        images += [f"{folder}/{name}{end}" for name in names for end in (".jpg", "_superpixels.png")]
        truth = "".join(f"{name},{tick}\n" for name, tick in zip(names, ticks, strict=True))
        tables[f"ISIC-2017_{side}_Part3_GroundTruth.csv"] = f"image_id,melanoma,seborrheic_keratosis\n{truth}"
        ages = "".join(f"{name},{len(side)},male\n" for name in names)
        tables[f"{folder}/{folder}_metadata.csv"] = f"image_id,age_approximate,sex\n{ages}"
    dataset = lay_out(images, tables)
    assert told(dataset, "label", "side", "age") == [
        *("nv test 7.0", "nv train 8.0", "mel train 8.0", "nv train 8.0", "bkl validation 10.0")
    ]
    assert (dataset.public, dataset.image_kind, dataset.problems) == (("isic2017",), "dermoscopic", ())


ISIC_2024 = {
    "ISIC_2024_Training_GroundTruth.csv": "isic_id,malignant\nISIC_9000001,0.0\nISIC_9000002,1.0\n",
    "ISIC_2024_Training_Supplement.csv": "isic_id,lesion_id,iddx_full,iddx_1,iddx_2,iddx_3\n"
    "ISIC_9000001,,Benign,Benign,,\nISIC_9000002,IL_7,Malignant::x,Malignant,x,Melanoma in situ\n",
    "Input/metadata.csv": "isic_id,patient_id,image_type,tbp_tile_type\n"
    "ISIC_9000001,IP_1,TBP tile: close-up,3D: XP\nISIC_9000002,IP_1,TBP tile: close-up,3D: white\n",
}
KAGGLE_2024 = {
    "train-metadata.csv": "isic_id,target,patient_id,image_type,lesion_id,iddx_1,iddx_3\n"
    "ISIC_9000001,0,IP_1,TBP tile: close-up,,Benign,\nISIC_9000002,1,IP_1,,IL_7,Malignant,Melanoma in situ\n",
    "sample_submission.csv": "isic_id,target\nISIC_9000001,0.3\n",
}


@pytest.mark.parametrize(
    ("tables", "way", "cancer"),
    [
        (ISIC_2024, {}, "malignant"),
        (ISIC_2024, {"data": "ISIC_2024_Training_GroundTruth.csv"}, "malignant"),
        (ISIC_2024, {"data": "ISIC_2024_Training_Supplement.csv"}, "mel"),
        (KAGGLE_2024, {}, "malignant"),
        (KAGGLE_2024, {"label_column": "iddx_3"}, "mel"),
    ],
)
def test_isic_2024_is_read_with_its_patients(lay_out, tables, way, cancer):
    dataset = lay_out(["Input/ISIC_9000001.jpg", "Input/ISIC_9000002.jpg"], tables, **way)
    assert told(dataset, "label", "patient", "lesion") == ["benign IP_1", f"{cancer} IP_1 IL_7"]
    assert (dataset.public, dataset.image_kind) == (("isic2024",), "total-body")


def sparse(heading, cells):
    return {"t.csv": f"image,Diagnosis,{heading}\na,BCC,{cells[0]}\nb,,{cells[1]}\nc,pending,{cells[2]}\n"}


def test_a_mostly_blank_label_column_gives_way_to_a_full_one_of_diagnoses(lay_out, capsys):
    assert lay_out(["a.jpg", "b.jpg", "c.jpg"], sparse("Category", ["mel", "nv", "nv"])).classes == ["mel", "nv"]
    assert '"Diagnosis" is mostly blank' in capsys.readouterr().err


@pytest.mark.parametrize(("heading", "cells"), [("Category", "ABA"), ("Impression", ["mel", "nv", "nv"])])
def test_a_mostly_blank_label_column_never_wins_over_a_doubtful_full_one(lay_out, heading, cells):
    with pytest.raises(LesionlabError, match=f'"Diagnosis", "{heading}".*--label-column'):
        lay_out(["a.jpg", "b.jpg", "c.jpg"], sparse(heading, cells))


@pytest.mark.parametrize("heading", ["benign_malignant", "diagnosis_1"])
def test_a_column_of_malignancy_settles_unknown_labels_and_fills_blank_ones(lay_out, heading):
    rows = ["nevus,Benign", ",Malignant", "blip,Benign", "blop,Malignant", "melanoma?,Benign"]
    rows += ["blup,Benign", "blup,Malignant", "blap,Indeterminate"]
    table = f"image,diagnosis,{heading}\n" + "".join(f"{n},{row}\n" for n, row in enumerate(rows))
    dataset = lay_out([f"{n}.jpg" for n in range(len(rows))], {"t.csv": table})
    known = {code: flag for code, flag in dataset.malignancy.items() if flag is not None}
    assert known == {"nv": False, "malignant": True, "blip": False, "blop": True}
    named = lay_out([], {}, malignant=["blip"]).malignancy
    assert [named[code] for code in ("blip", "blop", "blup", "melanoma?")] == [True, True, None, None]
    assert dataset.problems == ()


def test_a_history_of_malignancy_labels_nothing(lay_out):
    dataset = lay_out(["a.jpg", "b.jpg", "c.jpg"], {"t.csv": "image,dx,Malignancy\na,nv,yes\nb,mel,no\nc,,yes\n"})
    assert told(dataset, "label") == ["nv", "mel"]
