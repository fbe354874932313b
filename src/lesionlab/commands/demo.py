"""`lesionlab demo`."""

from dataclasses import dataclass
from html import escape

from lesionlab.commands.extras import require_training
from lesionlab.commands.predict import Predictions, predict
from lesionlab.commands.train import train
from lesionlab.console import remark
from lesionlab.datasets.generated import generate_lesions
from lesionlab.files import Place, read_csv
from lesionlab.recipes.loading import load_recipe
from lesionlab.runs.folders import claimed
from lesionlab.runs.identity import identify
from lesionlab.runs.storage import Run

_GENERATED = "These lesions are generated, not photographs of patients: the scores say nothing about real skin."
_LESIONS_PER_CLASS = 70
_SETTINGS = {
    "name": "demo",
    "network": "resnet10t",
    "weights": "none",
    "size": 48,
    "freeze": 0,
    "layer_decay": 1,
    "learning_rate": 0.002,
    "colour": 0.1,
    "tint": 0.03,
    "epochs": 8,
}


@dataclass(frozen=True)
class Demo:
    run: Run
    predictions: Predictions  # for a test image of each class

    def __str__(self) -> str:
        return f"{self.run}\n\nA test image of each class:\n{self.predictions}\n\n{_GENERATED}"

    def _repr_html_(self) -> str:
        return f"<p>{escape(_GENERATED)}</p>{self.run._repr_html_()}{self.predictions._repr_html_()}"


def demo(*, out: Place | None = None) -> Demo:
    """Generate lesions, train a small network on them, test it, report and predict. Nothing is downloaded.

    Args:
        out: The folder for the lesions and the run. The default is runs/demo.

    Example:
        demo().run.scores.auc
    """
    require_training("demo")
    remark(_GENERATED)
    recipe = load_recipe("quick", _SETTINGS)
    with claimed(out, "demo", identify("demo", recipe)) as folder:
        lesions = folder / "lesions"
        generate_lesions(lesions, _LESIONS_PER_CLASS)
        run = train(lesions, recipe, out=folder / "run")
    tested = {row["label"]: row["image"] for row in read_csv(run.folder / "split.csv") if row["side"] == "test"}
    return Demo(run, predict([lesions / tested[label] for label in sorted(tested)], run.folder))
