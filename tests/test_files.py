import os
import stat
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lesionlab import LesionlabError
from lesionlab.files import atomic, cache_folder, read_csv, scratch, sweep, write_csv


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(LesionlabError, match=r"a\.txt: No space left"), atomic(tmp_path / "a.txt") as partial:
        partial.write_text("ha")
        raise OSError(28, "No space left on device")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.txt", "old")]


WRITER = """
import sys, pathlib
from lesionlab.files import atomic
with atomic(pathlib.Path(sys.argv[1])) as partial:
    partial.write_text("half")
    partial.with_name(".tmp-of-a-library").write_text("half")
    print(flush=True)
    input()
"""


def test_what_a_killed_writer_left_goes_with_the_next_write_but_a_live_writers_stays(tmp_path):
    for name in (".lesionlab-notes", ".tmp123456"):
        (tmp_path / name).write_text("mine")
    line = [sys.executable, "-c", WRITER, tmp_path / "a.bin"]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        sweep(tmp_path)
        assert [path.read_text() for path in tmp_path.glob("*/*")] == ["half", "half"]
        writer.kill()
    write_csv(tmp_path / "b.csv", ["a"], [])
    assert sorted(path.name for path in tmp_path.iterdir()) == [".lesionlab-notes", ".tmp123456", "b.csv"]


def test_a_scratch_folder_survives_its_own_process_sweeping_and_goes_on_an_interrupt(tmp_path):
    with pytest.raises(KeyboardInterrupt), scratch(tmp_path) as folder:
        sweep(tmp_path)
        (folder / "large").write_text("x")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []


def test_text_cannot_run_as_a_formula_but_numbers_stay_numbers(tmp_path):
    write_csv(tmp_path / "a.csv", ["name", "value"], [["=1+1", -2], ["@x", None]])
    assert (tmp_path / "a.csv").read_text().splitlines() == ["name,value", "'=1+1,-2", "'@x,"]


@given(st.text("=+-@'\"\t\r\n,;é a"))
def test_any_text_survives_a_table(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    write_csv(path, ["a", "b"], [[text, "end"]])
    assert read_csv(path) == [{"a": text, "b": "end"}]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions")
def test_only_its_owner_can_read_the_cache():
    assert stat.S_IMODE(cache_folder("pixels").stat().st_mode) == 0o700
