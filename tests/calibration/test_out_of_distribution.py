import numpy as np
import pytest

from lesionlab.calibration.last_layer import fit_last_layer
from lesionlab.calibration.out_of_distribution import fit_ood_detector
from lesionlab.model.graph import Embedding, LastLayer, make_head, run_head


def embedding(count, seed, basis=0, sharpness=1.0):
    generator = np.random.default_rng(seed)
    features = generator.normal(size=(count, 6)) @ np.random.default_rng(basis).normal(size=(6, 64))
    features += 1 + 0.3 * generator.normal(size=features.shape)
    return Embedding(
        *[features.astype(np.float32)] * 2, (sharpness * generator.uniform(1, 2, count)).astype(np.float32)
    )


@pytest.mark.parametrize("count", [100, 1000])
def test_familiar_features_pass_and_others_do_not(count):
    head = make_head(LastLayer(np.zeros((64, 2)), np.zeros(2)), fit_ood_detector(embedding(count, 0), np.arange(count)))

    def refused(images):
        return (run_head(head, images)[1] > 1).mean()

    assert refused(embedding(2000, 1)) <= 0.025
    assert refused(embedding(500, 2, basis=1)) > 0.9
    assert refused(embedding(100, 3, sharpness=0.1)) == 1


@pytest.mark.parametrize("classes", [2, 4])
def test_a_new_last_layer_separates_classes_however_rare_and_however_scaled(classes):
    generator = np.random.default_rng(0)
    truth = generator.choice(classes, 900, p=[0.7, *[0.3 / (classes - 1)] * (classes - 1)])
    features = 50 + 20 * (5 * np.eye(16)[truth] + generator.normal(size=(900, 16)))
    layer, _ = fit_last_layer(features[:600], truth[:600], np.arange(600) < 450, np.arange(600))
    assert (layer.logits(features[600:]).argmax(axis=1) == truth[600:]).mean() > 0.97


def test_out_of_fold_logits_know_nothing_of_their_own_group():
    generator, groups = np.random.default_rng(0), np.repeat(np.arange(200), 2)
    features, truth = generator.normal(size=(200, 300))[groups], generator.integers(0, 2, 200)[groups]
    layer, logits = fit_last_layer(features, truth, groups < 160, groups)
    assert (layer.logits(features[:320]).argmax(axis=1) == truth[:320]).mean() > 0.85
    assert (logits.argmax(axis=1) == truth[:320]).mean() < 0.62
