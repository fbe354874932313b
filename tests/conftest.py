import os
from pathlib import Path

import pytest
from hypothesis import settings

import lesionlab
from lesionlab.datasets.generated import generate_lesions

TINY = {
    "name": "tiny",
    "network": "test_resnet",
    "weights": "none",
    "size": 48,
    "freeze": 0,
    "layer_decay": 1,
    "learning_rate": 0.005,
    "colour": 0.05,
    "tint": 0.02,
    "epochs": 10,
    "batch_size": 16,
}

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LESIONLAB_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder with ham10000/, isic2018_validation/ and tables/."""
    if "LESIONLAB_TEST_DATA" not in os.environ:
        pytest.skip("needs real data: set LESIONLAB_TEST_DATA")
    return Path(os.environ["LESIONLAB_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def lesions(tmp_path_factory):
    """A folder of generated lesions: labels.csv and images/."""
    folder = tmp_path_factory.mktemp("data") / "lesions"
    generate_lesions(folder, lesions_per_class=24)
    return folder


@pytest.fixture(scope="session")
def tiny_recipe():
    return lesionlab.load_recipe("quick", TINY)


@pytest.fixture(scope="session")
def tiny_run(lesions, tiny_recipe, tmp_path_factory, private_cache):
    return lesionlab.train(lesions, tiny_recipe, out=tmp_path_factory.mktemp("runs") / "tiny")


@pytest.fixture(scope="session")
def tiny_model(tiny_run):
    return tiny_run.folder / "model.onnx"
