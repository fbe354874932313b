"""The paragraph that can be quoted. Each sentence is there only if the model's card bears it out."""

from collections.abc import Iterator

from lesionlab import __version__
from lesionlab.metrics.curves import BINS
from lesionlab.model.card import Card
from lesionlab.recipes.loading import PAPER_NETWORKS
from lesionlab.recipes.schema import Recipe
from lesionlab.reports.sides import split_sentences, trained_sources
from lesionlab.reports.wording import counted, listed, setting
from lesionlab.runs.result import PAPER_TEST, Result

_OPTIMIZERS = {"adamw": "AdamW", "adam": "Adam", "adagrad": "Adagrad", "sgd": "SGD"}
_LOSSES = {
    "adjusted": "cross-entropy with logits adjusted for the class mix",
    "weighted": "class-weighted cross-entropy",
    "plain": "cross-entropy",
}
_LIBRARIES = {"torch": "PyTorch", "timm": "timm", "onnxruntime": "ONNX Runtime"}
# The settings that have a sentence of their own below. Any other is named if it differs from its default.
_DESCRIBED = {
    *("name", "search", "network", "weights", "dropout", "drop_path", "freeze", "freeze_depthwise", "size"),
    *("start_scale", "crop", "bilateral", "segment", "per_class", "oversample", "sample_lesions", "loss", "rotation"),
    *("flips", "zoom", "epochs", "batch_size", "optimizer", "learning_rate", "weight_decay", "layer_decay", "schedule"),
    *("warmup", "rate_decay", "clip", "average", "keep", "views", "quantise", "calibrate", "sensitivity", "coverage"),
    *("seed", "split_seed"),
}


def methods(result: Result) -> str:
    card = result.card
    recipe = Recipe.model_construct(**card.recipe)  # unchecked: the card may be older than today's schema
    fitting = [_adapted(card, recipe)] if card.adapted else [*_training(card, recipe), *_sampling(card, recipe)]
    if not card.adapted and card.recipe.get("adjust_sources") and trained_sources(result) > 1:
        fitting.append("Each source's class mix was adjusted for on its own.")
    parts = [split_sentences(result), _relabelling(card), [_preparation(card, recipe)], fitting, _others(card)]
    return " ".join(sentence for part in (*parts, _answering(result, recipe), _scoring(result)) for sentence in part)


def _share(share: float) -> str:
    return f"{share * 100:.3g}%"


def _relabelling(card: Card) -> Iterator[str]:
    if card.relabel:
        changes = (
            f"{old} was {'dropped' if new is None else f'counted as {new}'}" for old, new in card.relabel.items()
        )
        yield f"In the model's data, {listed(changes)}."


def _preparation(card: Card, recipe: Recipe) -> str:
    size = card.preparation.size
    steps = [f"resized whole to {size} × {size} pixels"]
    if card.preparation.bilateral:
        steps.append("smoothed with a bilateral filter")
    if card.preparation.segment:
        steps.append("segmented at their mean brightness")
    middle = f"; predictions used the middle {recipe.size} × {recipe.size}" if recipe.size < size else ""
    return f"Images were {listed(steps)}{middle}."


def _adapted(card: Card, recipe: Recipe) -> str:
    return (
        f"A class-balanced logistic regression for {len(card.classes)} classes was fitted to the unchanged features of "
        f"an existing model ({recipe.network}), with the penalty that did best on validation images. Images that the "
        "existing model had seen were used for training only. Calibration and thresholds also drew on the other "
        "training images, each scored by a regression fitted without its group (five folds)."
    )


def _training(card: Card, recipe: Recipe) -> Iterator[str]:
    if recipe.network in PAPER_NETWORKS or recipe.weights == "none":
        start = "random weights"
    else:
        start = "its published pretrained weights" if recipe.weights == "pretrained" else "locally stored weights"
    schedule = {
        "cosine": "cosine decay",
        "constant": "no decay",
        "inverse_time": f"inverse-time decay of {recipe.rate_decay:g} an epoch",
    }
    details = {
        f"learning rate {recipe.learning_rate:.3g}": True,
        f"{_share(recipe.warmup)} warm-up": recipe.warmup,
        schedule[recipe.schedule]: True,
        f"layer-wise rate decay {recipe.layer_decay:.3g}": recipe.layer_decay < 1,
        f"weight decay {recipe.weight_decay:.3g}": recipe.weight_decay,
        f"gradients clipped at {recipe.clip:g}": recipe.clip,
        f"dropout {recipe.dropout:.3g}": recipe.dropout,
        f"stochastic depth {recipe.drop_path:.3g}": recipe.drop_path and recipe.network not in PAPER_NETWORKS,
        f"the first {_share(recipe.freeze)} of its blocks frozen": recipe.freeze,
        "any depthwise convolutions frozen": recipe.freeze_depthwise,
        f"images growing from about {_share(recipe.start_scale)} of their final side": recipe.start_scale < 1,
        f"batches of {recipe.batch_size}": True,
        f"seed {recipe.seed}": True,
    }
    yield (
        f"The network {recipe.network} was trained from {start} to tell "
        f"{len(card.classes)} classes apart, for {counted(recipe.epochs, 'epoch')}, on {_LOSSES[recipe.loss]} with "
        f"{_OPTIMIZERS[recipe.optimizer]} ({', '.join(text for text, used in details.items() if used)})."
    )
    kept = "the epoch with the highest validation AUC" if recipe.keep == "best" else "the last epoch"
    yield f"{'A moving average of the weights was' if recipe.average else 'The weights were'} kept from {kept}."


