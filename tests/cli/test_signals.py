import os
import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals")

WHILE_IMPORTING = """
import signal, sys
awaited = sys.argv.pop(1)
class Interrupter:
    def find_spec(self, name, *more):
        if name == awaited:
            signal.raise_signal(signal.SIGINT)
sys.meta_path.insert(0, Interrupter())
from lesionlab.cli import main
main()
"""

WHILE_WRITING = """
import signal, sys
from PIL import Image
number, save = int(sys.argv.pop(1)), Image.Image.save
Image.Image.save = lambda *arguments, **options: (save(*arguments, **options), signal.raise_signal(number))
from lesionlab.cli import main
main()
"""


def run(program, *arguments):
    line = [sys.executable, "-c", program, *map(str, arguments)]
    # A shell starts background jobs with Ctrl+C ignored.
    return subprocess.run(line, capture_output=True, text=True, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL))


@pytest.mark.parametrize("module", ["typer", "lesionlab.errors", "numpy", "onnxruntime"])
def test_ctrl_c_during_imports_gives_no_traceback(module):
    done = run(WHILE_IMPORTING, module, "predict", "a.jpg")
    assert (done.returncode, done.stderr) == (130, "")


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_stopped_command_removes_the_file_that_it_was_writing(name, stored_run, tmp_path):
    number = int(getattr(signal, name))
    lesion = stored_run.parent / "lesion.png"
    done = run(WHILE_WRITING, number, "predict", lesion, "--model", stored_run, "--heatmaps", tmp_path)
    assert done.returncode == 128 + number
    assert "Traceback" not in done.stderr
    assert list(tmp_path.iterdir()) == []
