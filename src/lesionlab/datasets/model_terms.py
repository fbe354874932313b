"""A dataset's labels in the terms of a model's classes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from lesionlab.console import remark, some
from lesionlab.datasets.classes import as_trained
from lesionlab.datasets.dataset import Dataset
from lesionlab.diagnoses import malignancy_of, match_class, spanned


def in_models_terms(dataset: Dataset, classes: Sequence[str], relabel: Mapping[str, str | None] = {}) -> Dataset:
    """The dataset with its own labels as `data_label`, and a `label` that is safe to publish.

    That is the class that a label lies inside; or else the label, if it is a known diagnosis; or else a number.
    `relabel` is how the model's own data was merged.
    """
    meant = as_trained(dataset, classes, relabel)
    terms = {label: match_class(label, classes) or label for label in meant.unique()}
    private = [label for label, term in terms.items() if term not in classes and malignancy_of(term) is None]
    terms |= {label: f"unknown label {number}" for number, label in enumerate(private, 1)}
    rows = dataset.rows.assign(data_label=dataset.rows["label"], label=meant.map(terms))
    own = {term: dataset.malignancy.get(label) for label, term in zip(rows["data_label"], rows["label"], strict=True)}
    flags = {term: malignancy_of(term) if flag is None else flag for term, flag in own.items()}
    return replace(dataset, rows=rows, malignancy={**flags, **dataset.malignancy})


def explain_terms(dataset: Dataset, classes: Sequence[str]) -> list[str]:
    """Tell the user what `in_models_terms` made of each label. Returns those sentences that are safe to publish."""
    public, lacking = [], []
    for (own, label), count in dataset.rows.groupby(["data_label", "label"]).size().items():
        if label in classes and own != label:
            remark(sentence := f"The {count:,} images of {own} count as {label}.")
            public += [sentence] * (malignancy_of(own) is not None)
        elif label not in classes and (parts := spanned(label, classes)):
            remark(
                f'"{own}" is no single class: its {count:,} images may be {some(parts, 12)}, and get no class scores.'
            )
        elif label not in classes:
            use = "are not scored" if dataset.malignancy.get(label) is None else "count toward referral only"
            known_as = f' Reports call it "{label}".' * (own != label)
            remark(f'The model lacks the class "{own}": its {count:,} images {use}.{known_as}')
            lacking.append(own)
    if lacking:
        remark(
            f'The model\'s classes are {some(classes, 50)}. If "{lacking[0]}" is one of them under another name, pass '
            f'--relabel "{lacking[0]}=CLASS"{", and likewise for the others" * (len(lacking) > 1)}.'
        )
    return public
