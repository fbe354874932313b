"""The public datasets: how they are recognised, and the terms that go with them."""

import re
from typing import NamedTuple

import pandas as pd

from lesionlab.tables.vocabularies import OTHER

NOT_A_LESION = "ISIC_0035068"  # in the challenge's test labels, but never scored

_NON_COMMERCIAL = "CC BY-NC 4.0 (non-commercial use only)"
_VIENNA_TERMS = (
    f"HAM10000 and ISIC 2018, {_NON_COMMERCIAL}: © ViDIR Group, Department of Dermatology, "
    "Medical University of Vienna; Tschandl, Rosendahl and Kittler, Scientific Data 5, 180161 (2018)."
)
_ARCHIVE_TERMS = "Images from the ISIC Archive: each has its own licence there, and many allow only non-commercial use."
_ISIC_NAME = r"ISIC_\d{7}"


class PublicSet(NamedTuple):
    """An image is of the set if its name fits `pattern` and, where the set has any, its tables have `headings`."""

    name: str
    kind: str  # "" where the set's own table tells
    terms: str
    pattern: str = _ISIC_NAME
    headings: tuple[str, ...] = ("",)  # as keys; all of one of these lists
    numbers: range | None = None  # of its ISIC ids, where they run on


SETS = {
    "ham10000": PublicSet("HAM10000", "dermoscopic", _VIENNA_TERMS, numbers=range(24306, 34321)),
    "isic2018-validation": PublicSet("ISIC 2018 validation", "dermoscopic", _VIENNA_TERMS, numbers=range(34321, 34524)),
    "isic2018-test": PublicSet("ISIC 2018 test", "dermoscopic", _VIENNA_TERMS, numbers=range(34524, 36065)),
    "isic2017": PublicSet(
        "ISIC 2017",
        "dermoscopic",
        "ISIC 2017, CC0: Codella et al., ISBI 2018, arXiv:1710.05006.",
        headings=("imageid melanoma seborrheickeratosis",),
    ),
    "isic2019": PublicSet(
        "ISIC 2019",
        "dermoscopic",
        f"ISIC 2019, {_NON_COMMERCIAL}: © Hospital Clínic de Barcelona, the ViDIR Group "
        "and the authors of the MSK dataset.",
        headings=("ak scc unk",),
    ),
    "isic2020": PublicSet(
        "ISIC 2020",
        "dermoscopic",
        f"ISIC 2020, {_NON_COMMERCIAL}: © the International Skin Imaging Collaboration.",
        headings=("imagename target benignmalignant",),
    ),
    "isic2024": PublicSet(
        "ISIC 2024",
        "total-body",
        f"ISIC 2024 (SLICE-3D), {_NON_COMMERCIAL}: the International Skin Imaging Collaboration, "
        "doi:10.34970/2024-slice-3d.",
        headings=("isicid iddx1", "isicid tbptiletype"),
    ),
    "milk10k": PublicSet(
        "MILK10k",
        "",
        "MILK10k, CC BY-NC (non-commercial use only): the MILK study team, ISIC Archive (2025), doi:10.34970/648456.",
        headings=("isicid skintoneclass imagemanipulation",),
    ),
    "pad-ufes-20": PublicSet(
        "PAD-UFES-20",
        "clinical",
        "PAD-UFES-20, CC BY 4.0: Pacheco et al., Data in Brief 32, 106221 (2020).",
        r"PAT_\d+_\d+_\d+",
    ),
    "ph2": PublicSet(
        "PH2",
        "dermoscopic",
        "PH2, for research and education (non-commercial use only): Mendonça et al., IEEE EMBC (2013).",
        r"\bIMD\d{3}\.",
    ),
    "derm7pt": PublicSet(
        "Derm7pt",
        "",
        "Derm7pt, under the terms at https://derm.cs.sfu.ca: Kawahara, Daneshvar, Argenziano and Hamarneh, "
        "IEEE Journal of Biomedical and Health Informatics, doi:10.1109/JBHI.2018.2824327.",
        ".",
        ("sevenpointscore clinic derm",),
    ),
}
NAMES = {key: public.name for key, public in SETS.items()}


class Provenance(NamedTuple):
    public: tuple[str, ...]  # keys of SETS
    kinds: pd.Series  # each row's kind of image
    licence: str | None


def provenance(rows: pd.DataFrame, headings: frozenset[str]) -> Provenance:
    """Where the `rows` come from, by their `image` names and their tables' `headings` (as keys).

    One borrowed image brings its set's terms along. The licence is made of fixed text alone.
    """
    names, kinds = rows["image"].astype(str), rows["kind"]
    numbers = names.str.extract(r"ISIC_(\d{7})", re.IGNORECASE, expand=False).astype(float)
    keys, archive = [], numbers.notna()
    for key, public in SETS.items():
        if public.numbers:
            members = numbers.between(public.numbers[0], public.numbers[-1])
        elif any(headings.issuperset(wanted.split()) for wanted in public.headings):
            members = names.str.contains(public.pattern, case=False)
        else:
            continue
        if members.any():
            keys.append(key)
            kinds = kinds.mask(members & (kinds == ""), public.kind)
            archive &= ~members
    terms = [*dict.fromkeys(SETS[key].terms for key in keys), _own_terms(rows) or _ARCHIVE_TERMS * int(archive.any())]
    return Provenance(tuple(keys), kinds, " ".join(terms).strip() or None)


def _own_terms(rows: pd.DataFrame) -> str:
    """What the table's licence and attribution columns say, as far as the vocabularies know their words."""
    licences, makers = (sorted(set(rows.get(role, ())) - {""}) for role in ("licence", "credit"))
    named = ", ".join("terms in the data's licence column" if name == OTHER else name for name in licences)
    credit = "; ".join("see the data's attribution column" if name == OTHER else name for name in makers)
    return named and f"Images under {named}." + (credit and f" Credit: {credit}.")
