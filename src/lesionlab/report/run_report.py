"""report.html: one page that is safe to send, since it holds no photograph, file name or id."""

from pathlib import Path

import pandas as pd

from lesionlab.files import write_text
from lesionlab.metrics import curves, held_out
from lesionlab.metrics.measures import MEASURES, ClassScores, Measure, Subgroup, leaves_out
from lesionlab.metrics.scores import Scores
from lesionlab.report import score_figures, training_figures
from lesionlab.report.methods import methods
from lesionlab.report.page import render
from lesionlab.report.sides import balance_counts, side_counts, split_sentences
from lesionlab.report.summary import cautions, opening
from lesionlab.runs.result import Result


def write_report(path: Path, findings: Result) -> None:
    card, split = findings.card, findings.split
    measures = _offered(findings, findings.scores.shown)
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
        columns=_score_columns(findings),
        all_measures=MEASURES,
        class_measures=_offered(findings, ClassScores.measures()),
        leaves_out=leaves_out,
        held_out=held_out,
        main_measures=Subgroup.measures(),
        folds=pd.DataFrame(
            {key: [(each := fold.get(key)) and each.value for fold in findings.folds] for key in measures}, dtype=float
        ),
        malignant=[findings.name(code) for code in card.classes if card.malignancy.get(code)],
        split_text=" ".join(split_sentences(findings)),
        sides=None if split is None else side_counts(findings, split.table),
        figures=_score_figures(findings) | _training_figures(findings),
        methods=methods(findings),
    )
    write_text(path, html)


def _offered(findings: Result, measures: dict[str, Measure]) -> dict[str, Measure]:
    return {key: each for key, each in measures.items() if findings.has_thresholds or not each.fitted}


def _score_columns(findings: Result) -> dict[str, Scores]:
    if findings.paper:
        return {"Unseen lesions": findings.scores, "Paper's test (leaky)": findings.paper.protocol}
    if findings.split is not None and (validation := findings.card.scores.get("validation")):
        return {"Test": findings.scores, "Validation (used for fitting)": Scores.model_validate(validation)}
    return {"Pooled out of fold" if findings.folds else "Test": findings.scores}


def _score_figures(findings: Result) -> dict[str, str]:
    figures = {}
    if rocs := {code: curve for code, one in findings.outcomes.by_class.items() if (curve := curves.roc(one))}:
        figures["roc"] = score_figures.class_rocs(rocs, findings.scores)
    if findings.has_thresholds and (curve := curves.roc(findings.outcomes.referral)):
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
