import json
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lesionlab import LesionlabError
from lesionlab.console import printable, remark, some


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        ("", "", "Hello\n"),
        ("logging.basicConfig(format='host: %(message)s')", "", "host: Hello\n"),
        ("logging.basicConfig(filename=os.devnull)", "", "Hello\n"),
        ("logger.setLevel('WARNING')", "", ""),
        ("", "logger.setLevel('WARNING')", ""),
        ("", "logger.addHandler(logging.NullHandler())", ""),
    ],
)
def test_a_remark_is_shown_once_unless_the_host_says_otherwise(before, after, shown):
    program = ["import logging, os", "logger = logging.getLogger('lesionlab')", before]
    program += ["from lesionlab.console import remark", after, "remark('Hello')"]
    done = subprocess.run([sys.executable, "-c", "\n".join(program)], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("", shown)


@pytest.mark.parametrize(("level", "bar"), [("INFO", True), ("WARNING", False)])
def test_progress_bars_are_quieted_with_the_remarks(level, bar, monkeypatch, capsys, caplog):
    from lesionlab import console

    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(console, "_BAR_AFTER_SECONDS", -1)
    caplog.set_level(level, "lesionlab")
    assert list(console.track("ab", "Reading", 2)) == ["a", "b"]
    assert ("Reading" in capsys.readouterr().err) == bar


def test_remarks_and_errors_spell_out_escape_codes(capsys, caplog):
    remark(f"50% of\n{some(['a\x1b[2J', 'b\nc'])}")
    assert capsys.readouterr().err == "50% of\na\\x1b[2J, b\\x0ac\n"
    assert [record.name for record in caplog.records] == ["lesionlab"]
    assert str(LesionlabError("\x9b31m\u202egpj.exe")) == "\\u009b31m\\u202egpj.exe"


@given(st.text(st.characters(max_codepoint=0x2100)))
def test_printable_text_has_no_control_character_and_json_keeps_its_value(text):
    assert not any(unicodedata.category(character) == "Cc" for character in printable(text, keep=""))
    assert json.loads(printable(json.dumps(text, ensure_ascii=False))) == text
