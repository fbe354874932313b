"""What makes a run the same run."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from lesionlab.recipes.schema import Recipe

type Identity = dict[str, Any]


def identify(command: str, recipe: Recipe | None = None, **more: object) -> Identity:
    """A run's command and recipe, and whatever `more` it depends on."""
    unused = set() if command == "tune" else {"search"}
    return {"command": command, **more} | ({"recipe": recipe.model_dump(mode="json", exclude=unused)} if recipe else {})


def contents(rows: pd.DataFrame, malignancy: Mapping[str, bool | None]) -> Identity:
    """The part of an identity that comes from the images' content, labels, groups and sides. Names do not count."""
    return {
        "images": digest(rows["digest"]),
        "labels": digest(rows["digest"] + rows["label"]),
        "malignancy": {code: malignancy.get(code) for code in sorted(set(rows["label"]))},
        "split": digest(rows["digest"] + rows["group"] + rows["side"]),
    }


def differences(stored: Identity, identity: Identity) -> list[str]:
    """How a stored run differs from this one, in words. A setting that it lacks had the default."""
    if stored["command"] != identity["command"]:
        return [f"it was made by `lesionlab {stored['command']}`"]
    before, now = (Recipe().model_dump(mode="json") | each.get("recipe", {}) for each in (stored, identity))
    changes = [f"{key} was {before[key]}, now {now.get(key)}" for key in before if before[key] != now.get(key)]
    # Other images imply other labels and another split, so the first difference is the cause.
    parts = [key for key in identity | stored if key != "recipe" and stored.get(key) != identity.get(key)]
    return [*changes, *(f"the {key} changed" for key in parts[:1])]


def digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(sorted(texts)).encode(errors="replace")).hexdigest()[:32]
