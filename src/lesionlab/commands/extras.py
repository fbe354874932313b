"""The optional libraries."""

from importlib.util import find_spec

from lesionlab.errors import UsageError

_TRAINING = ("torch", "timm", "safetensors", "onnxscript", "optuna")


def require_training(command: str) -> None:
    if missing := [name for name in _TRAINING if find_spec(name) is None]:
        raise UsageError(
            f"`lesionlab {command}` needs the [train] extra ({missing[0]} is not installed). "
            'In lesionlab\'s folder, run: pip install ".[train]"'
        )
