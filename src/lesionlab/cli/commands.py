"""A function for each command. Each only calls the Python API and prints."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option, Typer

import lesionlab
from lesionlab.cli.options import (
    AsJson,
    Assignments,
    Data,
    Folds,
    ModelPath,
    Out,
    Prevalence,
    RecipeName,
    UnrelatedIds,
    reads_data,
    settings,
)
from lesionlab.cli.repeats import StrictGroup
from lesionlab.console import leads, remark

app = Typer(
    cls=StrictGroup, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"lesionlab {lesionlab.__version__}")
        raise Exit


@app.callback()
def _about(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Train, test and run skin-lesion classifiers. Research software, not a medical device."""


@app.command()
def demo(out: Out = None) -> None:
    """Run the whole road on generated lesions."""
    print(lesionlab.demo(out=out))


@app.command()
@reads_data
def audit(
    data: Data,
    as_json: AsJson = False,
    out: Annotated[Path | None, Option(metavar="FILE.html", help="Write a page too.")] = None,
    **options: Any,
) -> None:
    """Show what a dataset holds and what is wrong with it."""
    _print(lesionlab.audit(data, out=out, **options), as_json)


@app.command()
@reads_data
def train(
    data: Data,
    recipe: RecipeName = None,
    assignments: Assignments = None,
    test: Annotated[str | None, Option(metavar="DATA", help="Test on this, and split DATA 85/15.")] = None,
    folds: Folds = None,
    out: Out = None,
    **options: Any,
) -> None:
    """Train, calibrate, test and report. The same command again resumes."""
    _print(lesionlab.train(data, recipe, settings(assignments), test=test, folds=folds, out=out, **options))


@app.command()
@reads_data
def tune(
    data: Data,
    recipe: RecipeName = None,
    assignments: Assignments = None,
    trials: Annotated[int | None, Option(min=1, metavar="N", help="The default is a whole grid, or else 20.")] = None,
    storage: Annotated[
        str | None, Option(metavar="URL", envvar="LESIONLAB_STORAGE", help="A database that several workers share.")
    ] = None,
    out: Out = None,
    **options: Any,
) -> None:
    """Search settings on the validation side, and write the best recipe."""
    print(lesionlab.tune(data, recipe, settings(assignments), trials=trials, storage=storage, out=out, **options))


@app.command()
@reads_data
def reproduce(
    paper: Annotated[str, Argument(metavar="dcnn|lcnet")],
    data: Data,
    assignments: Assignments = None,
    as_json: AsJson = False,
    out: Out = None,
    **options: Any,
) -> None:
    """Follow a paper's own protocol, and score it on unseen lesions too."""
    _print(lesionlab.reproduce(paper, data, settings(assignments), out=out, **options), as_json)


@app.command()
@reads_data
def adapt(
    data: Data,
    model: ModelPath = None,
    assignments: Assignments = None,
    folds: Folds = None,
    out: Out = None,
    unrelated_ids: UnrelatedIds = False,
    **options: Any,
) -> None:
    """Fit a model's last layer to your own images and classes, offline.

    --set takes split_seed, validation_share, test_share, adjust_sources, sensitivity and coverage.
    """
    options["unrelated_ids"] = unrelated_ids
    print(lesionlab.adapt(data, model, settings(assignments), folds=folds, out=out, **options))


@app.command()
@reads_data
def evaluate(
    data: Data,
    model: ModelPath = None,
    as_json: AsJson = False,
    out: Out = None,
    all_sides: Annotated[bool, Option("--all-sides", help="Score more than the data's own test side.")] = False,
    unrelated_ids: UnrelatedIds = False,
    **options: Any,
) -> None:
    """Score a model on labelled images that it has not seen."""
    scores = lesionlab.evaluate(data, model, out=out, all_sides=all_sides, unrelated_ids=unrelated_ids, **options)
    print(scores.model_dump_json(indent=2) if as_json else scores)


@app.command()
def compare(
    runs: Annotated[list[Path], Argument(metavar="RUN RUN…", help="Folders scored on the same images.")],
    form: Annotated[Literal["text", "markdown", "latex"], Option("--format", case_sensitive=False)] = "text",
    as_json: AsJson = False,
) -> None:
    """Test whether one result is really better than another."""
    comparison = lesionlab.compare(*runs)
    print(json.dumps(comparison.to_json(), indent=2) if as_json else getattr(comparison, form)())


@app.command()
def report(
    run: Annotated[Path, Argument(metavar="RUN", help="The folder of a finished run or evaluation.")],
    figures: Annotated[Path | None, Option(metavar="DIR", help="Write each figure and table here too.")] = None,
) -> None:
    """Rebuild a run's pages, and write its figures and tables for a paper."""
    print(lesionlab.report(run, figures=figures))


@app.command()
def predict(
    paths: Annotated[list[Path], Argument(metavar="PATH…", help="Images, folders and zips.")],
    model: ModelPath = None,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each image.")] = False,
    out: Annotated[Path | None, Option(metavar="FILE.csv", help="Write a table.")] = None,
    form: Annotated[
        Literal["csv", "isic"] | None,
        Option("--format", case_sensitive=False, help="The table's form; isic is the challenge's submission file."),
    ] = None,
    heatmaps: Annotated[Path | None, Option(metavar="DIR", help="Write a heat map for each image.")] = None,
    prevalence: Prevalence = None,
) -> None:
    """Classify files, folders and archives."""
    from lesionlab.commands.predict import stream, text_lines, write_table

    if as_json and form and (form == "isic" or not out):
        raise lesionlab.UsageError(f"--json and --format {form} cannot go together. Drop one of them.")
    classifier, statuses = lesionlab.load_model(model), Counter[str]()
    answers = stream(paths, classifier, out=out, format=form or "csv", heatmaps=heatmaps, prevalence=prevalence)

    def counted() -> Iterator[lesionlab.Prediction]:
        for answer in answers:
            statuses[answer.status] += 1
            if as_json:
                print(json.dumps(answer.to_json()), flush=True)
            yield answer

    if out or form:
        write_table(counted(), classifier.card, out, form or "csv")
        remark(f"{', '.join(f'{count:,} {status}' for status, count in statuses.items())}. {classifier.card.notice}")
    else:
        for line in text_lines(counted()):
            if not as_json:
                print(line, flush=True)
    if statuses["unreadable"]:
        raise Exit(1)


@app.command()
def serve(
    model: ModelPath = None,
    port: Annotated[int, Option(min=0, max=65535, metavar="N")] = 8000,
    host: Annotated[str, Option(help="The address to listen on. Any but loopback needs a token.")] = "127.0.0.1",
    token: Annotated[str | None, Option(envvar="LESIONLAB_TOKEN", help="Use this in place of a generated one.")] = None,
    prevalence: Prevalence = None,
) -> None:
    """Serve a local web page and HTTP API."""
    lesionlab.serve(model, host=host, port=port, token=token, prevalence=prevalence)


@app.command()
def cache(clear: Annotated[bool, Option("--clear", help="Remove them. Downloads are kept.")] = False) -> None:
    """Show or remove the cached copies of images."""
    print(lesionlab.cache(clear=clear))


def _print(result: Any, as_json: bool = False) -> None:
    if leads():
        print(json.dumps(result.to_json(), indent=2) if as_json else result)
