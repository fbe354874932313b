import numpy as np
import pytest
import torch

from lesionlab import Recipe, load_recipe
from lesionlab.training.loss import Examples, cross_entropy, loss_terms

LABELS = np.repeat([0, 1], [900, 100])


def terms(recipe, labels=LABELS, spans=None, sources=None):
    spans = np.eye(2, dtype=bool) if spans is None else np.array(spans, bool)
    train = Examples(
        None, labels, spans, np.arange(len(labels)), np.zeros_like(labels) if sources is None else sources, None
    )
    return [term[train.cells] for term in loss_terms(train, np.ones(len(labels)), recipe)]


def test_lcnet_weighs_a_class_by_the_total_over_twice_its_size():
    offsets, _, weights = terms(load_recipe("lcnet"))
    np.testing.assert_allclose(weights[[0, -1]], [1000 / 1800, 1000 / 200])
    assert not offsets.any()


def test_the_adjusted_loss_adds_the_log_of_the_drawn_mix():
    offsets, _, weights = terms(Recipe())
    np.testing.assert_allclose(np.exp(offsets), [[0.9, 0.1]] * 1000)
    assert set(weights) == {1}


def test_each_source_gets_its_own_mix_unless_that_is_turned_off():
    both = {"labels": np.r_[LABELS, 1 - LABELS], "sources": np.repeat([0, 1], 1000)}
    np.testing.assert_allclose(np.exp(terms(Recipe(), **both)[0][[0, -1]]), [[0.9, 0.1], [0.1, 0.9]], atol=0.003)
    np.testing.assert_allclose(np.exp(terms(Recipe(adjust_sources=False), **both)[0]), 0.5)


def test_a_label_that_spans_classes_trains_their_summed_probability():
    parts = terms(Recipe(loss="plain"), np.arange(4), [[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 1, 1]])
    logits = torch.tensor([[0.5, 0.3, 0.2]]).log()
    losses = [cross_entropy(logits, *(torch.tensor(part[[row]]) for part in parts)).item() for row in range(4)]
    assert losses == pytest.approx(-np.log([0.5, 0.3, 0.2, 0.5]))


@pytest.mark.parametrize(
    ("settings", "counts"),
    [
        ({}, [800, 200]),
        ({"balance_sources": 1}, [500, 500]),
        ({"balance_sources": 1, "clinical_weight": 0.25}, [800, 200]),
    ],
)
def test_sources_and_kinds_are_drawn_as_often_as_the_recipe_says(settings, counts):
    sources = (np.arange(1000) % 5 == 0).astype(int)
    train = Examples(None, LABELS, np.eye(2, dtype=bool), np.arange(1000), sources, sources == 1)
    np.testing.assert_allclose(np.bincount(sources, train.draws(Recipe(**settings))), counts)
