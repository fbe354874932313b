import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lesionlab.diagnoses import code_for, is_class_heading, malignancy_of, match_class, name_of, names_cancer
from lesionlab.diagnoses.names import WORDS
from lesionlab.diagnoses.table import DIAGNOSES, phrases

READINGS = {
    "mel": """MEL; Melanoma, NOS; Melanoma (MEL); malignant_melanoma; melanoma (1.2 mm); Melanoma metastasis; SSM; LMM;
        MIS; MM; melanoma (0.76 to 1.5 mm); melanoma (less than 0.76 mm); spitzoid melanoma; lentigo maligna;
        Malignant melanoma, Breslow 0,8mm, Clark level III, pT1a; melanoma arising in a naevus; melanoma, margins clear;
        Melanoma in situ, associated with a nevus; Malignant melanocytic proliferations (Melanoma)""",
    "nv": """NEV; Naevus; Melanocytic nevi; Blue nevus; Clark nevus; Nevus, NOS, Compound; DN; reed or spitz nevus;
        severely dysplastic naevi; Nevus, Atypical, Dysplastic, or Clark; nevus 5 mm; nevus, no evidence of malignancy;
        Benign::Benign melanocytic proliferations::Nevus::Nevus, NOS, Dermal""",
    "bcc": "superficial BCC; nBCC; BCCs; carcinoma, basal cell; BCC (nodular) - left cheek; BCC in nevus sebaceus",
    "bkl": "SEK; Seb. K.; Seborrhoeic keratoses; Benign keratosis-like lesions; solar lentigo/SK; seborrhoeic wart",
    "ak": "ACK; Solar or actinic keratosis; Actinic keratosis, Lichenoid; hypertrophic AK",
    "akiec": "Actinic keratoses and intraepithelial carcinoma; AK/IEC",
    "bowen": "SCC in situ; in-situ SCC; IEC; Bowen's; Squamous cell carcinoma in situ, Bowens disease",
    "invasive_scc": "Invasive SCC, moderately differentiated; invasive SCC arising in Bowen's disease",
    "scc": "SCC; Squamous cell carcinoma, NOS; SCC arising in AK",
    "ka": "KA; keratoacanthomas",
    "mcc": "Merkel cell carcinoma",
    "sarcoma": "DFSP; dermatofibrosarcoma protuberans; Kaposi's sarcoma",
    "nmsc": "Non-melanoma skin cancer",
    "vasc": "cherry haemangioma; spider naevus",
    "melanosis": "café-au-lait macule; Flat melanotic pigmentations - not melanocytic nevus",
    "ben_oth": "BEN_OTH; epidermal nevus",
    "benign": "nevus and SK",
}
UNKNOWN = """no melanoma; not BCC; r/o melanoma; melanoma?; ?BCC; nevus vs melanoma; BCC v SCC; suspicious for melanoma;
    BCC/SCC; BCC or SCC; history of melanoma; melanoma-like; melanoma excluded; non-melanoma; nonmelanoma; kein Melanom;
    melanoma (ausgeschlossen); benign melanoma; juvenile melanoma; Spitz tumour; atypical Spitz nevus; AIMP;
    atypical melanocytic proliferation; malignant blue nevus; nevus (melanoma); nevus + melanoma; melanoma scar;
    melanoma (-); melanoma: 0; margins free of melanoma; melanoma or dysplastic; Spitz, melanoma; LM/lentigo; LPLK/AK;
    benign or atypical; nevus, invasive; premalignant; non-malignant; changing mole; other; melanoma_history; bcc_count;
    MONET_pigmented; nevus photos 2021; Indeterminate::Indeterminate melanocytic proliferations; Benign::Melanoma"""
PHRASES = [
    (phrase, code)
    for code, diagnosis in DIAGNOSES.items()
    for phrase in (*diagnosis.synonyms, *diagnosis.subtypes, *diagnosis.words)
]
VOCABULARY = [phrase for phrase, _ in PHRASES] + [
    phrase for name in ("qualifiers", "malignant_qualifiers", "arising") for phrase in phrases(WORDS[name])
]


@pytest.mark.parametrize("code", READINGS)
def test_a_diagnosis_is_read_however_it_is_written(code):
    assert {label: code_for(label) for label in phrases(READINGS[code]) if code_for(label) != code} == {}


