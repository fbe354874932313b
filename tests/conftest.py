import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

import lesionlab
from lesionlab.cli import main
from lesionlab.datasets.generated import generate_lesions
from lesionlab.splits.loading import load_dataset
from lesionlab.splits.split import split_dataset
from lesionlab.steps.fitting import examples
from lesionlab.tables.options import ReadOptions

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


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """In CI, a test may be skipped only for want of a GPU."""
    report = yield
    if report.skipped and os.environ.get("LESIONLAB_NO_SKIPS") and not item.get_closest_marker("gpu"):
        report.outcome, report.longrepr = "failed", f"Skipped, but LESIONLAB_NO_SKIPS is set: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LESIONLAB_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("LESIONLAB_DEVICE", "cpu")  # only there is training repeatable to the bit
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder with ham10000/, isic2018_validation/ and tables/."""
    if "LESIONLAB_TEST_DATA" not in os.environ:
        pytest.skip("needs real data: set LESIONLAB_TEST_DATA")
    return Path(os.environ["LESIONLAB_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def stored_run():
    """A run that the first release wrote. Its model needs no training, and it must never be written to."""
    return Path(__file__).parent / "stored" / "format-1" / "run"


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


@pytest.fixture(scope="session")
def new_lesions(tmp_path_factory):
    """Generated lesions that `tiny_model` has not seen."""
    folder = tmp_path_factory.mktemp("data") / "new"
    generate_lesions(folder, lesions_per_class=10, seed=1)
    return folder


@pytest.fixture(scope="session")
def paper_run(lesions, tmp_path_factory, private_cache):
    """The DCNN under its paper's protocol, small."""
    settings = {"size": 24, "per_class": 150, "epochs": 4, "segment": True}
    return lesionlab.reproduce("dcnn", lesions, settings, out=tmp_path_factory.mktemp("runs") / "paper")


@pytest.fixture(scope="module")
def browser():
    """One Chromium for a module's tests."""
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on PATH: apt-get install chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `lesionlab` in this process, and gives its exit status, output and remarks."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["lesionlab", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def sides_for(lesions):
    """For a recipe, the generated lesions' training and validation examples."""
    split = split_dataset(load_dataset(lesions, ReadOptions()), 0)
    return lambda recipe: [examples(split, recipe, side) for side in ("train", "validation")]
