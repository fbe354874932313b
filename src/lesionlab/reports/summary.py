"""The plain sentences that open a report."""

from collections.abc import Iterator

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
    scores, thresholds = result.scores, result.card.thresholds
    if result.card.image_kind == "generated":
        yield "This model learnt from generated lesions, not photographs. Its scores say nothing about real skin."
    if scores.accuracy:
        yield from scores.unclassified(lambda code: result.name(code).lower())
    scarcity = []
    if result.has_thresholds and thresholds.refer_scarce:
        scarcity.append("Too few malignant lesions were at hand to set a threshold, so every image is referred.")
    if result.has_thresholds and thresholds.scarce:
        everything = len(thresholds.scarce) == len(result.card.classes)
        which = "every class" if everything else listed(map(result.name, thresholds.scarce)).lower()
        scarcity.append(f"For want of validation lesions, the short list always includes {which}.")
    folds_would_help = result.split is not None  # `evaluate` tests on every image already
    headline = scores.balanced_accuracy if scores.headline == "balanced_accuracy" else scores.referral.sensitivity
    if headline and headline.high - headline.low > _WIDE:
        scarcity.append("With so few test lesions, the intervals are wide.")
    if scarcity:
        if folds_would_help and not (result.folds or result.paper):
            scarcity.append("Running again with --folds 5 tests on every image, which narrows the intervals.")
        yield " ".join(["Data was scarce.", *scarcity])


def _with_interval(score: Score) -> str:
    return f"{percent(score.value, 0)} (95% interval {percent(score.low, 0)} to {percent(score.high, 0)})"


def _tested(result: Result) -> str:
    scores = result.scores
    images = (
        f"{counted(scores.images, 'image')} of {counted(scores.groups, 'lesion or patient', 'lesions or patients')}"
    )
    if scores.sources:
        return f"Each of {images} was tested once, by a model that had seen no image from its source."
    if result.folds:
        return f"Each of {images} was tested once, by the one of {len(result.folds)} models that had not seen it."
    if result.split is not None:
        return f"The model was tested on {images} that it had never seen."
    if scores.excluded:
        left_out = counted(scores.excluded, "image")
        return f"The model was tested on {images}, leaving out {left_out} of lesions or patients that it had seen."
    return f"The model was tested on {images}; none is a copy of an image that it learnt from."


def _diagnoses(result: Result) -> Iterator[str]:
    scores = result.scores
    found = {code: each.sensitivity.value for code, each in scores.per_class.items() if each.sensitivity}
    if not scores.balanced_accuracy:
        yield "No label of theirs is a single class of the model's, so its diagnoses cannot be scored."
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
    yield (
        f"That test does not show how new patients would fare: {percent(paper.copied_share, 0)} of its images "
        "have a copy, or another photograph of the same lesion, in training."
    )
    leaky, unseen = paper.protocol.balanced_accuracy, result.scores.balanced_accuracy
    if result.scores.accuracy and leaky and unseen:
        yield (
            f"On unseen lesions the accuracy is {percent(result.scores.accuracy.value, 0)}. The two tests may differ "
            f"in their mix of classes, so balanced accuracy compares them more fairly: {percent(leaky.value, 0)} on "
            f"the leaky one, and {percent(unseen.value, 0)} on unseen lesions."
        )
