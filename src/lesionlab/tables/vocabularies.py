"""The fixed words that a cell may become in a report or a model file, so that none of a user's own text gets there.

Each function gives one of its words, `OTHER`, or "" for a missing value, and leaves its own answers as they are.
"""

import re
import unicodedata

from lesionlab.tables import cells

OTHER = "other"

# HAM10000's four, and the one that the ISIC 2018 test set adds.
PUBLIC_SOURCES = frozenset({"rosendahl", "vidir_modern", "vidir_molemax", "vienna_dias", "external"})

# Each site with its other words. The first to fit wins, so the "back of the hand" is a hand.
_SITES = {
    "head/neck": "head (and )?neck|kopf hals",
    "palms/soles": "palms? (and )?soles?",
    "oral/genital": "oral genital",
    "anterior torso": "anterior trunk",
    "posterior torso": "posterior trunk",
    "lateral torso": "lateral trunk|flanks?",
    "nail": "nails|(finger|toe|thumb)nails?|subungual|nagel",
    "hand": "hands|palms?|palmar|fingers?|thumbs?|wrists?|mano|mao",
    "foot": "feet|soles?|plantar|toes?|heels?|ankles?|fuss|pied?",
    "acral": "akral",
    "ear": "ears|earlobe|helix|pinna|auricle|ohr|oreille|oreja|orelha",
    "nose": "nasal|nase|nez|nariz",
    "lip": "lips|lippe|levre|labio",
    "oral": "mouth|tongue",
    "scalp": "vertex|occiput|kopfhaut|cuir chevelu|cuero cabelludo|couro cabeludo",
    "face": "facial|cheeks?|forehead|temples?|chin|jaw|eye(lid|brow)?s?|gesicht|wange|stirn|visage|cara|rosto",
    "neck": "nape|hals|nacken|cou|cuello|pescoco",
    "head": "kopf|tete|cabe[zc]a",
    "forearm": "forearms|unterarm|avant bras|antebra[zc]o",
    "thigh": "thighs|oberschenkel|cuisse|muslo|coxa",
    "arm": "arms|elbows?|oberarm|bras|bra[zc]o",
    "leg": "legs|knees?|calf|calves|shins?|bein|unterschenkel|jambe|pierna|perna",
    "upper extremity": "upper (extremities|limbs?)|obere extremitat",
    "lower extremity": "lower (extremities|limbs?)|untere extremitat",
    "shoulder": "shoulders|schulter|epaule|hombro|ombro",
    "buttock": "buttocks|gluteal|gesass",
    "genital": "genitals|genitalia|anogenital|groin|vulva|penis|scrotum|perineum",
    "chest": "breasts?|thorax|sternum|brust|poitrine|pecho|peito",
    "abdomen": "abdominal|belly|bauch|ventre",
    "back": "scapular?|lumbar|rucken|dos|espalda|costas",
    "trunk": "axilla|armpit|hips?|rumpf|stamm|tronco?",
    "torso": "torsos",
}
_SITE_PATTERNS = {name: re.compile(rf"\b({name.replace('/', ' ')}|{words})\b") for name, words in _SITES.items()}
_SEXES = {
    **dict.fromkeys(("m", "male", "man", "mannlich", "homme", "hombre", "masculino"), "male"),
    **dict.fromkeys(("f", "female", "woman", "w", "weiblich", "femme", "mujer", "femenino", "feminino"), "female"),
}
_SKIN_TYPES = ("I", "II", "III", "IV", "V", "VI")

_LICENCES = ("CC-0", "CC-BY", "CC-BY-SA", "CC-BY-ND", "CC-BY-NC", "CC-BY-NC-SA", "CC-BY-NC-ND")
# Those whom the ISIC Archive's `attribution` column credits.
_CREDITS = (
    "ViDIR Group, Department of Dermatology, Medical University of Vienna",
    "MILK study team",
    "Memorial Sloan Kettering Cancer Center",
    "Hospital Clínic de Barcelona",
    "Department of Dermatology, Hospital Clínic de Barcelona",
    "Hospital Italiano de Buenos Aires",
    "University Hospital of Basel",
    "ACEMID MIA",
    "Frazer Institute, The University of Queensland, Dermatology Research Centre",
    "Anonymous",
)


def site(cell: str) -> str:
    """The part of the body that the cell names: "Left arm, see record 40100" is `arm`."""
    words = _words(cell)
    return words and next((name for name, pattern in _SITE_PATTERNS.items() if pattern.search(words)), OTHER)


def sex(cell: str) -> str:
    """`female` or `male`."""
    words = _words(cell)
    return words and _SEXES.get(words, OTHER)


def skin_type(cell: str) -> str:
    """Fitzpatrick's type as a Roman numeral."""
    words = _words(cell)
    value = re.sub(r"^(fit[sz]patrick|fst|skin|(photo)?type?|\s)+| 0+$", "", words).upper()
    if value in ("1", "2", "3", "4", "5", "6"):
        return _SKIN_TYPES[int(value) - 1]
    return words and (value if value in _SKIN_TYPES else OTHER)


def skin_tone(cell: str) -> str:
    """A grade from 0 to 10, on the data's own scale. MILK10k's runs from 0, the darkest, to 5."""
    words = _words(cell)
    grade = re.fullmatch(r"([0-9]|10)( 0+)?", words)
    return words and (grade[1] if grade else OTHER)


def licence(cell: str) -> str:
    """A Creative Commons licence as the ISIC Archive writes it, without its version."""
    return _among(re.sub(r"\s*\d\.\d.*", "", cell), _LICENCES)


def credit(cell: str) -> str:
    """A public dataset's makers."""
    return _among(cell, _CREDITS)


def _among(cell: str, known: tuple[str, ...]) -> str:
    letters = _words(cell).replace(" ", "")
    return letters and next((name for name in known if _words(name).replace(" ", "") == letters), OTHER)


def _words(cell: str) -> str:
    """Lower case, without accents or punctuation."""
    letters = unicodedata.normalize("NFKD", cells.text(cell.strip())).casefold()
    return " ".join(re.findall(r"[^\W_]+", "".join(mark for mark in letters if not unicodedata.combining(mark))))
