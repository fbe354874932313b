"""What a card may hold of a user's own text: a trained class's name, and nothing else."""

from collections.abc import Collection, Mapping
from typing import Any

from lesionlab.datasets.public import SETS
from lesionlab.diagnoses import malignancy_of, strict_code
from lesionlab.model.card import Card
from lesionlab.tables import vocabularies

_BANDS = ("unknown", "all others")
_ALLOWED = {
    "age": lambda value: True,  # bands of a number
    "sex": lambda value: vocabularies.sex(value) == value,
    "site": lambda value: vocabularies.site(value) == value,
    "skin_type": lambda value: vocabularies.skin_type(value) == value,
}
_OWN_TERMS = "Some images have terms of their own: see the licence and attribution columns of the data."


def known_relabelling(changes: Mapping[str, str | None], classes: Collection[str]) -> dict[str, str | None]:
    """Those of the changes whose two names are each a class or a known diagnosis."""

    def known(name: str | None) -> bool:
        return name is None or name in classes or strict_code(name) is not None or malignancy_of(name) is not None

    return {old: new for old, new in changes.items() if known(old) and known(new)}


def screened(card: Card) -> Card:
    """The card as it may be shown or passed on. An older one is cut down to what a new one could hold."""
    if card.screened:
        return card
    text = card.licence or ""
    sets = {key: each.terms for key, each in SETS.items() if each.terms in text}
    terms = list(dict.fromkeys(sets.values()))
    own = len(text) > len(" ".join(terms))
    # ISIC 2018's three sets share their terms, and ISIC 2019 holds HAM10000.
    datasets = {"ham10000" if key.startswith("isic2018") else key for key in sets} | (
        {"ham10000"} if "isic2019" in sets else set()
    )
    return card.model_copy(
        update={
            "screened": True,
            "relabel": known_relabelling(card.relabel, card.classes),
            "scores": {side: screened_scores(scores) for side, scores in card.scores.items()},
            "licence": " ".join([*terms, *[_OWN_TERMS] * own]) or None,
            "datasets": sorted(datasets),
            "image_kinds": [card.image_kind] if card.image_kind else [],
        }
    )


def screened_scores(scores: dict[str, Any]) -> dict[str, Any]:
    """Stored scores, with only the subgroups of the fixed vocabularies. Other sources and labels get a number."""
    subgroups = {}
    for trait, values in scores.get("subgroups", {}).items():
        if trait == "source":
            subgroups[trait] = _numbered(values, {*vocabularies.PUBLIC_SOURCES, *_BANDS}, "source")
        elif trait in _ALLOWED:
            subgroups[trait] = {
                value: each for value, each in values.items() if value in _BANDS or _ALLOWED[trait](value)
            }
    lacking = scores.get("lacking", {})
    known = [label for label in lacking if malignancy_of(label) is not None]
    return scores | {"subgroups": subgroups, "lacking": _numbered(lacking, known, "unknown label")}


def _numbered[T](values: Mapping[str, T], kept: Collection[str], word: str) -> dict[str, T]:
    numbers = {name: number for number, name in enumerate((name for name in values if name not in kept), 1)}
    return {f"{word} {numbers[name]}" if name in numbers else name: each for name, each in values.items()}
