"""A report's tables of scores."""

from collections.abc import Iterator, Mapping
from statistics import fmean, stdev

from lesionlab.metrics import held_out
from lesionlab.metrics.measures import MEASURES, ClassScores, Measure, Subgroup, leaves_out
from lesionlab.metrics.scores import PREDICTIVE_NOTE, Scores
from lesionlab.reports.tables import Cell, Row, Table, without_empty_columns
from lesionlab.reports.wording import exactly, percent
from lesionlab.runs.result import Result

_INTERVALS = "with 95% intervals"
_UNKNOWN = "Left out of referral: unknown malignancy"
_PREDICTIVE = {"ppv": "PPV", "npv": "NPV", "referred_per_cancer": "Referred for each cancer found"}


def score_tables(result: Result) -> Iterator[tuple[str, Table]]:
    """Each table that the scores can give, under the name of its file."""
    scores, measures = result.scores, _offered(result, result.scores.shown)
    if scores.sources:
        yield "sources", _sources(scores)
    if measures:
        yield "scores", _overall(result, measures)
    if result.folds:
        yield "folds", _folds(result, measures)
    if scores.accuracy:
        yield "classes", _classes(result)
        yield "confusion", _confusion(result)
    if result.has_thresholds and scores.referral.at_prevalence:
        yield "predictive-values", _predictive(scores)
    if result.has_thresholds and scores.coverage:
        yield "candidates", _candidates(result)
    if scores.subgroups and scores.accuracy:
        yield "subgroups", _subgroups(scores)
    if scores.subgroups and result.has_thresholds and (scores.referral.sensitivity or scores.referral.specificity):
        yield "subgroups-referral", _subgroups_referred(scores)


def _offered(result: Result, measures: Mapping[str, Measure]) -> dict[str, Measure]:
    return {key: each for key, each in measures.items() if result.has_thresholds or not each.fitted}


def _overall(result: Result, measures: Mapping[str, Measure]) -> Table:
    columns = {"Pooled out of fold" if result.folds else "Test": result.scores}
    if result.paper:
        columns = {"Unseen lesions": result.scores, "Paper's test (leaky)": result.paper.protocol}
    elif result.split and (validation := result.card.scores.get("validation")):
        columns["Validation (used for fitting)"] = Scores.model_validate(validation)
    rows: list[Row] = [["Images", *(each.images for each in columns.values()), ""]]
    if any(unknown := [each.of_unknown_malignancy for each in columns.values()]):
        rows.append([_UNKNOWN, *unknown, ""])
    for key, measure in measures.items():
        aside = leaves_out(key, result.scores.of_unknown_malignancy)
        meaning = f"{measure.meaning} The test {aside}." if aside else measure.meaning
        found = (Cell(each.get(key), measure.digits) for each in columns.values())
        rows.append([measure.title, *found, Cell(meaning, style="aside")])
    return Table(f"The scores, {_INTERVALS}.", ["Score", *columns, "Meaning"], rows)


def _folds(result: Result, measures: Mapping[str, Measure]) -> Table:
    names = list(result.scores.sources) or [f"Fold {number}" for number in range(1, len(result.folds) + 1)]
    rows: list[Row] = [["Images", *(fold.images for fold in result.folds), "", ""]]
    if result.scores.of_unknown_malignancy:
        rows.append([_UNKNOWN, *(fold.of_unknown_malignancy for fold in result.folds), "", ""])
    for key, measure in measures.items():
        values = [score.value if (score := fold.get(key)) else None for fold in result.folds]
        known = [value for value in values if value is not None]
        spread = [fmean(known), stdev(known)] if len(known) > 1 else [None, None]
        rows.append([measure.title, *(Cell(value, measure.digits) for value in (*values, *spread))])
    caption = "Each fold's scores. The models share training images, so their spread is no confidence interval."
    return Table(caption, ["Score", *names, "Mean", "Standard deviation"], rows)


def _sources(scores: Scores) -> Table:
    rows: list[Row] = []
    for source, away in scores.sources.items():
        home = scores.home[source]
        rows.append([source, "Images", home.images, away.images])
        if home.of_unknown_malignancy or away.of_unknown_malignancy:
            rows.append([source, _UNKNOWN, home.of_unknown_malignancy, away.of_unknown_malignancy])
        for key, score in held_out.compared(away).items():
            digits, style = MEASURES[key].digits, "wrong" * held_out.is_broken(score, scores.aims.get(key))
            at_home = Cell(held_out.compared(home)[key], digits)
            rows.append([source, MEASURES[key].title, at_home, Cell(score, digits, style)])
    return Table(held_out.EXPLANATION, ["Source held out", "Score", "Home", "Away"], rows, keys=2)


