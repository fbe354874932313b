"""The headings that give a column its role."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from lesionlab.console import some
from lesionlab.tables.cells import MALIGNANCY_HEADING
from lesionlab.tables.options import ReadOptions

_ID = "(id|identifier|no|nr|num|number|code|ref)"
_ANY_ID = f"((unique|study)?({_ID}|uid|uuid|guid|key|hash|nbr|nummer|numero|reference|pseudonym|idx|index)){{1,2}}"
_CODED = "(anon[a-z]*|pseudo[a-z]*|deid[a-z]*|hashed|unique|study|internal|local)"
_PERSON = "(patient|patienten|pat|pt|ptnt|subject|subj|participant|proband|paciente|paziente|patiente|client)"
_RECORD = "(chart|record|rec|medicalrecord|medrec|healthrecord|casenote|akte|dossier|prontuario|historia|registration)"
_HOSPITAL = "(mrn|mr|ur|urn|uhid|nhi|nhs|chi|emr|ehr|hn|ipp|nhc|hosp|hospital|usubjid)"
_KIND = "(derm(at)?oscop(y|e|ic)|derm|clinic(al)?|macro|closeup|overview|confocal|rcm|tbp)"
_PICTURE = f"{_KIND}?(image|img|photo|photograph|picture|pic|bild|foto|imagen|imagem)s?{_KIND}?"
_FILE = "(file|datei|fichier|archivo|arquivo)"
_DIAGNOSIS = "(diagnosis|diagnoses|diagnose|diagnostic|diagnostico|diagnosi|diag|dx|label|class|klasse)"
_BASIS = "(final|clinical|histo[a-z]*|patholog[a-z]*|biopsy|confirmed|true|primary|lesion|class|image)"

# For each role, patterns for a heading's `key`, the surest first. A later one counts only if the earlier fit none.
SYNONYMS = {
    "image": (
        rf"({_PICTURE}{_FILE}?|{_KIND}?{_FILE})(name|path|{_ID})?\d?|isicid|fname|(relative|rel|full)?path",
        "id|name|md5hash",
    ),
    "label": (
        rf"{_BASIS}?{_DIAGNOSIS}(name|code|label|full|\d)?|target|groundtruth",
        "histology|histopathology|pathology|category|disease|condition|lesiontype|finding|befund",
        MALIGNANCY_HEADING,
    ),
    "malignancy": (f"diagnosis1|iddx1|{MALIGNANCY_HEADING}",),
    "lesion": (
        f"(lesion|lasion|laesion|lesao){_ID}?",
        f"{_CODED}?(lesion|lasion|laesion|lesao|les|mole){_ANY_ID}|{_ID}(of|de|da)?(lesion|lesao)|lid",
    ),
    "patient": (
        f"(patient|pat|pt|subject|participant|paciente|patienten){_ID}?|pid|mrn|(hospital|nhs|medicalrecord){_ID}",
        f"{_CODED}?{_PERSON}({_RECORD}|mrn)?({_ANY_ID})?{_CODED}?|({_ANY_ID}|n)(of|de|du|do|del)?{_PERSON}",
        f"{_PERSON}(full)?name|person({_ANY_ID})?",
        f"(?!hosp(ital)?$){_CODED}?({_RECORD}|{_HOSPITAL})({_ANY_ID})?|{_ID}(de|do)?{_RECORD}",
        f"(case|fall|caso)({_ANY_ID})?",
        f"{_CODED}{_ANY_ID}|uid|pseudonym",
        "id",
    ),
    "side": ("(data|dataset|traintest|trainvaltest)?split|partition", "side|set|subset|dataset|phase|usage|fold"),
    "age": ("(patient)?age(approx(imate)?|(in)?years|yrs|atdiagnosis)?|alter|edad|idade",),
    "sex": ("(patient)?(sex|gender)|geschlecht|sexe|sexo",),
    "site": (
        "locali[sz]ation|lokalisation|anatomsitegeneral(challenge)?|(anatom[a-z]*|body|lesion)(site|location|part|region)",
        "site|location|region|anatomsite1",
    ),
    "source": ("source|dataset|datasource|clinic|hospital|cent(re|er)|institution",),
    "skin_type": ("(fit[sz]patrick|fst)(skin)?(type|scale|phototype)?|(skin)?phototype|skintype|hauttyp",),
    "skin_tone": ("skintone(class)?",),
    "kind": ("(image|photo)(type|kind)|modality",),
    "licence": ("(copyright)?licen[cs]e",),
    "credit": ("attribution",),
    "row_number": ("index(es)?|indices|idx|rows?",),
}
# The roles that an option can give to a column, each with its field of ReadOptions.
_FIELDS = {role: f"{role}_column" for role in ("image", "label", "lesion", "patient", "source")} | {
    "side": "split_column"
}
OPTIONS = {role: f"--{name.replace('_', '-')}" for role, name in _FIELDS.items()}
# From this tier on, a heading may mean something else, so the column's cells must agree with it.
UNSURE_FROM = {"lesion": 1, "patient": 3}
_ID_LIKE = re.compile(r"(.*[\W_])?(id|uid|uuid|guid|no|nr|num|number|code|ref|key|(sur)?name|initials|dob|birth|#)\W*")


@lru_cache(maxsize=4096)
def key(heading: str) -> str:
    """A heading without case, accents, punctuation or a remark in brackets: "Age (years)" is `age`."""
    return plain(re.sub(r"(?<=\w)\s*[(\[].*", "", heading, flags=re.DOTALL))


def plain(heading: str) -> str:
    """A heading's letters and digits."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", heading).casefold()))


def fitting(role: str, headings: Iterable[str]) -> list[list[str]]:
    """For each of the role's patterns, the headings that fit it."""
    headings = list(headings)
    return [[heading for heading in headings if re.fullmatch(pattern, key(heading))] for pattern in SYNONYMS[role]]


@lru_cache(maxsize=4096)
def has_role(heading: str) -> bool:
    return any(re.fullmatch(pattern, key(heading)) for patterns in SYNONYMS.values() for pattern in patterns)


def names_an_id(heading: str) -> bool:
    """Whether the heading ends as those of ids do: "Visit no.", "accessionNumber", "Surname"."""
    return bool(_ID_LIKE.fullmatch(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower()))


def asked_for(options: ReadOptions) -> dict[str, str]:
    """The headings that options name, by role. An empty one says that no column has the role."""
    return {role: heading for role, name in _FIELDS.items() if (heading := getattr(options, name)) is not None}


def word_for(role: str) -> str:
    return "split" if role == "side" else role.replace("_", " ")


def quoted(headings: list[str], most: int = 30) -> str:
    return some([f'"{heading}"' for heading in headings], most)
