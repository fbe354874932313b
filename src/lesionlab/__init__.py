"""Train, test and run skin-lesion classifiers. Research software, not a medical device."""

import os
from importlib import import_module

__version__ = "0.1.0"

# Both libraries read these when they are first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

TYPE_CHECKING = False  # nothing slow is imported before the command can catch Ctrl+C, not even `typing`
if TYPE_CHECKING:
    from lesionlab.commands.adapt import adapt
    from lesionlab.commands.audit import audit
    from lesionlab.commands.cache import cache
    from lesionlab.commands.compare import compare
    from lesionlab.commands.demo import demo
    from lesionlab.commands.evaluate import evaluate
    from lesionlab.commands.predict import predict
    from lesionlab.commands.report import report
    from lesionlab.commands.reproduce import reproduce
    from lesionlab.commands.train import train
    from lesionlab.commands.tune import tune
    from lesionlab.errors import LesionlabError, UsageError
    from lesionlab.images.bilateral import bilateral_filter, mse, psnr
    from lesionlab.images.segmentation import lesion_mask, segment
    from lesionlab.metrics.scores import Scores
    from lesionlab.model.prediction import Prediction
    from lesionlab.model.session import Model, load_model
    from lesionlab.recipes.loading import load_recipe
    from lesionlab.recipes.schema import Recipe
    from lesionlab.runs.storage import Run
    from lesionlab.web.serving import serve

# Each name is imported on first use, so that a command loads only the libraries that it needs.
_COMMANDS = (
    "adapt",
    "audit",
    "cache",
    "compare",
    "demo",
    "evaluate",
    "predict",
    "report",
    "reproduce",
    "train",
    "tune",
)
_HOMES = {
    **{name: f"commands.{name}" for name in _COMMANDS},
    **dict.fromkeys(("LesionlabError", "UsageError"), "errors"),
    **dict.fromkeys(("bilateral_filter", "mse", "psnr"), "images.bilateral"),
    **dict.fromkeys(("lesion_mask", "segment"), "images.segmentation"),
    **dict.fromkeys(("Model", "load_model"), "model.session"),
    "Prediction": "model.prediction",
    "Recipe": "recipes.schema",
    "Run": "runs.storage",
    "Scores": "metrics.scores",
    "load_recipe": "recipes.loading",
    "serve": "web.serving",
}

__all__ = [*_HOMES]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'lesionlab' has no attribute {name!r}")
    return getattr(import_module(f"lesionlab.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
