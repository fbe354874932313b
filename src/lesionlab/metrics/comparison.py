"""Every pair of several runs, tested on each main score, and the forms in which that is shown."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from lesionlab.console import printable, some
from lesionlab.errors import LesionlabError
from lesionlab.metrics import tables
from lesionlab.metrics.intervals import TAIL, Score
from lesionlab.metrics.measures import MEASURES, estimate, leaves_out
from lesionlab.metrics.outcomes import Outcomes
from lesionlab.metrics.paired import differences, holm
from lesionlab.metrics.scores import TOO_NARROW, headline

_NO_VERDICT = (
    "These images cannot show which run is better. That takes two classes that every model has and that hold most of "
    "the images, or both malignant and benign images."
)


class Difference(BaseModel):
    """One score of two runs. `difference` is the first's minus the second's."""

    model_config = ConfigDict(frozen=True)

    measure: str
    first: str
    second: str
    first_value: float
    second_value: float
    difference: Score
    p_value: float  # after Holm's correction over the pairs of runs
    p_uncorrected: float

    @property
    def sentence(self) -> str:
        name, gap = MEASURES[self.measure].name, self.difference
        ahead, behind = self.first, self.second
        if gap.value < 0:
            ahead, behind, gap = behind, ahead, Score(value=-gap.value, low=-gap.high, high=-gap.low)
        evidence = f"{_signed(gap.value)} (95% interval {_span(gap)}, p = {_p(self.p_value)})"
        if self.p_value <= 2 * TAIL:
            return f"{ahead} is better than {behind} in {name}: {evidence}."
        return f"These images show no clear difference in {name} between {ahead} and {behind}: {evidence}."


class Comparison(BaseModel):
    """What `compare` returns. `differences` start with `headline`, the score that decides the verdict."""

    model_config = ConfigDict(frozen=True)

    format: int = 1
    runs: list[str]
    images: int
    groups: int
    lacking: list[str]  # labels that are not one and the same class in every model: they count only toward referral
    left_out: int  # images of unknown malignancy, which no referral score counts
    headline: str | None  # None where no score can
    differences: list[Difference]

    @property
    def verdict(self) -> str:
        """A sentence for each pair of runs."""
        return printable(" ".join(self._sentences()))

    def to_json(self) -> dict[str, Any]:
        return {**self.model_dump(mode="json"), "verdict": self.verdict}

    def text(self) -> str:
        verdict = "\n".join(self._sentences())
        return printable(
            "\n\n".join([verdict, *map(tables.as_text, self._tables()), textwrap.fill(self._method(), 110)])
        )

    def markdown(self) -> str:
        verdict, method = map(tables.markdown_text, (self.verdict, self._method()))
        return printable("\n\n".join([verdict, *map(tables.as_markdown, self._tables()), method]))

    def latex(self) -> str:
        verdict, method = map(tables.latex_text, (self.verdict, self._method()))
        return printable("\n\n".join([verdict, *map(tables.as_latex, self._tables()), method]))

    def __str__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return tables.as_html(self._tables(), [*self._sentences(), self._method()])

    def _sentences(self) -> list[str]:
        if self.headline is None:
            return [_NO_VERDICT]
        sentences = [row.sentence for row in self.differences if row.measure == self.headline]
        aside = leaves_out(self.headline, self.left_out)
        return [*sentences, f"That score {aside}."] if aside else sentences

    def _tables(self) -> list[tables.Table]:
        by_pair: dict[tuple[str, str], list[list[str]]] = {}
        for row in self.differences:
            measure, pair = MEASURES[row.measure], (row.first, row.second)
            values = [f"{value:.{measure.digits}f}" for value in (row.first_value, row.second_value)]
            table = by_pair.setdefault(pair, [["Score", *pair, "Difference", "95% interval", "p"]])
            title = f"{measure.title} ({aside})" if (aside := leaves_out(row.measure, self.left_out)) else measure.title
            table.append([title, *values, _signed(row.difference.value), _span(row.difference), _p(row.p_value)])
        return list(by_pair.values())

    def _method(self) -> str:
        method = f"Paired permutation test on {self.images:,} images in {self.groups:,} groups."
        method += " In a table, a difference is the first run's score minus the second's."
        if len(self.runs) > 2:
            method += " The p-values, but not the intervals, have Holm's correction for the number of pairs."
        if self.lacking:
            method += (
                f" Labels that are not one class in every model count only toward referral: {some(self.lacking, 12)}."
            )
        if self.headline != "balanced_accuracy" and any(row.measure == "accuracy" for row in self.differences):
            method += f" {TOO_NARROW}"
        return f"{method} It allows for the choice of test images, not for training again with another seed."


def compare_outcomes(runs: Mapping[str, Outcomes]) -> Comparison:
    """Compare named outcomes that have the same images, `data_label` and groups in the same order."""
    shared, labels, malignancy = _common_truth(list(runs.values()))
    common = {
        name: replace(run, rows=run.rows.assign(label=labels), malignancy=malignancy) for name, run in runs.items()
    }
    headlines = set(map(headline, common.values()))
    deciding = headlines.pop() if len(headlines) == 1 else None
    found = {}
    for key in sorted(MEASURES, key=lambda key: key != deciding):
        estimates = {name: each for name, run in common.items() if (each := estimate(key, run))}
        if len(estimates) == len(runs):
            found[key] = estimates
    if found.keys() <= {"unfamiliar"}:
        raise LesionlabError(
            f"{some(list(runs))} have no score in common: no label is a class of every model, and referral needs each "
            "class's malignancy. Score them again with --relabel or --malignant."
        )
    pairs = list(combinations(runs, 2))
    tests = iter(differences([(each[first], each[second]) for each in found.values() for first, second in pairs]))
    rows = []
    for key, estimates in found.items():
        gaps, p_values = zip(*(next(tests) for _ in pairs), strict=True)
        rows += [
            Difference(
                measure=key,
                first=first,
                second=second,
                first_value=estimates[first].value,
                second_value=estimates[second].value,
                difference=gap,
                p_value=corrected,
                p_uncorrected=p_value,
            )
            for (first, second), gap, p_value, corrected in zip(pairs, gaps, p_values, holm(p_values), strict=True)
        ]
    sample = next(iter(common.values()))
    return Comparison(
        runs=list(runs),
        images=len(sample),
        groups=len(set(sample.groups)),
        lacking=sorted(set(sample.rows["data_label"][~shared])),
        left_out=int((~sample.is_malignant & ~sample.is_benign).sum()),
        headline=deciding,
        differences=rows,
    )


def _common_truth(runs: Sequence[Outcomes]) -> tuple[np.ndarray, np.ndarray, dict[str, bool | None]]:
    """Which images are of one class in every model, the labels to score all by, and those labels' malignancy."""
    labels = runs[0].rows["label"].to_numpy()
    shared = np.all([(run.truth >= 0) & (run.rows["label"].to_numpy() == labels) for run in runs], axis=0)
    malignant, benign = np.any([(run.is_malignant, run.is_benign) for run in runs], axis=0)
    flags = np.where(malignant | benign, malignant, np.array(None)).tolist()
    # The other images get names that no class has, so that all class scores are of the same images.
    labels = np.where(shared, labels, [f"(not shared; malignant: {flag})" for flag in flags])
    return shared, labels, dict(zip(labels.tolist(), flags, strict=True))


def _signed(number: float) -> str:
    return f"{number:+z.3f}".replace("-", "−")


def _span(score: Score) -> str:
    return f"{_signed(score.low)} to {_signed(score.high)}"


def _p(p_value: float) -> str:
    return f"{p_value:.4f}" if p_value < 0.1 else f"{p_value:.2f}"
