"""Diagnoses as sets of leaves: how a label meets a model's classes, and which classes a set of labels gives."""

from collections.abc import Collection, Iterable
from itertools import combinations

from lesionlab.diagnoses.names import tidy
from lesionlab.diagnoses.table import DIAGNOSES, kind_of
from lesionlab.diagnoses.words import code_for


def match_class(label: str, classes: Collection[str]) -> str | None:
    """The one class that the label lies wholly inside, if there is one. An unknown label matches only itself.

    Where classes nest, an equal name wins, and then the smallest. A class in free text stands for what its words say.

    >>> match_class("ak", ["akiec", "mel"]), match_class("scc", ["akiec", "mel"])
    ('akiec', None)
    """
    if label in classes:
        return label
    own = _leaves(label)
    ranks = {
        name: (len(leaves), name not in DIAGNOSES, name != kind_of(label))
        for name in classes
        if own and own <= (leaves := _leaves(code_for(name)))
    }
    best = [name for name, rank in ranks.items() if rank == min(ranks.values())]
    return best[0] if len(best) == 1 else None


def spanned(label: str, classes: Collection[str]) -> list[str]:
    """The classes that an image with this label may belong to, in their order: its match, or all that it overlaps.

    >>> spanned("benign", ["mel", "nv", "bkl"])
    ['nv', 'bkl']
    """
    if match := match_class(label, classes):
        return [match]
    return [name for name in classes if _leaves(label) & _leaves(code_for(name))]


def classes_for(labels: Iterable[str]) -> list[str]:
    """The sorted, disjoint classes of a model that is trained on these labels. Each class is one of the labels.

    They cover as many leaves as can be, with as few classes as can be; the table's order settles a tie. A coarse label,
    such as "benign", is a class only if it overlaps no other. An unknown label is always a class.

    >>> classes_for(["mel", "nv", "benign", "ak", "akiec"])
    ['akiec', 'mel', 'nv']
    """
    labels = set(labels)
    known = [code for code in DIAGNOSES if code in labels]
    fine = [code for code in known if not DIAGNOSES[code].coarse]
    sets = [code for code in fine if len(_leaves(code)) > 1]
    firsts = (first for count in range(len(sets) + 1) for first in combinations(sets, count))
    best = max(
        (_disjoint([*first, *fine]) for first in firsts),
        key=lambda classes: (sum(len(_leaves(code)) for code in classes), -len(classes)),
    )
    return sorted({*_disjoint([*best, *known]), *labels.difference(known)})


def class_named(name: str, classes: Collection[str]) -> str:
    """The class that a user means by a name: the one so called, or else the diagnosis that the words give."""
    return tidy(name) if tidy(name) in classes else code_for(name)


def _leaves(code: str) -> frozenset[str]:
    return DIAGNOSES[code].leaves if code in DIAGNOSES else frozenset()


def _disjoint(codes: Iterable[str]) -> list[str]:
    """Each code that overlaps none of those taken before it."""
    taken: list[str] = []
    for code in codes:
        if all(_leaves(code).isdisjoint(_leaves(other)) for other in taken):
            taken.append(code)
    return taken