def _classes(result: Result) -> Table:
    measures = {key: each for key, each in _offered(result, ClassScores.measures()).items() if key != "coverage"}
    rows: list[Row] = [
        [result.name(code), row.images, row.groups, *(Cell(getattr(row, key), m.digits) for key, m in measures.items())]
        for code, row in result.scores.per_class.items()
    ]
    caption = (
        f"Each class against the rest, {_INTERVALS}. Precision, F1 and average precision depend on how common each "
        "class is among these images."
    )
    return Table(caption, ["Class", "Images", "Groups", *(each.title for each in measures.values())], rows)


def _confusion(result: Result) -> Table:
    classes = result.scores.classes
    rows: list[Row] = []
    for truth, counts in zip(classes, result.scores.confusion, strict=True):
        name, total = result.name(truth), sum(counts) or 1
        cells = (
            Cell(count, style="right" * (code == truth), share=count / total)
            for code, count in zip(classes, counts, strict=True)
        )
        rows.append([name if name.lower() == truth.lower() else f"{name} ({truth})", *cells])
    caption = "The confusion matrix, in images: a row for each true class, and a column for each first answer."
    return Table(caption, ["Truth", *classes], rows, style="matrix")


def _predictive(scores: Scores) -> Table:
    referral = scores.referral
    stated = {f"{percent(referral.prevalence)} (this data)": referral}
    rows: list[Row] = [
        [name, *(Cell(getattr(row, key), MEASURES[f"referral_{key}"].digits) for key in _PREDICTIVE)]
        for name, row in (stated | {exactly(each.prevalence): each for each in referral.at_prevalence}).items()
    ]
    caption = f"The referral at several prevalences, {_INTERVALS}. {PREDICTIVE_NOTE}"
    return Table(caption, ["Prevalence of malignancy", *_PREDICTIVE.values()], rows)


def _candidates(result: Result) -> Table:
    def cut_offs(code: str) -> str | None:
        each = [card.thresholds for card in result.cards if code in card.thresholds.candidates]
        fitted = sorted(own.candidates[code] for own in each if code not in own.scarce)
        said = [" to ".join(dict.fromkeys(map(exactly, fitted[:1] + fitted[-1:])))] if fitted else []
        if scarce := len(each) - len(fitted):
            said.append(f"always in {scarce} of {len(each)} folds" if fitted else "always (scarce data)")
        return "; ".join(said) or None

    rows = [[result.name(code), cut_offs(code), Cell(row.coverage)] for code, row in result.scores.per_class.items()]
    caption = f"How often each class is among the candidates when it is the truth, {_INTERVALS}."
    caption += " The cut-offs range over the folds." * bool(result.folds)
    return without_empty_columns(Table(caption, ["Class", "Listed from a probability of", "Listed when true"], rows))


def _each_subgroup(scores: Scores) -> Iterator[tuple[list[str], Subgroup]]:
    for trait, subgroups in scores.subgroups.items():
        yield from (([trait.replace("_", " ").capitalize(), value], row) for value, row in subgroups.items())


def _subgroups(scores: Scores) -> Table:
    measures = Subgroup.measures()
    rows: list[Row] = [
        [*names, row.images, row.groups, len(row.classes), *(Cell(getattr(row, key)) for key in measures)]
        for names, row in _each_subgroup(scores)
    ]
    header = ["Trait", "Subgroup", "Images", "Groups", "Classes present", *(each.title for each in measures.values())]
    return Table(f"The class scores in each subgroup, {_INTERVALS}.", header, rows, keys=2)


def _subgroups_referred(scores: Scores) -> Table:
    rows: list[Row] = []
    for names, row in _each_subgroup(scores):
        referral, unknown = row.referral, row.of_unknown_malignancy if scores.of_unknown_malignancy else None
        found = map(Cell, (referral.sensitivity, referral.specificity))
        rows.append([*names, referral.malignant, referral.benign, unknown, *found])
    header = ["Trait", "Subgroup", "Malignant", "Benign", "Not known", "Referral sensitivity", "Referral specificity"]
    return without_empty_columns(Table(f"The referral in each subgroup, {_INTERVALS}.", header, rows, keys=2))
