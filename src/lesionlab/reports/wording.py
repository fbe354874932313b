"""Numbers and lists, as a page or a sentence gives them."""

from collections.abc import Iterable

import pandas as pd

ABSENT = "–"


def percent(share: float | None, digits: int = 1) -> str:
    """`0.8123` as `81.2%`. Rounding never turns "nearly all" into 100%, or "a few" into 0%."""
    if share is None or pd.isna(share):
        return ABSENT
    step, rounded = 10.0**-digits, round(share * 100, digits)
    if rounded == 0 and share > 0:
        return f"<{step:.{digits}f}%"
    if rounded == 100 and share < 1:
        return f">{100 - step:.{digits}f}%"
    return f"{rounded:.{digits}f}%"


def exactly(share: float) -> str:
    """An aim or a cut-off, which is not rounded as a score is: `0.975` as `97.5%`, and `0.0004` as `0.04%`."""
    return f"{share * 100:.4g}%"


def decimal(number: float | None, digits: int = 3) -> str:
    return ABSENT if pd.isna(number) else f"{number:z.{digits}f}"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """`1 image`, `2,048 images`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Iterable[str]) -> str:
    """`a, b and c`."""
    *rest, last = list(items) or [""]
    return f"{', '.join(rest)} and {last}" if rest else last


def setting(value: object) -> str:
    """A recipe's value, as its file would give it, with floats cut to four digits."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(setting, value))}]"
    if isinstance(value, float):
        return ABSENT if pd.isna(value) else f"{value:.0f}" if value.is_integer() else f"{value:.4g}"
    return str(value).lower() if isinstance(value, bool) else ABSENT if value is None else str(value)
