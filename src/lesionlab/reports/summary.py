"""The plain sentences that open a report."""

from collections import Counter
from collections.abc import Iterator

from lesionlab.metrics.held_out import is_broken
from lesionlab.metrics.intervals import Score
from lesionlab.metrics.scores import TOO_NARROW
from lesionlab.reports.wording import counted, listed, percent
from lesionlab.runs.result import Paper, Result

_WIDE = 0.2  # an interval wider than this says little


def opening(result: Result) -> list[str]:
    """Paragraphs for a reader who knows skin but not machine learning."""
    paragraphs = [[_tested(result), *_diagnoses(result)]]
    if result.paper:
        paragraphs.append([*_claim(result, result.paper)])
    paragraphs.append([*_decisions(result)])
    return [" ".join(sentences) for sentences in paragraphs if sentences]


def cautions(result: Result) -> Iterator[str]:
    """What the reader must know before trusting the scores."""
    scores = result.scores
    if result.card.image_kind == "generated":
        yield "This model learnt from generated lesions, not photographs. Its scores say nothing about real skin."
    if result.has_thresholds:
        yield from _missed_aims(result)
    if scores.accuracy or scores.overlapping:
        yield from scores.unclassified(lambda code: result.name(code).lower())
    scarcity = list(scarce_cut_offs(result)) if result.has_thresholds else []
    headline = scores.balanced_accuracy if scores.headline == "balanced_accuracy" else scores.referral.sensitivity
    if headline and headline.high - headline.low > _WIDE:
        scarcity.append("With so few test lesions, the intervals are wide.")
    if scarcity:
        if result.split and not (result.paper or result.split.brought):  # folds cannot go with those
            scarcity.append("Scores pooled over --folds 5 rest on more of the images, and have narrower intervals.")
        yield " ".join(["Data was scarce.", *scarcity])


def scarce_cut_offs(result: Result) -> Iterator[str]:
    """The cut-offs that too few lesions were left to set, and in how many of any folds."""
    fitted = [card.thresholds for card in result.cards]

    def where(count: int) -> str:
        return f" in {count} of the {len(fitted)} folds" * (count < len(fitted))

    if count := sum(each.refer_scarce for each in fitted):
        yield f"For want of malignant lesions to set a threshold on, every image was referred{where(count)}."
    folds = Counter(code for each in fitted for code in each.scarce)
    for count in sorted(set(folds.values()), reverse=True):
        codes = [code for code in folds if folds[code] == count]
        which = "every class" if set(codes) >= set(result.scores.classes) else listed(map(result.name, codes)).lower()
        yield f"For want of lesions to set a cut-off on, the short list always included {which}{where(count)}."


def _missed_aims(result: Result) -> Iterator[str]:
    scores, aims = result.scores, result.card.thresholds
    if (found := scores.referral.sensitivity) and found.value < aims.sensitivity:
        yield _missed("Referral sensitivity", found, aims.sensitivity)
    if (found := scores.coverage) and found.value < aims.coverage:
        yield _missed("The share of short lists that held the truth", found, aims.coverage)
    if short := [code for code, each in scores.per_class.items() if is_broken(each.coverage, aims.coverage)]:
        yield (
            f"For {listed(map(result.name, short)).lower()}, the short list held the truth less often than its aim of "
            f"{100 * aims.coverage:g}%, by more than the interval allows."
        )


def _missed(name: str, found: Score, aim: float) -> str:
    # Enough digits that nothing under the aim is rounded up to it.
    under = found.high if found.high < aim else found.value
    digits = next((digits for digits in range(1, 6) if round(100 * under, digits) < round(100 * aim, 6)), 6)
    verdict = (
        "The whole interval is under the aim, so the model does not keep its promise on such images."
        if is_broken(found, aim)
        else "The interval still reaches the aim, so chance may explain the shortfall."
    )
    return f"{name} was {_with_interval(found, digits)}, under its aim of {100 * aim:g}%. {verdict}"


def _with_interval(score: Score, digits: int = 0) -> str:
    value, low, high = (percent(number, digits) for _, number in score)
    return f"{value} (95% interval {low} to {high})"


