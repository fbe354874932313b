"""Which images an epoch draws, and each process's share of them."""

import numpy as np

from lesionlab.errors import UsageError
from lesionlab.recipes.schema import Recipe


def expected_draws(
    labels: np.ndarray, lesions: np.ndarray, recipe: Recipe, emphasis: np.ndarray | float = 1
) -> np.ndarray:
    """How often, on average, an epoch draws each image. `emphasis` says which are to be drawn more than others."""
    weights = emphasis * np.ones(len(labels))
    if recipe.sample_lesions:
        _, lesion_of, photographs = np.unique(lesions, return_inverse=True, return_counts=True)
        weights /= photographs[lesion_of]
    sizes = np.bincount(labels, weights)[labels]
    if recipe.per_class:
        return recipe.per_class * weights / sizes
    weights /= sizes**recipe.oversample
    return weights * len(labels) / weights.sum()


def draw_epoch(expected: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Shuffled positions. Systematic sampling draws each image its expected count, rounded up or down."""
    order = generator.permutation(len(expected))
    marks = np.arange(round(expected.sum())) + generator.uniform(0.001, 0.999)
    drawn = np.searchsorted(np.cumsum(expected[order]), marks).clip(max=len(order) - 1)
    return generator.permutation(order[drawn])


def share_out(count: int, batch_size: int, rank: int = 0, processes: int = 1) -> np.ndarray:
    """(steps, images) positions in an epoch's draw: this process's share of each whole batch."""
    size = min(batch_size, count // processes * processes)
    if size % processes or size < 2 * processes:
        raise UsageError(
            f"{processes} processes cannot share batches of {size}. Pass --set batch_size={16 * processes}."
        )
    return np.arange(count // size * size).reshape(-1, size)[:, rank::processes]
