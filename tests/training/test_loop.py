import numpy as np
import pytest
import torch

from lesionlab import LesionlabError, load_recipe
from lesionlab.errors import CollapsedError, DivergedError
from lesionlab.metrics.quick import quick_scores
from lesionlab.training import hardware
from lesionlab.training import learner as learning
from lesionlab.training.learner import Learner
from lesionlab.training.loop import refuse_collapse, train_network

SMALL_DCNN = {"size": 24, "per_class": 16, "epochs": 3}


def same(first, second):
    pairs = zip(first.averaged.state_dict().values(), second.averaged.state_dict().values(), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


def test_the_seed_decides_the_model(sides_for):
    recipes = [load_recipe("dcnn", SMALL_DCNN | {"epochs": 1, "seed": seed}) for seed in (1, 1, 2)]
    first, again, other = (train_network(recipe, *sides_for(recipe))[0] for recipe in recipes)
    assert same(first, again)
    assert not same(first, other)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"optimizer": "adagrad", "average": 0, "keep": "last"},
        {"optimizer": "sgd", "keep": "last"},
        {"network": "test_convnext", "size": 32, "optimizer": "adamw", "drop_path": 0.2, "freeze": 0.3, "keep": "last"},
    ],
)
def test_a_resumed_run_ends_with_the_unbroken_runs_model(settings, sides_for, tmp_path):
    recipe = load_recipe("dcnn", SMALL_DCNN | settings)
    unbroken, history = train_network(recipe, *sides_for(recipe))

    def stop(history):
        raise KeyboardInterrupt

    for _ in range(recipe.epochs):
        with pytest.raises(KeyboardInterrupt):
            train_network(recipe, *sides_for(recipe), tmp_path / "checkpoint", stop)
    resumed, resumed_history = train_network(recipe, *sides_for(recipe), tmp_path / "checkpoint", stop)
    assert same(resumed, unbroken)
    assert [row["loss"] for row in resumed_history] == [row["loss"] for row in history]


@pytest.mark.parametrize(("average", "validated"), [(0, False), (0.1, True)])
def test_a_short_run_answers_with_what_it_learnt(average, validated, sides_for):
    recipe = load_recipe("dcnn", SMALL_DCNN | {"per_class": 60, "average": average, "keep": "last"})
    train, validation = sides_for(recipe)
    learner, _ = train_network(recipe, train, validation if validated else None)
    assert quick_scores(train.labels, learner.logits(train.pixels))["balanced_accuracy"] > 0.7


def test_the_best_epoch_is_kept(sides_for):
    recipe = load_recipe("dcnn", SMALL_DCNN | {"learning_rate": 0.02, "epochs": 5, "average": 0})
    train, validation = sides_for(recipe)
    learner, history = train_network(recipe, train, validation)
    kept = quick_scores(validation.labels, learner.logits(validation.pixels))["auc"]
    assert kept == max(row["validation_auc"] for row in history)


def test_a_loss_that_is_not_finite_names_the_learning_rate(sides_for):
    recipe = load_recipe("dcnn", SMALL_DCNN | {"optimizer": "sgd", "learning_rate": 1e30})
    with pytest.raises(DivergedError, match="--set learning_rate=1e"):
        train_network(recipe, *sides_for(recipe))


def test_answering_one_class_is_a_failure():
    with pytest.raises(CollapsedError, match="one class for every image"):
        refuse_collapse(np.array([[2, 1], [3, 0]]), load_recipe("dcnn"))


def test_running_out_of_memory_names_the_batch_size(sides_for, monkeypatch):
    def step(*_):
        torch.empty(2**55)

    monkeypatch.setattr(Learner, "step", step)
    recipe = load_recipe("dcnn", SMALL_DCNN)
    with pytest.raises(LesionlabError, match="--set batch_size=8"):
        train_network(recipe, *sides_for(recipe))


def test_a_damaged_checkpoint_is_named(sides_for, tmp_path):
    (tmp_path / "checkpoint").write_bytes(b"half a file")
    recipe = load_recipe("dcnn", SMALL_DCNN)
    with pytest.raises(LesionlabError, match="checkpoint is damaged"):
        train_network(recipe, *sides_for(recipe), tmp_path / "checkpoint")


def test_the_step_that_a_cuda_graph_replays_learns_what_the_plain_step_learns(sides_for, tiny_recipe, monkeypatch):
    recipe = load_recipe(tiny_recipe, {"epochs": 1, "precision": "fp32", "per_class": 8})
    plain, _ = train_network(recipe, *sides_for(recipe))
    start = Learner.__init__

    def with_tensors(self, *arguments):
        start(self, *arguments)
        self._replayed = self._learn

    monkeypatch.setattr(Learner, "__init__", with_tensors)
    replayed, _ = train_network(recipe, *sides_for(recipe))
    torch.testing.assert_close(replayed.averaged.state_dict(), plain.averaged.state_dict(), atol=1e-3, rtol=1e-3)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_training_on_a_gpu_is_one_graph_and_learns(sides_for, tiny_recipe, monkeypatch):
    monkeypatch.setattr(hardware, "_device", lambda: torch.device("cuda", 0))
    learner, history = train_network(tiny_recipe, *sides_for(tiny_recipe))
    assert learner._replayed._graph is not None
    assert history[-1]["validation_balanced_accuracy"] > 0.5


@pytest.mark.parametrize(("network", "sizes"), [("test_resnet", [96, 128]), ("test_vit", [128]), ("dcnn", [128])])
def test_images_grow_only_for_networks_that_take_any_size(network, sizes, sides_for, tiny_recipe, monkeypatch):
    seen, augment = set(), learning.augment
    monkeypatch.setattr(learning, "augment", lambda *given: seen.add((made := augment(*given)).shape[-1]) or made)
    settings = {"network": network, "size": 128, "start_scale": 0.5, "epochs": 2, "per_class": 1, "batch_size": 2}
    recipe = load_recipe(tiny_recipe, settings)
    train_network(recipe, sides_for(recipe)[0])
    assert sorted(seen) == sizes
