"""report.html: one page that is safe to send, since it holds no photograph, file name or id."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from lesionlab.files import write_text
from lesionlab.metrics import curves
from lesionlab.report import score_figures, training_figures
from lesionlab.report.methods import methods
from lesionlab.report.page import render
from lesionlab.report.sides import balance_counts, side_counts, split_sentences
from lesionlab.report.summary import cautions, opening
from lesionlab.runs.result import Result

# Each score's name and meaning. A paper's model, with nothing fitted on validation, has only the first few.
_OF_THE_NETWORK = {
    "balanced_accuracy": ("Balanced accuracy", "The mean of the classes' sensitivities."),
    "accuracy": ("Accuracy", "The share of images whose first answer is right."),
    "macro_f1": ("Macro F1", "The mean of the classes' F1 scores."),
    "auc": ("AUC", "The mean area under the classes' ROC curves; 0.5 is chance."),
    "referral_auc": ("Referral AUC", "From the summed probability of the malignant classes."),
}
_OF_THE_FIT = {
    "accuracy_at_mix": ("Accuracy at the training mix", "Once common classes are favoured: what most papers quote."),
    "referral_sensitivity": ("Referral sensitivity", "The share of malignant images that are referred."),
    "referral_specificity": ("Referral specificity", "The share of benign images that are not."),
    "coverage": ("Candidates hold the truth", "The share of short lists that hold the truth."),
    "candidates": ("Candidates an image", "The mean length of the short list."),
    "calibration_error": ("Calibration error at this data's mix", "The mean gap between confidence and accuracy."),
    "unfamiliar": ("Unfamiliar images", "The share that would get no diagnosis. They are scored all the same."),
}
_ORDER = (
    *("balanced_accuracy", "accuracy", "auc", "referral_sensitivity", "referral_specificity", "referral_auc"),
    *("accuracy_at_mix", "macro_f1", "calibration_error", "coverage", "candidates", "unfamiliar"),
)


def write_report(path: Path, findings: Result) -> None:
    card, split = findings.card, findings.split
    columns = {title: _flat(scores) for title, scores in _score_columns(findings).items()}
    first = next(iter(columns.values()))
    offered = _OF_THE_NETWORK | (_OF_THE_FIT if findings.has_thresholds else {})
    measures = {key: offered[key] for key in _ORDER if key in offered and first[key]}
    if findings.scores.headline != "balanced_accuracy":
        measures = {key: each for key, each in measures.items() if key.startswith("referral")} | measures
    html = render(
        "report",
        title=findings.title,
        findings=findings,
        card=card,
        scores=findings.scores,
        name=findings.name,
        opening=opening(findings),
        cautions=list(cautions(findings)),
        measures=measures,
        columns=columns,
        folds=_fold_values(findings, measures),
        malignant=[findings.name(code) for code in card.classes if card.malignancy.get(code)],
        split_text=" ".join(split_sentences(findings)),
        sides=None if split is None else side_counts(findings, split),
        figures=_score_figures(findings) | _training_figures(findings),
        methods=methods(findings),
    )
    write_text(path, html)


def _flat(scores: Mapping[str, Any]) -> dict[str, Any]:
    """Scores in the form of `evaluate`, with the referral's among the others."""
    return {**scores, **{f"referral_{key}": score for key, score in scores.get("referral", {}).items()}}


def _score_columns(findings: Result) -> dict[str, Mapping[str, Any]]:
    scores = findings.scores.model_dump()
    if findings.paper:
        return {"Unseen lesions": scores, "Paper's test (leaky)": findings.paper.protocol.model_dump()}
    if findings.split is not None and "validation" in findings.card.scores:
        return {"Test": scores, "Validation (used for fitting)": findings.card.scores["validation"]}
    return {"Pooled out of fold" if findings.folds else "Test": scores}


def _fold_values(findings: Result, measures: Mapping[str, object]) -> pd.DataFrame:
    """A row for each fold and a column for each score, NaN where a fold cannot give it."""
    folds = [_flat(fold.model_dump()) for fold in findings.folds]
    return pd.DataFrame({key: [fold[key] and fold[key]["value"] for fold in folds] for key in measures}, dtype=float)


def _score_figures(findings: Result) -> dict[str, str]:
    figures = {}
    if rocs := curves.roc_curves(findings.outcomes):
        figures["roc"] = score_figures.class_rocs(rocs, findings.scores)
    if findings.has_thresholds and (curve := curves.referral_roc(findings.outcomes)):
        figures["referral"] = score_figures.referral_curve(curve, findings.scores.referral)
    if findings.has_thresholds and (bins := curves.reliability(findings.outcomes)):
        figures["reliability"] = score_figures.reliability_plot(bins)
    return figures


def _training_figures(findings: Result) -> dict[str, str]:
    figures = {}
    if findings.drawn:
        figures["balance"] = training_figures.class_counts(balance_counts(findings))
    if findings.history is not None and len(findings.history):
        figures["history"] = training_figures.training_curves(findings.history)
    if findings.layers:
        figures["network"] = training_figures.network_diagram(findings.layers, findings.card.recipe["size"])
    return figures
