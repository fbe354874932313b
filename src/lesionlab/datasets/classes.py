"""A dataset's classes as the user wants them: merged, dropped, and marked as malignant.

An option that names a whole diagnosis ("nevus") means its class. Any other ("Blue nevus") means the rows so `written`.
"""

from collections.abc import Callable, Collection, Iterable, Mapping

import pandas as pd

from lesionlab.console import remark, some
from lesionlab.datasets.dataset import Dataset
from lesionlab.diagnoses import code_for, kind_of, malignancy_of, names_cancer, strict_code, tidy, whole_class, wording
from lesionlab.errors import UsageError, one_value_each
from lesionlab.tables.options import ReadOptions


def relabel(
    rows: pd.DataFrame, options: ReadOptions, *, check: bool = True
) -> tuple[pd.DataFrame, dict[str, str | None]]:
    """The rows after `--relabel`, and the option with its names as codes or, where they are none, tidied.

    All changes are made at once, so two classes can swap. A benign subtype that `--malignant` names becomes a class.
    With `check`, a name that no row has is refused.
    """
    meant = ((_meant(old), strict_code(new or "") or tidy(new or "") or None) for old, new in options.relabel.items())
    changes = one_value_each(meant, "--relabel")
    apart = {name: name for name in map(_meant, options.malignant or ()) if _is_benign_subtype(name)}
    every = apart | changes
    if check:
        pairs = rows.loc[rows["label"] != "", ["label", "written"]].drop_duplicates().to_numpy()
        used = {name for label, written in pairs for name in _naming(label, written, changes)}
        _refuse("--relabel", [old for old in options.relabel if _meant(old) not in used], set(pairs[:, 0]))
    if not every:
        return rows, changes
    labels = _each(rows, lambda label, written: next((every[name] for name in _naming(label, written, every)), label))
    return rows.assign(label=labels)[labels.notna()], changes


def as_trained(dataset: Dataset, classes: Collection[str], changes: Mapping[str, str | None]) -> pd.Series:
    """The labels as they would have been read for a model with these `classes`, whose data had these `changes`.

    The dataset's own `--relabel` comes first, and no row is dropped.
    """
    every = {name: name for name in classes} | {old: new for old, new in changes.items() if new and old not in classes}

    def read(label: str, written: str) -> str:
        if _naming(code_for(written), written, dataset.relabel):
            written = label
        return next((every[name] for name in _naming(label, written, every)), label)

    return _each(dataset.rows, read)


def malignancy(classes: Collection[str], options: ReadOptions, *, check: bool = True) -> dict[str, bool | None]:
    """Each class's malignancy. An unknown class has none until `--malignant` is given.

    Then it is named, or else benign, unless its words name a cancer. With `check`, a name that is no class is refused.
    """
    known = {code: malignancy_of(code) for code in sorted(classes)}
    if options.malignant is None:
        return known
    known |= {code: False for code in known if known[code] is None and not names_cancer(code)}
    named = {name: _classes_meant(name, known) for name in filter(str.strip, options.malignant)}
    if check:
        _refuse("--malignant", [name for name, codes in named.items() if not codes], classes)
    return known | {code: True for codes in named.values() for code in codes}


def say_how_read(rows: pd.DataFrame) -> None:
    """Say what each label was taken for, unless it is written as its class is."""
    for label, written in rows.drop_duplicates(["label", "written"]).groupby("label")["written"]:
        if others := [f'"{text}"' for text in sorted(written) if text.lower() != label]:
            kind = {True: "malignant", False: "benign", None: "no known diagnosis"}[malignancy_of(label)]
            remark(f"Taken for {label} ({kind}): {some(others, 50)}.")


def ask_for_malignancy(known: Mapping[str, bool | None]) -> None:
    """Say which classes have no malignancy, and how to give them one."""
    unknown = [code for code, malignant in known.items() if malignant is None]
    if plain := [code for code in unknown if not names_cancer(code)]:
        remark(f"Not known to be malignant or benign: {some(plain, 50)}. Name the malignant ones with --malignant.")
    if doubtful := list(filter(names_cancer, unknown)):
        remark(
            f"Not known to be malignant or benign, and never assumed benign, since they speak of a cancer: "
            f'{some(doubtful, 50)}. Settle each with --relabel "{doubtful[0]}=CLASS", where CLASS is a diagnosis, '
            "benign, malignant or drop."
        )


def _meant(name: str) -> str:
    return whole_class(name) or tidy(name)


def _is_benign_subtype(name: str) -> bool:
    return whole_class(name) is None and malignancy_of(code_for(name)) is False


def _naming(label: str, written: str, names: Collection[str]) -> list[str]:
    """Those of the names that mean a row, the most particular first."""
    alike = [
        name
        for name in sorted(names, key=lambda name: name != tidy(written))
        if name != label and code_for(name) == label and wording(name) == wording(written)
    ]
    return alike + [name for name in (label, kind_of(label)) if name and name in names]


def _classes_meant(name: str, classes: Collection[str]) -> list[str]:
    if tidy(name) in classes:
        return [tidy(name)]
    return [code for code in classes if code_for(name) in (code, kind_of(code)) and not _is_benign_subtype(name)]


def _each(rows: pd.DataFrame, read: Callable[[str, str], str | None]) -> pd.Series:
    """`read(label, written)` for each row, worked out once for each different pair."""
    pairs = list(zip(rows["label"].tolist(), rows["written"].tolist(), strict=True))
    labels = {pair: pair[0] and read(*pair) for pair in set(pairs)}
    return pd.Series([labels[pair] for pair in pairs], index=rows.index, dtype=rows["label"].dtype)


def _refuse(option: str, absent: Iterable[str], classes: Collection[str]) -> None:
    if not (names := sorted(absent)):
        return
    if parts := [name for name in names if code_for(name) in classes]:
        code = code_for(parts[0])
        raise UsageError(f'{option}: no label is written "{parts[0]}". For the whole of its class, write {code}.')
    raise UsageError(f"{option}: there is no class {some(names)}. The classes are {some(sorted(classes), 50)}.")
