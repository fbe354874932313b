"""Whether intervals, cut-offs and the paired test keep their promises on simulated data.

The tests run a few draws. `python tests/promises.py DRAWS` prints the figures of docs/scores.md.
"""

import sys
from collections import defaultdict

import numpy as np
import pandas as pd
from simulated import CLASSES, MALIGNANCY, draw, outcomes_of, simulate, softmax

from lesionlab.calibration.thresholds import fit_thresholds
from lesionlab.metrics.measures import estimate
from lesionlab.metrics.paired import differences
from lesionlab.metrics.scores import score

SIZES = {"3": 3, "10": 10, "100": 100, "HAM10000": [33, 49, 110, 11, 92, 810, 15]}  # lesions in each class
WORLDS = {
    "weak and overconfident": {"skills": (1.2,), "sharpen": 3},
    "middling, by patient": {"skills": (2.0,), "patients": True},
    "strong, with identical views": {"skills": (3.2,), "correlation": 1.0},
}


def _values(random, lesions, sharpen=1, **world):
    """Every score of one test side, as {(kind, class): Score}."""
    truth, groups, (logits,) = draw(random, lesions, **world)
    scores = score(outcomes_of(np.array(CLASSES)[truth], softmax(logits * sharpen), groups), subgroups=False)
    parts = [("", "", scores), ("referral ", "", scores.referral)]
    parts += [("class ", code, each) for code, each in scores.per_class.items()]
    parts += [(f"at {each.prevalence:.0%}: ", "", each) for each in scores.referral.at_prevalence]
    return {(prefix + kind, code): each for prefix, code, part in parts for kind, each in part if hasattr(each, "low")}


def interval_coverage(lesions, world, draws):
    """For each kind of score: how often its interval held the value of a huge sample, and its mean width.

    `needed` is the width of the middle 95% of the values themselves.
    """
    random = np.random.default_rng(0)
    counts = np.broadcast_to(lesions, len(CLASSES))
    true = _values(random, counts * (70_000 // counts.sum()), **world)
    rows = [
        (*key, each.low <= true[key].value <= each.high, each.high - each.low, each.value)
        for _ in range(draws)
        for key, each in _values(random, lesions, **world).items()
    ]
    by_score = pd.DataFrame(rows, columns=["kind", "code", "held", "width", "value"]).groupby(["kind", "code"])
    needed = by_score["value"].quantile(0.975) - by_score["value"].quantile(0.025)
    return by_score[["held", "width"]].mean().assign(needed=needed).groupby("kind").mean().drop("unfamiliar")


def cut_off_results(lesions, draws):
    """The mean over validation sides of what their cut-offs do on new lesions."""
    random = np.random.default_rng(0)
    truth, _, (logits,) = draw(random, 1500)
    new, malignant = softmax(logits), np.array(list(MALIGNANCY.values()))
    results = []
    for _ in range(draws):
        labels, groups, (logits,) = draw(random, lesions)
        fitted = fit_thresholds(softmax(logits), labels, groups, CLASSES, MALIGNANCY, 0.95, 0.9)
        sets = (new >= list(fitted.candidates.values())) | (new == new.max(axis=1, keepdims=True))
        refer = new[:, malignant].sum(axis=1) >= fitted.refer
        covered = [sets[truth == index, index].mean() for index in range(len(CLASSES))]
        results.append(
            [refer[malignant[truth]].mean(), (~refer[~malignant[truth]]).mean(), sets.sum(1).mean(), *covered]
        )
    sensitivity, specificity, size, *covered = np.mean(results, axis=0)
    return {"sensitivity": sensitivity, "specificity": specificity, "coverage": min(covered), "candidates": size}


def source_results(lesions, fading, draws, by_source=True):
    """The mean over validation sides of what their cut-offs do in a large source and in a second one.

    The first has 200 lesions in each class, and the second `lesions`, whose own class's logit is lower by `fading`.
    """
    random, malignant = np.random.default_rng(0), np.array(list(MALIGNANCY.values()))

    def source(name, count, lower):
        truth, groups, (logits,) = draw(random, count)
        probabilities = softmax(logits - lower * np.eye(len(CLASSES))[truth])
        return probabilities, truth, 2 * groups + (name == "second"), np.full(len(truth), name)

    new = {name: source(name, 1500, lower) for name, lower in (("first", 0), ("second", fading))}
    results = defaultdict(list)
    for _ in range(draws):
        *rows, sources = map(
            np.concatenate, zip(source("first", 200, 0), source("second", lesions, fading), strict=True)
        )
        fitted = fit_thresholds(*rows, CLASSES, MALIGNANCY, 0.95, 0.9, sources if by_source else None)
        for name, (probabilities, truth, *_) in new.items():
            refer = probabilities[:, malignant].sum(axis=1) >= fitted.refer
            sets = probabilities >= np.minimum(list(fitted.candidates.values()), probabilities.max(1, keepdims=True))
            results[f"{name} sensitivity"].append(refer[malignant[truth]].mean())
            results[f"{name} specificity"].append((~refer[~malignant[truth]]).mean())
            results[f"{name} coverage"].append(sets[np.arange(len(truth)), truth].mean())
    return {name: np.mean(each) for name, each in results.items()} | {
        "worst specificity": np.quantile(results["first specificity"], 0.05)
    }


def paired_results(lesions, skills, draws):
    """For each score: how often p was 0.05 or less, and how often the interval held the true difference."""
    random = np.random.default_rng(0)
    tested = ("balanced_accuracy", "macro_f1", "auc", "referral_sensitivity")
    counts = np.broadcast_to(lesions, len(CLASSES))
    first, second = simulate(random, counts * (70_000 // counts.sum()), skills, patients=True)
    true = [0 if skills[0] == skills[1] else estimate(key, first).value - estimate(key, second).value for key in tested]
    results = defaultdict(list)
    for _ in range(draws):
        first, second = simulate(random, lesions, skills, patients=True)
        found = differences([(estimate(key, first), estimate(key, second)) for key in tested])
        for key, value, (gap, p_value) in zip(tested, true, found, strict=True):
            results[key].append((p_value <= 0.05, gap.low <= value <= gap.high))
    return pd.DataFrame({name: np.mean(each, axis=0) for name, each in results.items()}, ["significant", "held"]).T


def _show(title, table):
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)


if __name__ == "__main__":
    count = int(sys.argv[1])
    for title, options in WORLDS.items():
        tables = {name: interval_coverage(size, options, count) for name, size in SIZES.items()}
        _show(f"Intervals: {title}", pd.concat(tables, axis=1))
    _show("Cut-offs", pd.DataFrame({name: cut_off_results(size, count) for name, size in SIZES.items()}))
    for fading in (0, 1.5):
        second = {f"{3 * size} malignant": source_results(size, fading, count) for size in (7, 14, 20, 34)}
        ignored = {"sources ignored": source_results(20, fading, count, by_source=False)}
        _show(f"Two sources, the second harder by {fading}", pd.DataFrame(second | ignored))
    for title, pair in {"Equal models": (2.0, 2.0), "Unequal models": (2.3, 2.0)}.items():
        _show(title, pd.concat({name: paired_results(size, pair, count) for name, size in SIZES.items()}, axis=1))
