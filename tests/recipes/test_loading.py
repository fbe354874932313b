import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lesionlab import Recipe, UsageError, load_recipe
from lesionlab.recipes.loading import NAMES, parse_settings, recipe_text


def test_the_five_recipes_ship():
    assert NAMES == ("best", "dcnn", "lcnet", "quick", "standard")


@pytest.mark.parametrize("name", NAMES)
def test_a_written_recipe_reads_back_the_same(name, tmp_path):
    (tmp_path / "r.toml").write_text(recipe_text(load_recipe(name)))
    assert load_recipe(tmp_path / "r.toml") == load_recipe(name)


def test_the_dcnn_carries_the_papers_grid():
    grid = {"dropout": [0.2, 0.3, 0.4], "optimizer": ["adam", "adagrad", "sgd"], "learning_rate": [0.1, 0.01]}
    assert load_recipe("dcnn").search == grid


def test_settings_are_typed_as_people_type_them():
    typed = ["Epochs = 3", "learning-rate=.5", "optimizer=SGD", "flips=False", "zoom=[0.5, 1]", "name=2024"]
    recipe = load_recipe("QUICK", parse_settings(typed))
    assert (recipe.epochs, recipe.learning_rate, recipe.optimizer) == (3, 0.5, "sgd")
    assert (recipe.flips, recipe.zoom, recipe.name) == (False, (0.5, 1), "2024")


def test_a_setting_that_is_given_is_no_longer_searched():
    assert list(load_recipe("dcnn", {"optimizer": "sgd"}).search) == ["dropout", "learning_rate"]


def test_a_file_may_start_from_a_built_in_recipe(tmp_path):
    (tmp_path / "mine.toml").write_text('base = "dcnn"\r\nsize = 32\r\n', encoding="utf-8-sig")
    assert load_recipe(tmp_path / "mine.toml") == load_recipe("dcnn").model_copy(update={"size": 32, "name": "mine"})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epoch": 3}, r"Did you mean epochs\? The settings are name, network"),
        ({"optimizer": "lion"}, "'adamw', 'adam', 'adagrad' or 'sgd'"),
        ({"epochs": 0}, "epochs cannot be 0"),
        ({"epochs": True}, "epochs cannot be True"),
        ({"learning_rate": float("nan")}, "learning_rate cannot be nan"),
        ({"zoom": [1, 0.5]}, "smaller value first"),
        ({"search": {"optimizer": ["adam", "lion"]}}, r"\[search\]: optimizer cannot be 'lion'"),
        ({"network": "lcnet", "search": {"size": [32, 64]}}, r"\[search\]: lcnet needs a size of 33"),
        ({"network": "dcnn", "weights": "mine.safetensors"}, "dcnn starts from random weights"),
        ({"search": {"split_seed": [1, 2]}}, "split_seed cannot be searched"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(UsageError, match=message):
        load_recipe("quick", settings)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format = 2", "Upgrade lesionlab"),
        ("size = ", "not a TOML file"),
        ("", "no settings"),
        ('base = ""', "base is one of"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(text, message, tmp_path):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(UsageError, match=message):
        load_recipe(tmp_path / "r.toml")


def test_an_unknown_recipe_lists_the_known_ones():
    with pytest.raises(UsageError, match="best, dcnn, lcnet, quick, standard"):
        load_recipe("fast")


@given(st.integers(16, 1024), st.floats(0.5, 1))
def test_the_view_sits_in_the_middle_of_the_input(size, crop):
    side = Recipe(size=size, crop=crop).input_size
    assert (side - size) % 2 == 0
    assert abs(side - size / crop) <= 1 + 1e-9


def test_the_manual_explains_every_setting():
    page = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text(encoding="utf-8")
    assert set(Recipe.model_fields) - set(re.findall(r"`(\w+)`", page)) == set()
