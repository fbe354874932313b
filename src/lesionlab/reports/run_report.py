"""report.html: one page that is safe to send, since it holds no photograph, file name or id."""

from pathlib import Path

import pandas as pd

from lesionlab.files import write_text
from lesionlab.metrics import curves, held_out
from lesionlab.metrics.measures import MEASURES, ClassScores, Measure, Subgroup, leaves_out
from lesionlab.metrics.scores import Scores
from lesionlab.reports import score_figures, training_figures
from lesionlab.reports.methods import methods
from lesionlab.reports.page import render
from lesionlab.reports.sides import balance_counts, side_counts, split_sentences
from lesionlab.reports.summary import cautions, opening
from lesionlab.runs.result import Result


def write_report(path: Path, result: Result) -> None:
    card, split = result.card, result.split
    measures = _offered(result, result.scores.shown)
    html = render(
        "report",
        title=result.title,
        result=result,
        card=card,
        scores=result.scores,
        name=result.name,
        opening=opening(result),
        cautions=list(cautions(result)),
        measures=measures,
        columns=_score_columns(result),
        all_measures=MEASURES,
        class_measures=_offered(result, ClassScores.measures()),
        leaves_out=leaves_out,
        held_out=held_out,
        main_measures=Subgroup.measures(),
        folds=pd.DataFrame(
            {key: [(each := fold.get(key)) and each.value for fold in result.folds] for key in measures}, dtype=float
        ),
        malignant=[result.name(code) for code in card.classes if card.malignancy.get(code)],
        split_text=" ".join(split_sentences(result)),
        sides=None if split is None else side_counts(result, split.table),
        figures=_score_figures(result) | _training_figures(result),
        methods=methods(result),
    )
    write_text(path, html)


def _offered(result: Result, measures: dict[str, Measure]) -> dict[str, Measure]:
    return {key: each for key, each in measures.items() if result.has_thresholds or not each.fitted}


def _score_columns(result: Result) -> dict[str, Scores]:
    if result.paper:
        return {"Unseen lesions": result.scores, "Paper's test (leaky)": result.paper.protocol}
    if result.split is not None and (validation := result.card.scores.get("validation")):
        return {"Test": result.scores, "Validation (used for fitting)": Scores.model_validate(validation)}
    return {"Pooled out of fold" if result.folds else "Test": result.scores}


def _score_figures(result: Result) -> dict[str, str]:
    figures = {}
    if rocs := {code: curve for code, one in result.outcomes.by_class.items() if (curve := curves.roc(one))}:
        figures["roc"] = score_figures.class_rocs(rocs, result.scores)
    if result.has_thresholds and (curve := curves.roc(result.outcomes.referral)):
        figures["referral"] = score_figures.referral_curve(curve, result.scores.referral)
    if result.has_thresholds and (bins := curves.reliability(result.outcomes)):
        figures["reliability"] = score_figures.reliability_plot(bins)
    return figures


def _training_figures(result: Result) -> dict[str, str]:
    figures = {}
    if result.drawn:
        figures["balance"] = training_figures.class_counts(balance_counts(result))
    if result.history is not None and len(result.history):
        figures["history"] = training_figures.training_curves(result.history)
    if result.layers:
        figures["network"] = training_figures.network_diagram(result.layers, result.card.recipe["size"])
    return figures
