import json
import re
import shlex
import sys
import tomllib
from pathlib import Path

import pytest
from PIL import Image

import lesionlab
from lesionlab.images.sources import find_images

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)[1]


def assert_the_app_example_gives(answers):
    app = {}
    exec(example("app.md", "python"), app)
    for answer in answers:
        own = app["classify"](answer.image)
        assert (own["status"], own["refer"], own["candidates"]) == (answer.status, answer.refer, answer.candidates)
        assert own["probabilities"] == pytest.approx(answer.probabilities, abs=1e-5)


def test_the_app_example_gives_the_answers_of_a_runs_model(tiny_model, new_lesions, monkeypatch):
    monkeypatch.chdir(tiny_model.parent)
    answers = lesionlab.predict([new_lesions / "images", ROOT / "docs/report.png"], tiny_model)
    assert {answer.status for answer in answers} == {"ok", "unfamiliar"}
    assert_the_app_example_gives(answers)


def test_the_app_example_gives_the_answers_of_the_built_in_model(real_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(shlex.split(example("app.md", "sh"))[-1], {})
    for source in find_images(real_data / "isic2018_validation")[::10]:
        Path(Path(source.name).name).write_bytes(source.read())
    Image.open(Path(source.name).name).resize((4000, 3000)).save("large.jpg")
    answers = lesionlab.predict([".", ROOT / "docs/report.png"])
    assert {(answer.status, answer.refer) for answer in answers} == {("ok", True), ("ok", False), ("unfamiliar", None)}
    assert_the_app_example_gives(answers)


def test_the_tutorial_runs(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = re.findall(r"```sh\nlesionlab (.*)", (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8"))
    results = [command(*line.split()) for line in lines]
    assert [status for status, _, _ in results] == [0] * 5
    assert "These lesions are generated" in results[0][1]
    assert json.loads(Path("runs/demo/run/metrics.json").read_text())["balanced_accuracy"]["low"] > 0.5


def test_the_example_recipe_loads(tmp_path):
    (tmp_path / "mine.toml").write_text(example("recipes.md", "toml"))
    assert list(lesionlab.load_recipe(tmp_path / "mine.toml").search) == ["learning_rate", "layer_decay"]


def test_every_public_name_exists_and_each_function_is_in_the_manual():
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    functions = [name for name in lesionlab.__all__ if callable(getattr(lesionlab, name)) and name.islower()]
    assert [name for name in functions if f"`{name}(" not in page] == []
    explained = re.compile(r"Args:.*Example:", re.DOTALL)
    assert [name for name in functions if not explained.search(getattr(lesionlab, name).__doc__)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, section in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if section:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert section in [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings]


def test_every_file_names_the_same_python():
    version = (ROOT / ".python-version").read_text().strip()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    assert sys.version.startswith(f"{version}.")
    assert project["project"]["requires-python"].startswith(f">={version},")
    assert project["tool"]["mypy"]["python_version"] == version
    for file in ("Dockerfile", "README.md", "docs/install.md"):
        named = re.findall(r"(?:PYTHON=|--python |needs Python )([\d.]+\d)", (ROOT / file).read_text(encoding="utf-8"))
        assert set(named) == {version}, file
