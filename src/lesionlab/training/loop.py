"""The one training loop."""

import re
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from lesionlab.console import progress, remark
from lesionlab.errors import CollapsedError, DivergedError, LesionlabError
from lesionlab.metrics.quick import quick_scores
from lesionlab.networks.classifier import build_network
from lesionlab.recipes.schema import Recipe
from lesionlab.training.augmentation import draw_changes
from lesionlab.training.checkpoint import History, Progress, restore, store
from lesionlab.training.feeding import Feed
from lesionlab.training.hardware import find_hardware, training_settings
from lesionlab.training.learner import Learner
from lesionlab.training.loss import Examples, loss_terms
from lesionlab.training.optimizers import learning_rate
from lesionlab.training.sampling import draw_epoch, share_out

_OUT_OF_MEMORY = re.compile("out of memory|allocate memory")
_RECORDED = ("log_loss", "balanced_accuracy", "accuracy", "auc")


@training_settings()
def train_network(
    recipe: Recipe,
    train: Examples,
    validation: Examples | None = None,
    checkpoint: Path | None = None,
    after_epoch: Callable[[History], None] = lambda history: None,
) -> tuple[Learner, History]:
    """Train, going on from `checkpoint` if it exists. The learner's `averaged` network holds the weights to keep."""
    hardware = find_hardware(recipe.precision)
    resuming = checkpoint is not None and checkpoint.exists()
    expected = train.draws(recipe)
    network = build_network(recipe, train.spans.shape[1], load_weights=not resuming)
    learner = Learner(network, recipe, hardware, loss_terms(train, expected, recipe))
    state = restore(learner, checkpoint) if checkpoint and resuming else Progress()
    feed = Feed(train.pixels, hardware.device)

    for epoch in range(len(state.history), recipe.epochs):
        try:
            row = _train_epoch(learner, feed, train.cells, expected, epoch)
        except RuntimeError as error:
            if not _OUT_OF_MEMORY.search(str(error)):  # only CUDA has a class for it
                raise
            raise LesionlabError(
                f"Out of memory on {hardware}. Pass --set batch_size={max(2, recipe.batch_size // 2)}, "
                "or a smaller size."
            ) from error
        if validation or epoch + 1 == recipe.epochs:
            learner.settle(train.pixels, expected)
        if validation:
            scores = quick_scores(validation.labels, _finite(learner.logits(validation.pixels), recipe, epoch))
            row |= {f"validation_{name}": scores[name] for name in _RECORDED}
        state.history.append(row)
        if recipe.keep == "best" and validation and _rank(row) == max(map(_rank, state.history)):
            state.kept = {name: tensor.clone() for name, tensor in learner.averaged.state_dict().items()}
        if hardware.rank == 0:
            if checkpoint:
                store(learner, state, checkpoint)
            remark(_summary(row, recipe))
            after_epoch(state.history)
    if state.kept:
        learner.averaged.load_state_dict(state.kept)
    if recipe.keep == "best" and validation:
        remark(f"Keeping epoch {max(state.history, key=_rank)['epoch']}, the best on validation.")
    return learner, state.history


def refuse_collapse(logits: np.ndarray, recipe: Recipe) -> None:
    """Fail if the network gives one class for every image, though the images are of several."""
    if len(np.unique(logits.argmax(axis=1))) == 1:
        raise CollapsedError(
            f"The model answers one class for every image. The likely cause is a learning_rate that is too high "
            f"({recipe.learning_rate:g}), too few epochs ({recipe.epochs}), or labels that do not fit the images."
        )


def _train_epoch(learner: Learner, feed: Feed, cells: np.ndarray, expected: np.ndarray, epoch: int) -> dict[str, float]:
    recipe, hardware = learner.recipe, learner.hardware
    # Every process makes the same draw, and takes its own share of each batch.
    generator = np.random.default_rng([recipe.seed, epoch])
    order = draw_epoch(expected, generator)
    mine = share_out(len(order), recipe.batch_size, hardware.rank, hardware.processes)
    changes = torch.from_numpy(draw_changes(len(order), recipe, generator)[mine]).to(hardware.device)
    truths = torch.from_numpy(cells[order[mine]]).to(hardware.device)
    torch.manual_seed(int(np.random.SeedSequence([recipe.seed, epoch, hardware.rank]).generate_state(1)[0]))
    steps, size = len(mine), mine.shape[1] * hardware.processes
    window = max(1.0, recipe.average * recipe.epochs * steps)

    learner.begin(epoch)
    total, started = torch.zeros((), device=hardware.device), time.perf_counter()
    # The bar shows a copy of the loss that arrives when it arrives, so that a GPU is never waited for.
    lagging = hardware.device.type == "cuda"
    shown = torch.zeros((), pin_memory=lagging)
    with progress(f"Epoch {epoch + 1} of {recipe.epochs}", steps) as advance:
        for batch, images in enumerate(feed.batches(order[mine])):
            step = epoch * steps + batch
            rate = learning_rate(recipe, step, steps)
            # Early on the window is shorter, so that the starting weights soon leave the average.
            total += learner.step(images, changes[batch], truths[batch], rate, max(1 / window, 9 / (9 + step)))
            loss = _finite(shown.copy_(total / (batch + 1), non_blocking=lagging).item(), recipe, epoch)
            advance(note=f"loss {loss:.3f}, {(batch + 1) * size / (time.perf_counter() - started):,.0f} images/s")
    mean = float(_finite(total.item() / steps, recipe, epoch))
    seconds = time.perf_counter() - started
    speed = steps * size / seconds
    return {"epoch": epoch + 1, "loss": mean, "learning_rate": rate, "images_per_second": speed, "seconds": seconds}


def _finite(values: np.ndarray | float, recipe: Recipe, epoch: int) -> np.ndarray:
    if not np.isfinite(values).all():
        raise DivergedError(
            f"The loss stopped being a finite number in epoch {epoch + 1}. The likely cause is a learning_rate "
            f"({recipe.learning_rate:g}) that is too high: try --set learning_rate={recipe.learning_rate / 10:g}."
        )
    return np.asarray(values)


def _rank(row: dict[str, float]) -> tuple[float, float]:
    """AUC is the steadiest validation score that later calibration barely moves. On a few images it often ties."""
    return row["validation_auc"], -row["validation_log_loss"]


def _summary(row: dict[str, float], recipe: Recipe) -> str:
    text = f"Epoch {row['epoch']} of {recipe.epochs}: loss {row['loss']:.3f}, {row['images_per_second']:,.0f} images/s"
    if "validation_auc" in row:
        text += (
            f"; validation balanced accuracy {row['validation_balanced_accuracy']:.3f}, AUC {row['validation_auc']:.3f}"
        )
    return text
