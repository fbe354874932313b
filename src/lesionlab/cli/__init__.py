"""The command line: arguments in, results out."""

import sys

from lesionlab.cli.commands import app
from lesionlab.console import remark
from lesionlab.errors import LesionlabError


def main() -> None:
    # A file name may hold characters that the terminal's encoding lacks.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="lesionlab")
    except LesionlabError as error:
        remark(f"Error: {error}")
        sys.exit(error.exit_status)
    except OSError as error:
        remark(f"Error: {error}")
        sys.exit(1)