def _tested(result: Result) -> str:
    scores, ids = result.scores, result.dataset.rows[["lesion", "patient"]]
    groups = f"of {counted(scores.groups, 'lesion or patient', 'lesions or patients')}"
    if (ids == "").all(axis=1).any():  # without ids, two groups may be one lesion
        groups = f"in {counted(scores.groups, 'group')}"
    images = f"{counted(scores.images, 'image')} {groups}"
    if scores.sources:
        made = "adapted" if result.card.adapted else "trained"
        return f"Each of {images} was tested once, by a model that was {made} with its source held out."
    if result.folds:
        return f"Each of {images} was tested once, by the one of {len(result.folds)} models that was not fitted on it."
    if result.split:
        return f"The model was tested on {images} that were kept out of its training."
    if scores.excluded:
        left_out = counted(scores.excluded, "image")
        return f"The model was tested on {images}, leaving out {left_out} of lesions or patients that it had seen."
    return f"The model was tested on {images}; none was recognised as one that it learnt from."


def _diagnoses(result: Result) -> Iterator[str]:
    scores = result.scores
    found = {code: each.sensitivity.value for code, each in scores.per_class.items() if each.sensitivity}
    if not scores.balanced_accuracy:
        whose = "that the folds' models share" if scores.overlapping else "of the model's"
        yield f"No label of theirs is a single class {whose}, so the diagnoses cannot be scored."
        return
    if scores.lacking:
        yield f"Its diagnoses are scored on the {scores.classified:,} whose label is a single one of its classes."
    if scores.headline != "balanced_accuracy":
        yield TOO_NARROW
        return
    yield (
        f"Counting the {len(found)} diagnoses equally, its first answer was right for "
        f"{_with_interval(scores.balanced_accuracy)} of the images; "
        f"guessing among them would give {percent(1 / len(found), 0)}."
    )
    worst, best = min(found, key=found.__getitem__), max(found, key=found.__getitem__)
    if found[worst] < found[best]:
        yield (
            f"It did best on {result.name(best).lower()} ({percent(found[best], 0)} recognised) "
            f"and worst on {result.name(worst).lower()} ({percent(found[worst], 0)})."
        )


def _decisions(result: Result) -> Iterator[str]:
    scores, referral = result.scores, result.scores.referral
    if not result.has_thresholds:
        return
    if referral.sensitivity:
        missed = round(referral.malignant * (1 - referral.sensitivity.value))
        yield (
            f"It advised referral for {_with_interval(referral.sensitivity)} of the malignant or precancerous images, "
            f"and missed {missed:,} of {referral.malignant:,}."
        )
    if referral.specificity:
        yield f"Of the benign images, it referred {percent(1 - referral.specificity.value, 0)}."
    if (referral.sensitivity or referral.specificity) and (unknown := scores.of_unknown_malignancy):
        yield f"That leaves out {counted(unknown, 'image')} of classes not known to be malignant or benign."
    if scores.coverage and scores.candidates and scores.headline == "balanced_accuracy":
        yield (
            f"Its short list of candidates, {scores.candidates.value:.1f} on average, "
            f"held the right diagnosis for {percent(scores.coverage.value, 0)} of the images."
        )
    if scores.unfamiliar and scores.unfamiliar.value:
        yield (
            f"It found {percent(scores.unfamiliar.value)} of the images unfamiliar: "
            "in use, those get no diagnosis, and the advice to have the lesion seen."
        )
        shares = {code: each.unfamiliar for code, each in scores.per_class.items() if each.unfamiliar}
        code = max(shares, key=lambda code: shares[code].low, default="")
        if code and shares[code].low > scores.unfamiliar.value:
            yield f"For {result.name(code).lower()}, that share was {percent(shares[code].value, 0)}."


def _claim(result: Result, paper: Paper) -> Iterator[str]:
    if paper.claimed is not None:
        yield f"After full training on HAM10000, {paper.claimant} claims an accuracy of {percent(paper.claimed, 0)}."
    if paper.protocol.accuracy:
        yield f"On the paper's own, leaky test, this model's accuracy is {percent(paper.protocol.accuracy.value, 0)}."
    if paper.copied_share:
        yield (
            f"That test does not show how new patients would fare: {percent(paper.copied_share, 0)} of its images "
            "have a copy, or another photograph of the same lesion or patient, in training."
        )
    else:
        yield "That test does not keep lesions apart, though here none of its images has a known match in training."
    leaky, unseen = paper.protocol.balanced_accuracy, result.scores.balanced_accuracy
    if result.scores.accuracy and leaky and unseen:
        yield (
            f"On unseen lesions the accuracy is {percent(result.scores.accuracy.value, 0)}. The two tests may differ "
            f"in their mix of classes, so balanced accuracy compares them more fairly: {percent(leaky.value, 0)} on "
            f"the leaky one, and {percent(unseen.value, 0)} on unseen lesions."
        )
