"""Scoring a calibrated model on a split's held-out sides. This is the one time that the test side is read."""

from lesionlab.console import remark
from lesionlab.metrics.outcomes import Outcomes
from lesionlab.metrics.scores import score
from lesionlab.model.answers import decide
from lesionlab.model.graph import run_head
from lesionlab.recipes.schema import Recipe
from lesionlab.runs.result import Result
from lesionlab.splits.split import HOME_TEST, LEFT_OUT, Split
from lesionlab.steps.calibrating import Calibrated
from lesionlab.steps.splitting import pixels_of


def score_model(model: Calibrated, split: Split, recipe: Recipe) -> Result:
    """The test side's answers and scores. The result's card holds every held-out side's scores."""
    card, dataset, pixels = model.card, split.dataset, pixels_of(split.dataset, recipe)
    outcomes = {}
    for side in sorted(split.sides.keys() - {"train", LEFT_OUT}):
        answers = decide(card, *run_head(model.head, model.exported.embed(pixels.take(split.sides[side]))))
        outcomes[side] = Outcomes(split.rows(side).reset_index(drop=True), answers, dataset.malignancy, card.class_mix)
    scores = {side: score(each, subgroups=side in ("test", HOME_TEST)) for side, each in outcomes.items()}
    if "validation" in scores:
        remark(f"Validation balanced accuracy: {scores['validation'].balanced_accuracy}.")
    for caution in card.cautions:
        remark(caution)
    card = card.model_copy(update={"scores": {side: each.model_dump(mode="json") for side, each in scores.items()}})
    return Result(card, scores["test"], outcomes["test"], dataset, split)
