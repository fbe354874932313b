"""`lesionlab predict`."""

import csv
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path, PurePath
from typing import Literal

from lesionlab.console import Preformatted, printable, remark
from lesionlab.diagnoses import ISIC_CLASSES, match_class
from lesionlab.errors import UsageError
from lesionlab.files import refuse_inside, spreadsheet_csv, write_csv, write_rows, write_text
from lesionlab.images.channels import Channels
from lesionlab.model.card import Card
from lesionlab.model.heatmap_files import heatmap_stem, save_heatmap
from lesionlab.model.inputs import Input, Inputs, listed, named, picture
from lesionlab.model.prediction import Prediction, csv_header
from lesionlab.model.prevalence import Prevalence
from lesionlab.model.session import Model, load_model

Format = Literal["csv", "isic"]

_ISIC_HEADER = ["image", *(code.upper() for code in ISIC_CLASSES)]


class Predictions(list[Prediction], Preformatted):
    """A list of predictions that prints as a table."""

    def __str__(self) -> str:
        return "\n".join(text_lines(self))


def predict(
    images: Inputs,
    model: str | Path | Model | None = None,
    *,
    out: str | Path | None = None,
    format: Format = "csv",
    heatmaps: str | Path | None = None,
    prevalence: Prevalence = None,
    channels: Channels = None,
) -> Predictions:
    """A prediction for each image, in order.

    Args:
        images, prevalence, channels: As for `Model.predict`.
        model: A model file, a run folder or a `Model`. The default is the built-in model.
        out: A CSV file to write the answers to.
        format: That file's form: "csv", or "isic" for the ISIC 2018 challenge.
        heatmaps: A folder to write a heat map of each answered image to.

    Example:
        print(predict("photos/", "runs/quick", out="answers.csv"))
    """
    classifier = load_model(model)
    answers = list(
        stream(images, classifier, out=out, format=format, heatmaps=heatmaps, prevalence=prevalence, channels=channels)
    )
    if out is not None:
        write_table(answers, classifier.card, out, format)
    return Predictions(answer.withheld(classifier.card.notice) for answer in answers)


def stream(
    images: Inputs,
    model: Model,
    *,
    out: str | Path | None,
    format: str,
    heatmaps: str | Path | None,
    prevalence: Prevalence,
    channels: Channels = None,
) -> Iterator[Prediction]:
    """The predictions as they are ready, once it is clear that the outputs harm nothing."""
    images = list(listed(images))
    paths = [image for image in images if isinstance(image, str | PathLike)]
    if format not in ("csv", "isic"):
        raise UsageError(f'--format is csv or isic, not "{format}".')
    if format == "isic" and set(map(_isic_class, model.card.classes)) != set(ISIC_CLASSES):
        raise UsageError(f"--format isic needs a model of the classes {', '.join(ISIC_CLASSES)}.")
    if out is not None:
        _refuse_to_replace(Path(out), model.card, format)
    if isinstance(heatmaps, bool):
        raise UsageError("heatmaps is a folder here. For arrays, use load_model(…).predict(images, heatmaps=True).")
    if heatmaps is not None:
        refuse_inside(heatmaps, paths, "--heatmaps")
    for caution in model.card.cautions:
        remark(caution)
    found = list(named(images, channels))
    answers = model.stream_named(found, heatmaps is not None, prevalence, withhold=format != "isic")
    return answers if heatmaps is None else _with_heatmaps(answers, found, model.card, Path(heatmaps))


def write_table(answers: Iterable[Prediction], card: Card, out: str | Path | None, format: str) -> None:
    """Write CSV to `out`, or else to standard output."""
    if format == "isic":
        header, rows = _ISIC_HEADER, _isic_rows(answers, card)
    else:
        header, rows = csv_header(card.classes), (answer.to_row(card.classes) for answer in answers)
    if out is None:
        write_rows(sys.stdout, header, rows)
    else:
        done = "Replaced" if Path(out).exists() else "Wrote"
        if format == "isic":  # read by the challenge's program
            write_csv(Path(out), header, rows)
        else:
            write_text(Path(out), spreadsheet_csv(header, rows))
        remark(f"{done} {out}.")


def text_lines(answers: Iterable[Prediction]) -> Iterator[str]:
    """A line an image for people to read, then what the probabilities mean."""
    notice = ""
    for answer in answers:
        if answer.status != "ok":
            yield printable(f"{answer.image}: {answer.status}. {answer.message}", keep="")
            continue
        notice = answer.message
        line = f"{answer.image}: {answer.diagnosis} {answer.probabilities[answer.candidates[0]]:.0%}"
        line += f"; candidates {', '.join(answer.candidates)}"
        if answer.malignant is not None:
            line += f"; malignant {answer.malignant:.0%}, {'refer' if answer.refer else 'under the referral threshold'}"
        yield printable(line, keep="")
    if notice:
        yield notice


def _refuse_to_replace(out: Path, card: Card, format: str) -> None:
    """Only an earlier table of predictions is replaced. An ISIC file may be the ground truth, whose form it shares."""
    if out.suffix.lower() != ".csv":
        raise UsageError(f"--out names a .csv file, not {out}.")
    if not out.exists():
        return
    if out.is_file() and format == "csv":
        with out.open(encoding="utf-8-sig", errors="replace", newline="") as table:
            if next(csv.reader([table.readline()]), []) == csv_header(card.classes):
                return
    raise UsageError(f"{out} exists, and would be lost. Pass another --out, or delete it first.")


def _isic_class(code: str) -> str:
    """The challenge has no column for squamous cell carcinoma, and its nearest is AKIEC."""
    match = match_class(code, (*ISIC_CLASSES, "scc")) or code
    return "akiec" if match == "scc" else match


def _isic_rows(answers: Iterable[Prediction], card: Card) -> Iterator[Sequence[object]]:
    seen: dict[str, str] = {}
    for answer in answers:
        name = PurePath(answer.image).stem
        if name in seen:
            raise UsageError(f'{seen[name]} and {answer.image} would both be "{name}" in the ISIC file. Leave one out.')
        seen[name] = answer.image
        shares = dict.fromkeys(ISIC_CLASSES, 0.0 if answer.probabilities else 1 / len(ISIC_CLASSES))
        for code, probability in answer.probabilities.items():
            shares[_isic_class(code)] += probability
        if not answer.probabilities:
            remark(f"{answer.image} is unreadable, so its row has equal probabilities. {answer.message}")
        yield [name, *(f"{share:.6f}" for share in shares.values())]


def _with_heatmaps(
    answers: Iterable[Prediction], images: Sequence[tuple[str, Input]], card: Card, folder: Path
) -> Iterator[Prediction]:
    stems = Counter(PurePath(name).stem.lower() for name in {name for name, _ in images})
    for answer, (name, image) in zip(answers, images, strict=True):
        if answer.heatmap is not None:
            stem = heatmap_stem(name, stems[PurePath(name).stem.lower()] > 1)
            save_heatmap(picture(image, card.preparation), answer.heatmap, folder, stem)
        yield answer
