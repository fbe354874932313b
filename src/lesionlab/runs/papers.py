"""What the papers claim, and how far their protocol leaks in a run."""

from lesionlab.metrics.scores import Scores
from lesionlab.model.card import Card
from lesionlab.recipes.schema import Recipe
from lesionlab.runs.result import PAPER_TEST, Paper
from lesionlab.splits.split import Split

PAPERS = {"dcnn": "DCNN", "lcnet": "LCNet"}
TEST_SHARES = {"dcnn": 0.2, "lcnet": 0.3}
_DCNN_CLAIMS = {(75, 500): 0.7143, (75, 1000): 0.7931, (75, 2000): 0.94, (75, 2800): 0.96, (32, 2800): 0.7931}
_LCNET_SIZE = 128


def paper_facts(paper: str, recipe: Recipe, card: Card, split: Split) -> Paper:
    return Paper(
        PAPERS[paper], _claim(paper, recipe), Scores.model_validate(card.scores[PAPER_TEST]), copied_share(split)
    )


def copied_share(split: Split) -> float:
    return float(split.rows(PAPER_TEST)["group"].isin(split.rows("train")["group"]).mean())


def _claim(paper: str, recipe: Recipe) -> float | None:
    if recipe.network != paper:
        return None
    if paper == "dcnn":
        return _DCNN_CLAIMS.get((recipe.size, recipe.per_class))
    if not recipe.segment or recipe.size != _LCNET_SIZE:
        return None
    return 0.91 if recipe.per_class or recipe.oversample else 0.76 if recipe.loss == "weighted" else None
