"""`lesionlab reproduce`: a paper's own protocol, leak and all. This is the only place where a leaky split is made."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from lesionlab.commands.extras import require_training
from lesionlab.console import Preformatted, leads, remark
from lesionlab.datasets.data_file import Data
from lesionlab.errors import LesionlabError, UsageError
from lesionlab.files import Place
from lesionlab.metrics.scores import Scores
from lesionlab.recipes.loading import Settings, load_recipe
from lesionlab.recipes.schema import Recipe
from lesionlab.runs.folders import RUNS
from lesionlab.runs.identity import identify
from lesionlab.runs.papers import PAPERS, TEST_SHARES, copied_share, paper_facts
from lesionlab.runs.plan import planned
from lesionlab.runs.result import PAPER_TEST
from lesionlab.splits.loading import load_dataset
from lesionlab.splits.split import Split
from lesionlab.steps.calibrating import calibrate, familiar_images
from lesionlab.steps.saving import finish, resave, rescore, save
from lesionlab.steps.scoring import score_model
from lesionlab.steps.splitting import draw_splits
from lesionlab.tables.options import ReadOptions

_WITHOUT_OUR_ADDITIONS = {"views": 1, "keep": "last", "calibrate": False, "average": 0, "sample_lesions": False}


@dataclass(frozen=True)
class Reproduction(Preformatted):
    """One network, scored on the paper's leaky test side and on lesions that it never saw."""

    paper: str
    folder: Path
    claimed: float | None  # the accuracy claimed for these settings, if any
    copied_share: float  # of the paper's test images: those with a copy or another photograph in training
    paper_protocol: Scores
    unseen_lesions: Scores

    def to_json(self) -> dict[str, Any]:
        scores = {name: getattr(self, name).model_dump(mode="json") for name in ("paper_protocol", "unseen_lesions")}
        return {"claimed": self.claimed, "copied_share": self.copied_share, **scores}

    def __str__(self) -> str:
        lines = [("", "Accuracy", "Balanced accuracy")]
        claimed = "none for these settings" if self.claimed is None else f"{self.claimed:.3f}"
        lines.append(("Claimed on HAM10000", claimed, ""))
        for name, scores in (
            ("Paper's protocol (leaky)", self.paper_protocol),
            ("Unseen lesions", self.unseen_lesions),
        ):
            lines.append((name, str(scores.accuracy or "-"), str(scores.balanced_accuracy or "-")))
        table = "\n".join(f"{name:<26}{accuracy:<26}{balanced}".rstrip() for name, accuracy, balanced in lines)
        return (
            f"{PAPERS[self.paper]}, with 95% intervals\n\n{table}\n\n{self.copied_share:.0%} of the paper's test "
            f"images have a copy or another photograph in training.\nReport: {self.folder / 'report.html'}"
        )


def reproduce(
    paper: str, data: Data, settings: Settings | None = None, *, out: Place | None = None, **options: Any
) -> Reproduction:
    """Set aside the test side that `train` would, follow the paper on the rest, and score the result both ways.

    Args:
        paper: "dcnn" or "lcnet".
        data, settings, out, options: As for `train`.

    Example:
        reproduce("dcnn", "ham10000", {"per_class": 500}).unseen_lesions.balanced_accuracy
    """
    paper = paper.lower()
    if paper not in PAPERS:
        raise UsageError(f'There is no paper "{paper}". The papers are {" and ".join(PAPERS)}.')
    require_training("reproduce")
    recipe = load_recipe(load_recipe(paper, _WITHOUT_OUR_ADDITIONS), settings)
    if recipe.calibrate or recipe.keep == "best":
        raise UsageError("A paper's protocol has no validation side to calibrate or choose on. Use `lesionlab train`.")
    from lesionlab.steps.fitting import export, fit, with_training
    from lesionlab.steps.following import follow, in_training, release_followers

    dataset = load_dataset(data, ReadOptions(**options), out=out or RUNS)
    training = recipe.model_copy(update={"per_class": 0})  # the rows are balanced already, before their split
    if not leads():
        follow(dataset, training)
        raise SystemExit  # only the first process has the model
    leaky = paper_split(draw_splits(dataset, recipe)[0], recipe, TEST_SHARES[paper])
    with in_training(), planned(out, f"reproduce-{paper}", identify("reproduce", recipe), recipe, [leaky]) as plan:
        for folder, split in plan.unfinished():
            remark(
                f"This protocol leaks: {copied_share(split):.0%} of its test images show a lesion that is trained on."
            )
            trained = fit(folder, training, split)
            exported = export(trained, split, PAPER_TEST)
            followed = recipe.model_copy(update={"start_scale": trained.recipe.start_scale})
            model = calibrate(exported, split, followed, familiar_images(split, PAPER_TEST))
            result = score_model(model, split, recipe)
            result = replace(result, paper=paper_facts(paper, recipe, result.card, split))
            save(folder, with_training(result, training), model)
        for folder, split in plan.unscreened():
            result = rescore(folder, split)
            result = replace(result, paper=paper_facts(paper, recipe, result.card, split))
            resave(folder, with_training(result, training))
        run = release_followers(finish(plan))
    facts = paper_facts(paper, recipe, run.model.card, plan.splits[run.folder])
    return Reproduction(paper, run.folder, facts.claimed, facts.copied_share, facts.protocol, run.scores)


def paper_split(honest: Split, recipe: Recipe, test_share: float) -> Split:
    """The honest test side, and the rest split by image: after resampling, with replacement, if the recipe balances."""
    generator, tested, trained = np.random.default_rng(recipe.split_seed), [], []
    rest = honest.dataset.rows.iloc[np.union1d(honest.sides["train"], honest.sides["validation"])]
    for label, members in rest[rest["label"].isin(honest.classes)].groupby("label"):
        if (count := recipe.per_class or len(members)) < 2:
            raise LesionlabError(f'The class "{label}" needs two images or more: one to train on and one to test.')
        drawn = members.index[generator.choice(len(members), count, replace=bool(recipe.per_class))].tolist()
        cut = max(1, round(test_share * count))
        tested += drawn[:cut]
        trained += drawn[cut:]
    return replace(
        honest, sides={"train": np.array(trained), PAPER_TEST: np.array(tested), "test": honest.sides["test"]}
    )
