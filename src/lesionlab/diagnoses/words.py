"""Reading a diagnosis as a pathologist writes it.

A label is read only if every word in it is known: as part of a diagnosis, or as a qualifier that cannot deny one.
"""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from functools import cache, lru_cache
from itertools import groupby

from lesionlab.diagnoses.names import WORDS, respelt, strict_code, tidy
from lesionlab.diagnoses.table import DIAGNOSES, malignancy_of, phrases

type Words = tuple[str, ...]

_LONGEST = 300  # characters; more is a report, not a diagnosis
_NUMBER = r"\d+(?:[.,]\d+)*"
_SIGNS = {"/": "or", "&": "and", "+": "and"}
_FILLERS = frozenset({"a", "and", "or", "of", "in", "nos"})
_PRECURSORS = ("ak", "bowen")


@lru_cache(maxsize=4096)
def code_for(label: str) -> str:
    """The lower-case code of a diagnosis as people write it. An unknown label is tidied into a class of its own.

    >>> code_for("Naevus, compound (left arm)"), code_for("SSM, Breslow 1.2 mm"), code_for("Melanoma?")
    ('nv', 'mel', 'melanoma?')
    """
    text = tidy(label)
    if len(text) > _LONGEST:
        return text
    levels = re.split(r"\s*::\s*", text)
    if len(levels) > 1 and levels[0] in ("benign", "malignant", "indeterminate"):  # the ISIC Archive's, coarse to fine
        codes = [code for code in map(code_for, levels) if code in DIAGNOSES]
        return codes[-1] if len(set(map(malignancy_of, codes))) == 1 else text
    return strict_code(text) or _read(_words(text)) or text


def wording(label: str) -> Words:
    """What two ways to write one label share, such as "Blue naevi" and "nevus, blue"."""
    return (*sorted(_bag(_words(label))), *re.findall(rf"[<>≤≥]|{_NUMBER}", label))


def names_cancer(label: str) -> bool:
    """Whether the words name or suspect a cancer, even if they deny it, misspell it or are not English."""
    text, words = respelt(label), set(_words(label))
    return (
        any(respelt(stem) in text for stem in phrases(WORDS["cancer"]))
        or any(code and malignancy_of(code) and bag <= words for bag, code in _diagnoses().items())
        or any(get_close_matches(word, ("melanoma", "carcinoma", "malignant"), cutoff=0.85) for word in words)
    )


def _read(words: Words) -> str | None:
    if not _known().issuperset(words):
        return None
    for start, end in _places(words, _listed("arising")):
        cancer, host = _one(words[:start]), _one(words[end:], "host_qualifiers")
        if not (cancer and host and malignancy_of(cancer)) or host == "benign" or words[end] == "situ":
            continue
        if not malignancy_of(host) or (host in _PRECURSORS and cancer != "ak"):
            return cancer
    return _one(words)


def _one(words: Words, *more: str) -> str | None:
    """The one diagnosis that the words give, with nothing left over but qualifiers and those of the lists `more`."""
    if "or" in words and len(codes := {_one(part, *more) for part in _split(words, "or")}) == 1 and None not in codes:
        return codes.pop()
    found = _found(words)
    code = _joined(set(found.values()), words)
    if code is None:
        return None
    # A longer phrase must not swallow a rival: "lentigo or lentigo maligna".
    parts = {other for part in _split(words, "or", "and") for other in _found(part).values()}
    if ("or" in words or "and" in words) and not all(other and _inside(other, code) for other in parts):
        return None
    named = {place for place, word in enumerate(words) if any(word in bag for bag in found)}
    lists = ("qualifiers", "malignant_qualifiers" if malignancy_of(code) else "benign_qualifiers", *more)
    remarks = [span for span in _places(words, _listed("remarks")) if span[0] > max(named)]
    qualified = {place for span in (*_places(words, _listed(*lists)), *remarks) for place in range(*span)}
    # "Reed or Spitz nevus" offers two subtypes, but "melanoma or dysplasia" two diagnoses.
    sides = [{place - 1, place + 1} for place, word in enumerate(words) if word == "or"]
    alike = all(side <= named or side <= qualified for side in sides)
    return code if alike and len(named | qualified) == len(words) else None