def test_negation_doubt_and_differentials_stay_unknown():
    assert [label for label in phrases(UNKNOWN) if malignancy_of(code_for(label)) is not None] == []
    assert code_for(" Spitz_Tumour ") == name_of("spitz tumour") == "spitz tumour"


def test_no_phrase_of_the_table_is_taken_for_another_diagnosis():
    assert [(phrase, code_for(phrase)) for phrase, code in PHRASES if code_for(phrase) != code] == []


def test_only_a_code_has_a_malignancy():
    assert all(map(malignancy_of, ("mel", "bcc", "scc", "akiec", "ak", "sccka", "mal_oth", "malignant")))
    assert {malignancy_of(code) for code in ("nv", "bkl", "df", "vasc", "inf", "ben_oth", "benign")} == {False}
    assert {malignancy_of(text) for text in ("melanoma", "MEL", "blue nevus", "ben oth", "")} == {None}


@given(
    st.sampled_from(PHRASES),
    st.sampled_from(["no {}", "not {}", "{}?", "r/o {}", "{} vs", "{}-like", "{} excluded", "probable {}", "hx {}"]),
)
def test_no_diagnosis_survives_a_doubt(phrase, doubt):
    assert malignancy_of(code_for(doubt.format(phrase[0]))) is None


@given(st.lists(st.sampled_from(VOCABULARY), max_size=3), st.sampled_from(["melanoma", "BCC", "SCC"]), st.randoms())
def test_a_label_with_a_cancer_in_it_is_never_benign(words, cancer, random):
    label = ", ".join(random.sample([*words, cancer], len(words) + 1))
    assert malignancy_of(code_for(label)) is not False
    assert names_cancer(label)


@given(st.text(st.characters(max_codepoint=0x24F)) | st.lists(st.sampled_from(VOCABULARY), max_size=4).map("_".join))
def test_a_code_is_its_own_code(label):
    assert code_for(code_for(label)) == code_for(label)


def test_only_a_plain_name_heads_a_column_of_ticks():
    assert all(map(is_class_heading, ("MEL", "Common Nevus", "seborrheic_keratosis", "BEN_OTH", "Melanoma (MEL)")))
    assert not any(map(is_class_heading, ("melanoma_2", "scar", "mm", "skin cancer", "Recurrent BCC", "infection")))


def test_each_of_milk10ks_diagnoses_lies_in_its_lesions_class(real_data):
    def table(name):
        return pd.read_csv(real_data / "milk10k" / f"MILK10k_Training_{name}.csv")

    truth = table("GroundTruth").set_index("lesion_id").idxmax(axis=1).str.lower()
    rows = table("Supplement").merge(table("Metadata"), on="isic_id")
    pairs = set(zip(rows["diagnosis_full"], rows["lesion_id"].map(truth), strict=True))
    assert len(pairs) == 48
    malignant = {"akiec", "bcc", "mal_oth", "mel", "sccka"}
    assert all(malignancy_of(code_for(words)) is (code in malignant) for words, code in pairs)
    # The ISIC Archive gives HAM10000's vascular lesions this name, so it stays vasc.
    assert {(words, code) for words, code in pairs if match_class(code_for(words), set(truth)) != code} == {
        ("Benign soft tissue proliferations - Vascular", "ben_oth")
    }


def test_the_public_tables_diagnoses_get_their_malignancy(real_data):
    columns = {
        "HAM10000_metadata": "dx",
        "ISIC_Archive_metadata": "diagnosis",
        "ISIC_2020_Training_GroundTruth": "diagnosis",
        "PAD-UFES-20_metadata": "diagnostic",
    }
    labels = set(pd.read_csv(real_data / "tables" / "ISIC_2019_Training_GroundTruth.csv", nrows=0).columns[1:])
    for name, column in columns.items():
        labels.update(pd.read_csv(real_data / "tables" / f"{name}.csv", usecols=[column])[column])
    taken = {label: malignancy_of(code_for(label)) for label in labels}
    assert {label.lower() for label in labels if taken[label]} == {
        *("mel", "bcc", "scc", "ak", "ack", "akiec"),
        *("melanoma", "basal cell carcinoma", "squamous cell carcinoma", "actinic keratosis"),
    }
    # The Archive now calls the last one indeterminate.
    unknown = {"UNK", "unknown", "atypical melanocytic proliferation"}
    assert {label for label in labels if taken[label] is None} == unknown
