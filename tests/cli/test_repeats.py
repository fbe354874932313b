import pytest
from typer.core import TyperOption
from typer.main import get_command

from lesionlab.cli.commands import app


def clashes():
    for name, command in get_command(app).commands.items():
        for option in command.params:
            if isinstance(option, TyperOption) and option.secondary_opts:
                yield [name, option.opts[0], option.secondary_opts[0]]
            elif isinstance(option, TyperOption) and not option.is_flag and not option.multiple:
                first, second, *_ = option.type_descriptor.choices or ("3", "4")
                yield [name, option.opts[0], first, f"{option.opts[0]}={second}"]


def test_every_option_of_every_command_is_refused_with_two_values(command):
    lines = list(clashes())
    assert len(lines) > 50
    for line in lines:
        status, out, err = command(*line)
        assert (status, out, line[1] in err, "given twice" in err) == (2, "", True, True), line


@pytest.mark.parametrize(
    ("option", "first", "second"),
    [
        ("--set", "epochs=1", "epochs=2"),
        ("--set", "Learning-Rate=0.1", "learning_rate =0.2"),
        ("--relabel", "MEL=nv", "melanoma=bcc"),
        ("--relabel", "df=drop", "df=nv"),
    ],
)
def test_one_key_cannot_have_two_values_however_it_is_spelt(command, option, first, second):
    status, _, err = command("train", "nowhere", option, first, option, second)
    assert (status, "given twice" in err) == (2, True)


@pytest.mark.parametrize(
    "line",
    [
        "--folds 3 --folds=03",
        "--folds source --folds Source",
        "--out a --out a/",
        "--skip-bad --skip-bad",
        "--set dropout=0.1 --set dropout=0.10 --set epochs=2",
        "--relabel df=drop --relabel DF= --relabel mel=nv",
        "--malignant a --malignant b",
    ],
)
def test_repeats_that_agree_are_taken(command, line):
    assert "nowhere does not exist" in command("train", "nowhere", *line.split())[2]


def test_a_repeated_token_is_not_shown(command):
    assert "secret" not in command("serve", "--token", "secret1", "--token", "secret2")[2]
