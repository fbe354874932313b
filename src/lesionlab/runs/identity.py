"""What makes a run the same run."""

import hashlib
from collections.abc import Iterable
from typing import Any

from lesionlab.recipes.schema import Recipe
from lesionlab.splits.split import Split

type Identity = dict[str, Any]


def identify(command: str, recipe: Recipe | None = None, **more: object) -> Identity:
    """A run's command and recipe, and whatever `more` it depends on."""
    unused = set() if command == "tune" else {"search"}
    return {"command": command, **more} | ({"recipe": recipe.model_dump(mode="json", exclude=unused)} if recipe else {})


def contents(split: Split) -> Identity:
    """The part of an identity that comes from the images' content, labels, ids and sides. Names do not count."""
    table, dataset = split.table, split.dataset
    given = dataset.rows[["digest", "data_label", "patient", "lesion", "side", "source"]].astype(str).to_numpy()
    return {
        "images": digest(table["digest"]),
        "labels": digest(table["digest"] + table["data_label"]),
        "malignancy": {code: dataset.malignancy.get(code) for code in sorted(set(table["data_label"]))},
        "split": digest(table["digest"] + table["group"] + table["side"]),
        "ids": digest([*map("\t".join, given), str(dataset.searched)]),  # with all else that the split is drawn from
    }


def changed_settings(stored: Identity, identity: Identity) -> dict[str, tuple[object, object]]:
    """Each setting's stored and present value, where they differ. One that a stored recipe lacks had the default."""
    before, now = (Recipe().model_dump(mode="json") | each.get("recipe", {}) for each in (stored, identity))
    return {key: (before[key], now.get(key)) for key in before if before[key] != now.get(key)}


def differences(stored: Identity, identity: Identity) -> list[str]:
    """How a stored run differs from this one, in words."""
    if stored["command"] != identity["command"]:
        return [f"it was made by `lesionlab {stored['command']}`"]
    changes = [f"{key} was {before}, now {now}" for key, (before, now) in changed_settings(stored, identity).items()]
    # Other images imply other labels and another split, so the first difference is the cause.
    parts = [key for key in identity | stored if key != "recipe" and stored.get(key) != identity.get(key)]
    return [*changes, *(f"the {'ids or sources' if key == 'ids' else key} changed" for key in parts[:1])]


def digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(sorted(texts)).encode(errors="replace")).hexdigest()[:32]
