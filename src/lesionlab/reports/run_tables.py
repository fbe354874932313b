"""A report's tables of the run itself: what was asked for, the sides, and the layers.

These go into a page that is safe to send. A label is named only if it is a class or a known diagnosis.
"""

from collections.abc import Iterator

import pandas as pd

from lesionlab.datasets.public import SETS
from lesionlab.diagnoses import code_for, kind_of, malignancy_of, tidy
from lesionlab.model.screening import known_relabelling
from lesionlab.model.session import BUILT_IN
from lesionlab.reports.sides import HEADINGS
from lesionlab.reports.tables import Row, Table
from lesionlab.reports.wording import counted, listed
from lesionlab.runs.result import Result
from lesionlab.runs.seen import file_digest

_UNKNOWN = "Not stored by this run"
_DIGITS = 16


def run_tables(result: Result) -> Iterator[tuple[str, Table]]:
    """Each table, under the name of its file."""
    caption = "What was run. A model's digest is the start of its file's SHA-256."
    yield "run", Table(caption, ["Fact", "Value"], list(_facts(result)))
    if result.split:
        yield "sides", _sides(result, result.split.table)
    if result.layers:
        rows: list[Row] = [
            [layer["name"], layer["kind"], " × ".join(map(str, layer["shape"])), layer["parameters"]]
            for layer in result.layers
        ]
        rows.append(["All layers", "", "", sum(layer["parameters"] for layer in result.layers)])
        yield "layers", Table("The network's layers.", ["Layer", "Kind", "Output (channels first)", "Parameters"], rows)


def _facts(result: Result) -> Iterator[Row]:
    yield "Date", f"{result.date}" + ("" if result.recorded else " (of its metrics.json)")
    yield "Data", _data(result)
    yield "Model", _model(result)
    yield "--relabel", _relabelling(result) if result.recorded else _UNKNOWN
    yield "--malignant", _malignant(result) if result.recorded else _UNKNOWN
    labels = sorted(set(result.outcomes.rows["label"][result.outcomes.is_malignant]))
    yield "Malignant labels scored", ", ".join(labels) or "No label"


def _digest(result: Result, key: str) -> str:
    return f" (digest {result.digests[key][:_DIGITS]})" if key in result.digests else ""


def _data(result: Result) -> str:
    dataset = result.dataset
    size = f"{counted(len(dataset.rows), 'image')} in {counted(dataset.rows['group'].nunique(), 'group')}"
    said = [
        size + (f", from {len(dataset.given)} datasets" if len(dataset.given) > 1 else "") + _digest(result, "images")
    ]
    if names := list(dict.fromkeys(each["name"] for each in dataset.given if each["name"])):
        said.append(f"The data file names {listed(names)}")
    if dataset.public:
        said.append(f"Recognised as public: {listed(SETS[key].name for key in dataset.public)}")
    return ". ".join([*said, "gallery.html gives the paths"] if dataset.given else said) + "."


def _model(result: Result) -> str:
    if not result.knows_model:
        return f"A model that is no longer beside this run{_digest(result, 'given model')}."
    recipe, folds = result.card.recipe, len(result.folds)
    made = f"{recipe['network']}, by the {recipe['name']} recipe"
    own = f"{folds} models, one in each fold-N folder" if folds else f"This run's{_digest(result, 'model')}"
    if "given model" not in result.digests:
        return f"{own}: {made}."
    built_in = result.digests["given model"] == file_digest(BUILT_IN)
    given = f"{'the built-in' if built_in else 'an existing'} model{_digest(result, 'given model')}: {made}"
    if result.split or folds:
        return f"{own}, with a new last layer on {given}."
    return f"{given[0].upper()}{given[1:]}{', with a new last layer' * result.card.adapted}."


def _relabelling(result: Result) -> str:
    asked = {change for each in result.dataset.given for change in each.get("relabel", {}).items()}
    shown = known_relabelling(result.dataset.relabel, result.card.classes)
    return _with_others([f"{old}={new or 'drop'}" for old, new in shown.items()], len(asked) - len(shown), "Not used")


def _malignant(result: Result) -> str:
    given = [each["malignant"] for each in result.dataset.given if each.get("malignant") is not None]
    pairs = set(result.dataset.rows[["data_label", "label"]].itertuples(index=False)) if given else set()
    meant = [
        {
            label if malignancy_of(own) is None else own
            for own, label in pairs
            if {tidy(name), code_for(name)} & {own, kind_of(own)}
        }
        for name in {name for names in given for name in names if name.strip()}
    ]
    return _with_others(sorted(set().union(*meant)), meant.count(set()), "No label" if given else "Not used")


def _with_others(shown: list[str], others: int, neither: str) -> str:
    hidden = f"{others:,} {'more ' * bool(shown)}that only gallery.html names"
    return listed([*shown, *[hidden] * (others > 0)]) or neither


def _sides(result: Result, split: pd.DataFrame) -> Table:
    sides = [side for side in HEADINGS if (split["side"] == side).any()]
    rows: list[Row] = []
    for name, own in (*((result.name(code), rows) for code, rows in split.groupby("label")), ("All", split)):
        groups = (own["group"][own["side"] == side] for side in sides)
        rows.append([name, *(count for each in groups for count in (len(each), each.nunique()))])
    caption = "Each class on each side."
    if result.paper and result.card.recipe.get("per_class"):
        caption += " An image that balancing repeated counts each time."
    return Table(caption, ["Class", *(f"{HEADINGS[side]} {of}" for side in sides for of in ("images", "groups"))], rows)