def _sampling(card: Card, recipe: Recipe) -> Iterator[str]:
    if recipe.per_class:
        when = "before the paper's split" if PAPER_TEST in card.images else "in each epoch"
        yield f"Each class was resampled to {counted(recipe.per_class, 'image')} {when}."
    elif recipe.oversample:
        yield f"Rare classes were oversampled (strength {recipe.oversample:.3g}, where 1 makes classes equal)."
    if recipe.sample_lesions:
        yield "Within a class, lesions were drawn equally often, however many photographs they had."
    augmentations = {
        f"rotation (±{recipe.rotation:g}°)": recipe.rotation,
        "flips": recipe.flips,
        f"zoom (a view of {recipe.zoom[0]:g}–{recipe.zoom[1]:g} of the side)": recipe.zoom[0] < recipe.zoom[1],
        "stretching": recipe.stretch,
        "shifts": recipe.shift,
        "colour changes": recipe.colour or recipe.tint,
        "noise": recipe.noise,
        "dark borders": recipe.border,
    }
    if used := [text for text, strength in augmentations.items() if strength]:
        yield f"Training images were augmented with random {listed(used)}."


def _others(card: Card) -> Iterator[str]:
    defaults = Recipe().model_dump(mode="json")
    changed = {key: value for key, value in card.recipe.items() if key not in _DESCRIBED and value != defaults.get(key)}
    if changed:
        named = listed(f"{key} = {setting(value)}" for key, value in changed.items())
        yield f"Other settings that differed from their defaults: {named}."


def _answering(result: Result, recipe: Recipe) -> Iterator[str]:
    card, thresholds = result.card, result.card.thresholds
    if card.quantised:
        yield "The network was quantised to 8 bits before it was scored."
    if recipe.views > 1:
        yield f"Predictions averaged {recipe.views} flipped or turned views."
    if card.calibrated:
        yield "A temperature and a class prior were fitted on validation images, for equally likely classes."
    else:
        yield "Probabilities were not calibrated."
    if not result.has_thresholds:
        return
    aims = [f"class-wise conformal candidate sets for {_share(thresholds.coverage)} coverage"]
    if thresholds.refer is not None:
        aims.insert(0, f"a referral threshold for {_share(thresholds.sensitivity)} sensitivity to malignancy")
    each = ", overall and in each source that had enough of them" if trained_sources(result) > 1 else ""
    yield f"Validation images set {listed(aims)}{each}."
    where = "In the first fold, validation" if result.folds else "Validation"
    if thresholds.refer_scarce:
        yield f"{where} held too few malignant lesions for that threshold, so every image was referred."
    if thresholds.scarce:
        scarce = listed(result.name(code).lower() for code in thresholds.scarce)
        yield f"{where} held too few lesions to set a cut-off for {scarce}, which every candidate set included."


def _scoring(result: Result) -> Iterator[str]:
    scores, versions = result.scores, result.card.versions
    results = {"balanced accuracy": scores.balanced_accuracy, "macro one-against-the-rest AUC": scores.auc}
    if scores.headline != "balanced_accuracy":
        results = {"the AUC of malignant against benign": scores.referral.auc}
    if result.has_thresholds:
        results["referral sensitivity"] = scores.referral.sensitivity
        results["referral specificity"] = scores.referral.specificity
    if found := [f"{name} was {score}" for name, score in results.items() if score]:
        yield f"On the {'unseen lesions' if result.paper else 'test images'}, {listed(found)}."
    if unknown := result.has_thresholds and scores.of_unknown_malignancy:
        yield f"The referral scores leave out {counted(unknown, 'image')} of unknown malignancy."
    yield "Intervals are 95% and treat groups, not images, as independent (a Bayesian bootstrap in closed form)."
    if scores.calibration_error and result.has_thresholds:
        yield f"Calibration error, in {BINS} bins at the test images' class mix, was {scores.calibration_error}."
    libraries = [f"{name} {versions[key]}" for key, name in _LIBRARIES.items() if key in versions]
    yield f"The software was {listed([f'lesionlab {__version__}', *libraries])}."
