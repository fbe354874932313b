"""report.html: one page that is safe to send, since it holds no photograph, file name or id."""

from pathlib import Path

from lesionlab.files import write_text
from lesionlab.metrics import held_out
from lesionlab.metrics.measures import leaves_out
from lesionlab.reports.drawing import Plot
from lesionlab.reports.flow import flow_figure
from lesionlab.reports.methods import methods
from lesionlab.reports.page import kind_of_page, render
from lesionlab.reports.run_tables import run_tables
from lesionlab.reports.score_figures import score_figures
from lesionlab.reports.score_tables import score_tables
from lesionlab.reports.sides import is_evaluation, split_heading, split_sentences
from lesionlab.reports.summary import cautions, opening
from lesionlab.reports.tables import Table
from lesionlab.reports.training_figures import training_figures
from lesionlab.reports.tripod import TRIPOD_NOTE, tripod_table
from lesionlab.runs.result import Result

REPORT = "report.html"


def figures_of(result: Result) -> dict[str, Plot]:
    return {"flow": flow_figure(result), **dict(score_figures(result)), **dict(training_figures(result))}


def tables_of(result: Result) -> dict[str, Table]:
    header, *items = tripod_table(result)
    tripod = Table(f"The TRIPOD+AI items. {TRIPOD_NOTE}", header, items, style="checklist")
    return {**dict(score_tables(result)), **dict(run_tables(result)), "tripod": tripod}


def write_report(path: Path, result: Result) -> None:
    html = render(
        "run",
        kind=kind_of_page("run", result.recorded),
        title=result.title,
        result=result,
        card=result.card,
        scores=result.scores,
        opening=opening(result),
        cautions=list(cautions(result)),
        leaves_out=leaves_out,
        held_out=held_out,
        evaluated=is_evaluation(result),
        split_heading=split_heading(result),
        split_text=" ".join(split_sentences(result)),
        figures=figures_of(result),
        tables=tables_of(result),
        methods=methods(result) if result.knows_model else "",
    )
    write_text(path, html)
