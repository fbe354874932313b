"""Each source's scores when held out (away), beside the same model's on the sources that it learnt from (home)."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from lesionlab.metrics.intervals import Score
from lesionlab.metrics.measures import MEASURES
from lesionlab.metrics.tables import Table

if TYPE_CHECKING:
    from lesionlab.metrics.scores import Scores

COMPARED = (
    "balanced_accuracy",
    "referral_auc",
    "referral_sensitivity",
    "referral_specificity",
    "coverage",
    "unfamiliar",
)
EXPLANATION = (
    "Each source was held out in turn. Away is that source, scored by a model fitted on the others. Home is the same "
    "model on the test side of the other sources. Unfamiliar images count as referred."
)
NONE_BROKE = (
    "No promise is shown to have broken: no source's interval for referral sensitivity or for the candidates lies "
    "wholly under its aim. A wide interval does not show that the promise held."
)
_PROMISES = {
    "referral_sensitivity": "referred {} of the malignant images",
    "coverage": "listed the truth for {} of the images",
}


def compared(scores: Scores) -> dict[str, Score | None]:
    """The scores to set side by side. Class scores that rest on too few of the labels are withheld."""
    narrow = () if scores.headline == "balanced_accuracy" else ("balanced_accuracy",)
    return {key: None if key in narrow else scores.get(key) for key in COMPARED}


def source_tables(scores: Scores) -> Iterator[Table]:
    for name, away in scores.sources.items():
        both = (scores.home[name], away)
        table = [[f"{name} held out", "Home", "Away"], ["Images", *(f"{each.images:,}" for each in both)]]
        table += [
            [MEASURES[key].title, *(MEASURES[key].text(compared(each)[key]) for each in both)] for key in COMPARED
        ]
        if any(each.of_unknown_malignancy for each in both):
            table.append(["Left out of referral", *(f"{each.of_unknown_malignancy:,}" for each in both)])
        yield table


def is_broken(score: Score | None, aim: float | None) -> bool:
    """Whether the score's whole interval lies under its aim."""
    return score is not None and aim is not None and score.high < aim


def broken_promises(scores: Scores) -> list[str]:
    """A sentence for each aim that a source missed when it was held out."""
    sentences = []
    for name, away in scores.sources.items():
        for key, aim in scores.aims.items():
            if (found := away.get(key)) and is_broken(found, aim):
                share = f"{found.value:.1%} (95% interval {found.low:.1%} to {found.high:.1%})"
                did = _PROMISES[key].format(share)
                sentences.append(f"A promise broke at {name}: the model {did}, against an aim of {100 * aim:g}%.")
    return sentences
