"""The sentences of the methods paragraph that give the scores."""

from collections.abc import Iterator

from lesionlab.metrics.curves import BINS
from lesionlab.metrics.intervals import Score
from lesionlab.metrics.scores import Scores
from lesionlab.reports.wording import counted, listed, percent
from lesionlab.runs.result import Result


def score_sentences(result: Result) -> Iterator[str]:
    scores, referral = result.scores, result.scores.referral
    results = {"balanced accuracy": scores.balanced_accuracy, "macro one-against-the-rest AUC": scores.auc}
    if scores.headline != "balanced_accuracy":
        results = {"the AUC of malignant against benign": referral.auc}
    if result.has_thresholds:
        results |= {"referral sensitivity": referral.sensitivity, "referral specificity": referral.specificity}
    if found := _found(results):
        yield f"On the {'unseen lesions' if result.paper else 'test images'}, {found}."
    method = "a Bayesian bootstrap in closed form"
    if result.has_thresholds:
        yield from _worth(scores)
        if referral.calibration_slope or referral.calibration_intercept:
            method += ", or a jackknife for the calibration line"
    yield f"Intervals are 95% and treat groups, not images, as independent ({method})."


def _worth(scores: Scores) -> Iterator[str]:
    referral = scores.referral
    if found := _found({"the positive predictive value": referral.ppv, "the negative predictive value": referral.npv}):
        yield f"At their prevalence of malignancy, {percent(referral.prevalence)}, {found}."
    if (referral.sensitivity or referral.specificity) and (unknown := scores.of_unknown_malignancy):
        yield f"The referral scores leave out {counted(unknown, 'image')} of unknown malignancy."
    calibration = {
        f"the diagnosis's calibration error in {BINS} bins": scores.calibration_error,
        "the Brier score for malignancy": referral.brier,
        "the calibration slope": referral.calibration_slope,
        "the calibration intercept": referral.calibration_intercept,
    }
    if found := _found(calibration):
        yield f"With probabilities re-weighted to those images' own class mix, {found}."


def _found(results: dict[str, Score | None]) -> str:
    return listed(f"{name} was {score}" for name, score in results.items() if score)
