"""The command line: arguments in, results out."""

import sys

from lesionlab.cli.signals import Stopping


def main() -> None:
    with Stopping():  # first, since the imports take long enough to be interrupted
        from lesionlab.cli.commands import app
        from lesionlab.cli.terminal import filtered_streams
        from lesionlab.errors import LesionlabError

        with filtered_streams():
            try:
                app(prog_name="lesionlab")
            except (LesionlabError, OSError) as error:
                print(f"Error: {error}", file=sys.stderr)
                sys.exit(getattr(error, "exit_status", 1))
            except UnicodeEncodeError as error:
                print(f'Error: "{error.object:.200}" does not fit the locale. Set PYTHONUTF8=1.', file=sys.stderr)
                sys.exit(1)
