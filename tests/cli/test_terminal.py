import json
import os
import re
import shutil
import subprocess
import sys

import pytest

import lesionlab

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows has neither such locales nor such file names")

ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
HOSTILE = "a\x1b]0;b\x07\x9b2J\x08\u202e"
RAW = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202e]|\r(?!\n)")


def in_ascii(*arguments):
    line = [sys.executable, "-m", "lesionlab", *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, env=os.environ | ASCII)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode("ascii"), done.stderr.decode("ascii")


def test_help_is_readable_in_a_strict_ascii_locale():
    assert "PATH..." in in_ascii("predict", "--help")[0]


def test_names_keep_their_letters_in_a_strict_ascii_locale(stored_run, tmp_path):
    (folder := tmp_path / "größe–痣").mkdir()
    image = shutil.copy(stored_run.parent / "lesion.png", folder / "nævus–😀.png")
    model = shutil.copy(stored_run / "model.onnx", tmp_path / "modèle.onnx")
    out, _ = in_ascii("predict", folder, image, "--model", model, "--json", "--heatmaps", tmp_path / "maps")
    assert [json.loads(line)["image"] for line in out.splitlines()] == [str(image)] * 2
    assert [path.name for path in (tmp_path / "maps").iterdir()] == ["nævus–😀.heatmap.png"]


@pytest.fixture
def hostile(new_lesions, tmp_path):
    """Control characters in the names of folders and files, in a heading, and in cells."""
    folder = tmp_path / HOSTILE
    folder.mkdir()
    rows = [f'image,diagnosis,site,"{HOSTILE} id"']
    for number, image in enumerate(sorted((new_lesions / "images").iterdir())[::6]):
        shutil.copy(image, folder / f"{HOSTILE}{number}.jpg")
        rows.append(f'"{HOSTILE}{number}.jpg","{("mel", "nv", HOSTILE)[number % 3]}","{HOSTILE}",{number // 2}')
    (folder / "labels.csv").write_text("\n".join([*rows, f'"{HOSTILE}.jpg",nv,,']), newline="")
    (folder / f"{HOSTILE}broken.jpg").write_text("no image")
    (folder / f"{HOSTILE}.txt").write_text("notes")
    return folder


@pytest.mark.parametrize(
    "line",
    [
        "predict {data} --model {model}",
        "predict {data} --model {model} --format csv",
        "predict {data} --model {data}",
        "audit {data}",
        "evaluate {data} --model {model}",
        "evaluate {data} --model {model} --skip-bad",
        "audit {data} --label-column {data}",
        "cache {data}",
    ],
)
def test_no_control_character_reaches_either_stream(command, hostile, stored_run, line):
    _, out, err = command(*(word.format(data=hostile, model=stored_run) for word in line.split()))
    assert "\\x1b" in out + err
    assert RAW.findall(out + err) == []


def test_printed_results_spell_out_control_characters_but_their_values_stay(hostile, stored_run, capsys):
    answers = lesionlab.predict(hostile, stored_run)
    assert HOSTILE in answers[0].image
    print(answers, answers[0], lesionlab.audit(hostile), sep="\n")
    assert RAW.findall("".join(capsys.readouterr())) == []
