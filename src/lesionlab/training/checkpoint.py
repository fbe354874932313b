"""All that resuming needs, in one safetensors file. What is not a tensor is JSON in its metadata."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from lesionlab.errors import LesionlabError
from lesionlab.files import atomic

CHECKPOINT_FORMAT = 1

Parts = dict[str, dict[str, Tensor]]


def save_checkpoint(path: Path, parts: Parts, facts: dict[str, Any]) -> None:
    """Store named sets of tensors, and facts that JSON can hold."""
    tensors = {f"{part}/{name}": tensor.contiguous() for part, named in parts.items() for name, tensor in named.items()}
    with atomic(path) as partial:
        try:
            save_file(tensors, partial, {"lesionlab": json.dumps({"format": CHECKPOINT_FORMAT, **facts})})
        except SafetensorError as error:
            raise OSError(str(error)) from error


def load_checkpoint(path: Path) -> tuple[Parts, dict[str, Any]]:
    parts: Parts = {}
    try:
        with safe_open(path, "pt") as stored:
            facts = json.loads(stored.metadata()["lesionlab"])
            for key in stored.keys():  # noqa: SIM118 (it is no dict)
                part, name = key.split("/", 1)
                parts.setdefault(part, {})[name] = stored.get_tensor(key).clone()
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise LesionlabError(f"{path} is damaged. Delete it to train again from the start.") from error
    if facts["format"] > CHECKPOINT_FORMAT:
        raise LesionlabError(f"{path} is in checkpoint format {facts['format']}. Upgrade lesionlab to resume it.")
    return parts, facts