def _found(words: Words) -> dict[frozenset[str], str | None]:
    """The phrases whose words are all there, less those that are part of a longer one."""
    found = {bag: code for bag, code in _diagnoses().items() if bag.issubset(words)}
    return {bag: code for bag, code in found.items() if not any(bag < other for other in found)}


def _joined(found: set[str | None], words: Words) -> str | None:
    """What several diagnoses in one label come to: the finest, if they nest, or "benign" for "nevus and wart"."""
    codes = [code for code in found if code]
    if None in found or ("or" in words and len(codes) > 1):
        return None
    if "and" in words and len(codes) > 1:
        return None if any(map(malignancy_of, codes)) else "benign"
    return next((code for code in codes if all(_inside(code, other) for other in codes)), None)


def _inside(code: str, other: str) -> bool:
    return DIAGNOSES[code].leaves <= DIAGNOSES[other].leaves


def _split(words: Words, *at: str) -> list[Words]:
    return [tuple(part) for between, part in groupby(words, at.__contains__) if not between]


def _places(words: Words, among: frozenset[Words]) -> Iterator[tuple[int, int]]:
    """Where each of the phrases starts and ends."""
    spans = ((start, end) for start in range(len(words)) for end in range(start + 1, min(start + 5, len(words) + 1)))
    return ((start, end) for start, end in spans if words[start:end] in among)


def _words(label: str) -> Words:
    """The words, singular and written out, without numbers. A sign that is no mere punctuation is a word too."""
    text = re.sub(r"['’`]s\b", "", respelt(label))
    text = re.sub(r"[:=]\s*0\W*$", " negative", text)  # "melanoma: 0"
    text = re.sub(r"(?<=\d)\s*(mm\s*)?to\s*(?=\d)", "-", text)
    text = re.sub(rf"{_NUMBER}\s*mm\b|/\s*mm2", " ", text)  # without a number, MM is a melanoma
    text = re.sub(rf"{_NUMBER}(?:/{_NUMBER})*", " ", text)
    found = re.findall(r"[^\W\d]+|[^\w\s,.;:()\[\]'’\"\-–—<>≤≥=]", text)
    text = " ".join(_SIGNS.get(word) or _singular(word) for word in found)
    return tuple(map(_singular, _forms().sub(lambda form: WORDS["forms"][form[0]], text).split()))


def _singular(word: str) -> str:
    stem = word.removesuffix("s")
    plural = stem in WORDS["forms"] or (len(stem) > 2 and not word.endswith(("ss", "us", "sis", "tis")))
    return stem if plural and word not in WORDS["forms"] else word


@cache
def _forms() -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(sorted(WORDS['forms'], key=len, reverse=True))})\b")


@cache
def _listed(*lists: str) -> frozenset[Words]:
    return frozenset(_words(phrase) for name in lists for phrase in phrases(WORDS[name]))


def _bag(words: Iterable[str]) -> frozenset[str]:
    return frozenset(words) - _FILLERS


@cache
def _diagnoses() -> dict[frozenset[str], str | None]:
    """Each phrase's words, in any order, with its code; None if it is indeterminate.

    Built at the first label that is no plain name, so that a command that meets none starts sooner.
    """
    return {
        _bag(_words(phrase)): code
        for code, diagnosis in DIAGNOSES.items()
        for phrase in (*diagnosis.synonyms, *diagnosis.subtypes, *diagnosis.words)
    } | dict.fromkeys(map(_bag, _listed("indeterminate")))


@cache
def _known() -> frozenset[str]:
    beside = _listed("qualifiers", "malignant_qualifiers", "benign_qualifiers", "host_qualifiers", "remarks", "arising")
    return frozenset().union(*_diagnoses(), *beside)
