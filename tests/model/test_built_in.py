import re
from pathlib import Path

import pytest

import lesionlab
from lesionlab.metrics.scores import Scores


@pytest.fixture(scope="module")
def model():
    return lesionlab.load_model()


def test_it_is_small_and_was_made_by_the_standard_recipe_on_ham10000_alone(model):
    assert model.path.stat().st_size <= 35_000_000
    assert lesionlab.Recipe(**model.card.recipe) == lesionlab.load_recipe("standard", {"search": {}})
    assert sum(model.card.images.values()) == 10_015
    assert "CC BY-NC 4.0" in model.card.licence


def test_it_is_the_default_and_commands_say_so(command, new_lesions):
    status, out, err = command("predict", min((new_lesions / "images").iterdir()), "--json")
    assert status == 0
    assert "built-in model" in err
    assert "built-in" not in out


def test_it_scores_on_the_challenges_validation_images(real_data):
    scores = lesionlab.evaluate(real_data / "isic2018_validation")
    assert (scores.images, scores.excluded) == (193, 0)
    assert scores.auc.value > 0.95


def test_its_page_gives_its_own_scores(model):
    page = (Path(__file__).parents[2] / "docs" / "model.md").read_text(encoding="utf-8")
    test = Scores.model_validate(model.card.scores["test"])
    assert str(test.balanced_accuracy) in page
    for code, own in test.per_class.items():
        assert re.search(rf"`{code}`.*{re.escape(str(own.sensitivity))}", page)
