"""What a model has seen. The card knows its pictures; seen.json, which stays in the run's folder, knows its people."""

import hashlib
from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from lesionlab.console import remark
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.overlaps import shared_with
from lesionlab.errors import LesionlabError
from lesionlab.files import write_text
from lesionlab.images.fingerprints import find_copies
from lesionlab.model.screening import screened
from lesionlab.model.session import MODEL_FILE, Model

SEEN = "seen.json"
SEEN_BY_MODEL = "Seen by the model"  # as a reason for leaving images out


class Cohort(BaseModel):
    """One dataset of a run."""

    files: set[str]  # how each file's digest begins, on every side, by which the dataset is known again
    ids: set[tuple[str, str]]  # the patient and the lesion of each image that was fitted on; either may be ""


class Seen(BaseModel):
    """What a run knows of its model's data, and a model file must not hold."""

    cohorts: list[Cohort] = []
    relabel: dict[str, str | None] = {}
    former_digests: dict[str, str] = {}  # of a model file whose card was cleaned, by its new one

    def with_data(self, rows: pd.DataFrame, dataset: Dataset) -> Seen:
        cohorts = list(self.cohorts)
        for number, own in dataset.rows.groupby("dataset"):
            ids = rows.loc[rows["dataset"] == number, ["patient", "lesion"]].itertuples(index=False, name=None)
            cohorts.append(Cohort(files=set(_files(own)), ids=set(ids) - {("", "")}))
        return Seen(cohorts=cohorts, relabel=dict(dataset.relabel), former_digests=self.former_digests)


def write_seen(folder: Path, seen: Seen) -> None:
    write_text(folder / SEEN, seen.model_dump_json())


def read_seen(model: Model) -> Seen:
    """The record beside a run's model. A model file that has left its folder has only its card."""
    return _beside(model.path) or Seen(relabel=model.card.relabel)


def _beside(model: Path) -> Seen | None:
    path = model.with_name(SEEN)
    if model.name != MODEL_FILE or not path.exists():
        return None
    try:
        return Seen.model_validate_json(path.read_bytes())
    except ValueError as error:
        raise LesionlabError(f"{path} is damaged. Delete it, and run the command that made the run again.") from error


def model_digest(path: Path) -> str:
    """What runs that use a model know it by. Cleaning its card does not change that."""
    digest = file_digest(path)
    return (_beside(path) or Seen()).former_digests.get(digest, digest)


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:32]


def seen_rows(model: Model, dataset: Dataset, unrelated_ids: bool) -> pd.Series:
    """Which rows are in a group with a picture, a lesion or a patient that the model was fitted on."""
    rows, groups = dataset.rows, dataset.rows["group"]
    seen = groups.isin(groups.iloc[find_copies(rows["fingerprint"].tolist(), model.card.seen)[:, 0]])
    shared = groups.isin(groups[shared_with(rows, screened(model.card).datasets)])
    if count := (shared & ~seen).sum():
        remark(f"{count:,} images show lesions that a public dataset of the model's has under other ids.")
    seen |= shared
    if checks_ids(model, unrelated_ids):
        cohorts = read_seen(model).cohorts
        by_id = pd.concat([_known_ids(own, cohorts) for _, own in rows.groupby("dataset")]).sort_index()
        known = groups.isin(groups[by_id])
        if count := (known & ~seen).sum():
            remark(
                f"By their ids, {count:,} images are new photographs of patients or lesions that the model has seen. "
                "If the same ids mean other people here, pass --unrelated-ids."
            )
        seen |= known
    if not (beside := model.path.with_name(SEEN)).exists() and beside.with_name("run.json").exists():
        remark(
            f"{beside.parent} has no record of its patients' ids. The command that made it adds one, without training."
        )
    return seen


def checks_ids(model: Model, unrelated_ids: bool) -> bool:
    return not unrelated_ids and any(cohort.ids for cohort in read_seen(model).cohorts)


def _files(rows: pd.DataFrame) -> pd.Series:
    return rows["digest"].str[:16]


def _known_ids(rows: pd.DataFrame, cohorts: list[Cohort]) -> pd.Series:
    """Which of one dataset's rows have a seen id. Data that is mostly the run's own has only its own datasets' ids.

    A lesion id need only be unique within its patient, so it counts only where a patient is missing.
    """
    files = set(_files(rows))
    own = [cohort for cohort in cohorts if cohort.files & files]
    recognised = 2 * len(files.difference(*(cohort.files for cohort in own))) < len(files)
    ids = {pair for cohort in (own if recognised else cohorts) for pair in cohort.ids}
    patients = {patient for patient, _ in ids} - {""}
    lesions = {lesion for _, lesion in ids} - {""}
    alone = {lesion for patient, lesion in ids if not patient}
    return (
        rows["patient"].isin(patients)
        | rows["lesion"].isin(alone)
        | (rows["lesion"].isin(lesions) & (rows["patient"] == ""))
    )
