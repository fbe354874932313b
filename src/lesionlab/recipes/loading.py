"""Recipes by name or from a TOML file, with `--set` on top."""

import difflib
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from lesionlab.errors import UsageError
from lesionlab.files import read_toml, tidy_keys
from lesionlab.recipes.schema import AFTER_TRAINING, RECIPE_FORMAT, Range, Recipe

RecipeSource = str | os.PathLike[str] | Recipe
Settings = Mapping[str, Any]

_FOLDER = Path(__file__).parent
NAMES = tuple(sorted(path.stem for path in _FOLDER.glob("*.toml")))

# These decide what is compared or how it is reported, so trials that differ in them could not be ranked.
_NOT_SEARCHED = ("name", "search", "split_seed", "validation_share", "test_share", *AFTER_TRAINING)
# Each is a module in networks/, with `backbone(size, dropout)`, `FEATURES` and `MIDDLE`. Under the size that is given
# here, it would pool an image away to nothing.
PAPER_NETWORKS = {"dcnn": 22, "lcnet": 33}


def load_recipe(recipe: RecipeSource, settings: Settings | None = None) -> Recipe:
    """A built-in recipe or a file's, with `settings` in place of its own values.

    Args:
        recipe: quick, standard, best, dcnn or lcnet; a TOML file; or a `Recipe`.
        settings: Values as `--set` gives them. `tune` does not search these.

    Example:
        train("clinic/", load_recipe("quick", {"epochs": 8}))
    """
    if isinstance(recipe, Recipe):
        values = recipe.model_dump()
    elif str(recipe).lower() in NAMES:
        values = _read(_FOLDER / f"{str(recipe).lower()}.toml")
    else:
        values = _read(Path(recipe).expanduser())
    settings = tidy_keys(settings or {}, "--set")
    searched = values.get("search")
    if isinstance(searched, dict):
        values["search"] = {key: space for key, space in searched.items() if key not in settings}
    return _checked(values | settings, "Recipe" if isinstance(recipe, Recipe) else f"Recipe {recipe}")


def parse_settings(assignments: list[str]) -> dict[str, Any]:
    """`KEY=VALUE` texts as settings. A value is read as TOML, or else as plain text."""
    settings = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise UsageError(f'--set takes KEY=VALUE, such as epochs=5, not "{assignment}".')
        try:
            settings[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            settings[key] = text.strip()
    return settings


def recipe_text(recipe: Recipe) -> str:
    """TOML with every setting spelt out."""
    return tomli_w.dumps({"format": RECIPE_FORMAT, **recipe.model_dump(mode="json")})


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise UsageError(f'There is no recipe "{path}". Give a TOML file, or one of {", ".join(NAMES)}.')
    values = read_toml(path, 'network = "dcnn"`, `flips = false` or `learning_rate = 0.001')
    if (found := values.pop("format", RECIPE_FORMAT)) != RECIPE_FORMAT:
        raise UsageError(f"{path} is in recipe format {found!r}, not {RECIPE_FORMAT}. Upgrade lesionlab to use it.")
    if not values:
        raise UsageError(f"{path} holds no settings. Write some, or name a built-in recipe.")
    base = str(values.pop("base")).lower() if "base" in values else None
    if base is not None and base not in NAMES:
        raise UsageError(f'{path}: base is one of {", ".join(NAMES)}, not "{base}".')
    return (_read(_FOLDER / f"{base}.toml") if base else {}) | {"name": path.stem} | values


def _checked(values: dict[str, Any], where: str) -> Recipe:
    for key in sorted(values.keys() - Recipe.model_fields.keys()):
        near = difflib.get_close_matches(key, Recipe.model_fields, n=1)
        hint = f" Did you mean {near[0]}?" if near else ""
        raise UsageError(
            f'{where}: there is no setting "{key}".{hint} The settings are {", ".join(Recipe.model_fields)}.'
        )
    try:
        recipe = Recipe.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"][:2] if fault["loc"][0] == "search" else fault["loc"][:1]))
        raise UsageError(f"{where}: {key} cannot be {fault['input']!r}. {fault['msg']}.") from error
    if smallest := PAPER_NETWORKS.get(recipe.network):
        if recipe.size < smallest:
            raise UsageError(f"{where}: {recipe.network} needs a size of {smallest} or more, not {recipe.size}.")
        if recipe.weights not in ("pretrained", "none"):
            raise UsageError(f"{where}: {recipe.network} starts from random weights. Pass --set weights=none.")
    for key, space in recipe.search.items():
        if key in _NOT_SEARCHED:
            raise UsageError(f"{where}: {key} cannot be searched. Remove it from [search].")
        for value in (space.low, space.high) if isinstance(space, Range) else space:
            _checked(values | {"search": {}, key: value}, f"{where}, [search]")
    return recipe
