"""The paragraph that can be quoted. Each sentence is there only if the model's card bears it out."""

from collections.abc import Iterator

from lesionlab import __version__
from lesionlab.model.card import Card
from lesionlab.recipes.loading import PAPER_NETWORKS
from lesionlab.recipes.schema import Recipe
from lesionlab.reports.quoted_scores import score_sentences
from lesionlab.reports.sides import split_sentences, told_sources_apart
from lesionlab.reports.summary import scarce_cut_offs
from lesionlab.reports.wording import counted, listed, setting
from lesionlab.runs.result import PAPER_TEST, Result

_OPTIMIZERS = {"adamw": "AdamW", "adam": "Adam", "adagrad": "Adagrad", "sgd": "SGD"}
_LOSSES = {
    "adjusted": "cross-entropy with logits adjusted for the class mix",
    "weighted": "class-weighted cross-entropy",
    "plain": "cross-entropy",
}
_LIBRARIES = {"lesionlab": "lesionlab", "torch": "PyTorch", "timm": "timm", "onnxruntime": "ONNX Runtime"}
# The settings that have a sentence of their own below. Any other is named if it differs from its default.
_DESCRIBED = {
    *("name", "search", "network", "weights", "dropout", "drop_path", "freeze", "freeze_depthwise", "size"),
    *("start_scale", "crop", "bilateral", "segment", "per_class", "oversample", "sample_lesions", "loss", "rotation"),
    *("flips", "zoom", "epochs", "batch_size", "optimizer", "learning_rate", "weight_decay", "layer_decay", "schedule"),
    *("warmup", "rate_decay", "clip", "average", "keep", "views", "quantise", "calibrate", "sensitivity", "coverage"),
    *("seed", "split_seed"),
}
_OF_ADAPTING = ("validation_share", "test_share", "adjust_sources")


def methods(result: Result) -> str:
    return " ".join([*split_sentences(result), *_model(result), *score_sentences(result), _software(result)])


def _model(result: Result) -> Iterator[str]:
    card = result.card
    recipe = Recipe.model_construct(**card.recipe)  # unchecked: the card may be older than today's schema
    yield from _relabelling(card)
    yield _preparation(card, recipe)
    counts = sorted({len(each.classes) for each in result.cards})
    classes = f"{counts[0]}{f' to {counts[-1]}' * (len(counts) > 1)} classes"
    by_source = card.recipe.get("adjust_sources") and told_sources_apart(result.splits, "train")
    if card.adapted:
        yield _adapted(classes, recipe)
        if by_source:
            yield "Images were weighted so that each source had about the same class mix."
    else:
        yield from (*_training(classes, recipe), *_sampling(card, recipe))
        if by_source and recipe.loss == "adjusted":
            yield "Each source's class mix was adjusted for on its own."
    yield from (*_others(card), *_answering(result, recipe))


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


def _adapted(classes: str, recipe: Recipe) -> str:
    return (
        f"A class-balanced logistic regression for {classes} was fitted to the unchanged features of "
        f"an existing model ({recipe.network}), with the penalty that did best on validation images. Calibration and "
        "thresholds also drew on the training images that were new to that model, each scored by a regression fitted "
        "without its group (five folds)."
    )


def _training(classes: str, recipe: Recipe) -> Iterator[str]:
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
        f"up to the first {_share(recipe.freeze)} of its blocks frozen": recipe.freeze,
        "any depthwise convolutions frozen": recipe.freeze_depthwise,
        f"images growing from {recipe.epoch_size(0)} to {recipe.size} pixels": recipe.epoch_size(0) < recipe.size,
        f"batches of {recipe.batch_size}": True,
        f"seed {recipe.seed}": True,
    }
    yield (
        f"The network {recipe.network} was trained from {start} to tell "
        f"{classes} apart, for {counted(recipe.epochs, 'epoch')}, on {_LOSSES[recipe.loss]} with "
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
        yield "A lesion was not drawn more often for having more photographs."
    augmentations = {
        f"rotation (±{recipe.rotation:g}°)": recipe.rotation,
        "flips": recipe.flips,
        f"zoom (a view of {recipe.zoom[0]:g}–{recipe.zoom[1]:g} of the side)": recipe.zoom[0] < recipe.zoom[1],
        "stretching": recipe.stretch,
        "shifts": recipe.shift,
        "colour changes": recipe.colour or recipe.tint,
        "noise": recipe.noise,
        "dark borders": recipe.border,
        "gamma": recipe.gamma,
        "blur": recipe.blur,
        "vignetting": recipe.vignette,
        "JPEG compression": recipe.jpeg,
    }
    if used := [text for text, strength in augmentations.items() if strength]:
        yield f"Training images were augmented with random {listed(used)}."


def _others(card: Card) -> Iterator[str]:
    defaults = Recipe().model_dump(mode="json")
    changed = {key: value for key, value in card.recipe.items() if key not in _DESCRIBED and value != defaults.get(key)}
    if card.adapted:  # the rest of its recipe is the existing model's
        changed = {key: value for key, value in changed.items() if key in _OF_ADAPTING}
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
    each = ", overall and in each source that had enough of them" * told_sources_apart(result.splits, "validation")
    yield f"Validation images were used to set {listed(aims)}{each}."
    yield from scarce_cut_offs(result)


def _software(result: Result) -> str:
    """A card records what was installed, which is more than was used."""
    card = result.card
    unused = ("torch", "timm") if card.adapted else ("timm",) if card.recipe.get("network") in PAPER_NETWORKS else ()
    named = listed(
        f"{name} {card.versions[key]}" for key, name in _LIBRARIES.items() if key in card.versions and key not in unused
    )
    made = "adapted" if card.adapted else "made"
    return f"The model was {made} with {named}, and this report with lesionlab {__version__}."
