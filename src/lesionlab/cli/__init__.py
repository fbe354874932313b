"""The command line: arguments in, results out."""

import sys

from lesionlab.cli.commands import app
from lesionlab.errors import LesionlabError


def main() -> None:
    # A file name may hold characters that the terminal's encoding lacks.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="lesionlab")
    except (LesionlabError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(getattr(error, "exit_status", 1))
