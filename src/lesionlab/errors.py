"""The failures that lesionlab expects. Each message names the thing and the way out."""

from collections.abc import Iterable

from lesionlab.console import printable


class LesionlabError(Exception):
    """Bad data or a failed run: exit status 1."""

    exit_status = 1

    def __str__(self) -> str:
        return printable(super().__str__())


class UsageError(LesionlabError):
    """A wrong call: exit status 2."""

    exit_status = 2


class UnreadableImageError(LesionlabError):
    """A file that cannot be decoded, or is past a limit. The message gives the cause, without the file's name."""


class DivergedError(LesionlabError):
    """A network whose loss is no longer finite."""


class CollapsedError(LesionlabError):
    """A network that answers one class for every image."""

    scores: dict[str, float]


def one_value_each[T](pairs: Iterable[tuple[str, T]], option: str = "") -> dict[str, T]:
    """As `dict`, but a key may come again only with the same value. The error shows none: one may be a password."""
    values: dict[str, T] = {}
    for key, value in pairs:
        if values.setdefault(key, value) != value:
            raise UsageError(f"{option} {key} is given twice, with different values. Drop one of them.".lstrip())
    return values
