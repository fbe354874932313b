"""All that resuming needs, in one safetensors file. What is not a tensor is JSON in its metadata."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from lesionlab.console import remark
from lesionlab.errors import LesionlabError
from lesionlab.files import atomic
from lesionlab.training.learner import Learner

CHECKPOINT_FORMAT = 1
_BACKBONE = "/body."  # its name in the stored format

Parts = dict[str, dict[str, Tensor]]
History = list[dict[str, float]]


@dataclass
class Progress:
    history: History = field(default_factory=list)
    kept: dict[str, Tensor] = field(default_factory=dict)  # the weights that the run would end with now


def store(learner: Learner, state: Progress, path: Path) -> None:
    """After the last epoch, only the kept weights are needed."""
    if len(state.history) == learner.recipe.epochs:
        parts = {"kept": state.kept or learner.averaged.state_dict()}
    else:
        moments = learner.optimizer.state_dict()["state"]
        parts = {
            "kept": state.kept,
            "network": learner.network.state_dict(),
            "averaged": learner.averaged.state_dict() if learner.recipe.average else {},
            "optimizer": {
                f"{index}.{name}": tensor for index, named in moments.items() for name, tensor in named.items()
            },
        }
    tensors = {
        f"{part}/{name}".replace("/backbone.", _BACKBONE): tensor.contiguous()
        for part, named in parts.items()
        for name, tensor in named.items()
    }
    facts = {"format": CHECKPOINT_FORMAT, "history": state.history, "scaler": learner.scaler.state_dict()}
    with atomic(path) as partial:
        partial.touch()
        usual_mode = partial.stat().st_mode  # safetensors leaves its file readable by its owner alone
        try:
            save_file(tensors, partial, {"lesionlab": json.dumps(facts)})
        except SafetensorError as error:
            raise OSError(str(error)) from error
        partial.chmod(usual_mode)


def restore(learner: Learner, path: Path) -> Progress:
    """Put the learner back as it was."""
    parts, facts = load_checkpoint(path)
    if "network" in parts:
        learner.averaged.load_state_dict(parts.get("averaged", parts["network"]))
        learner.network.load_state_dict(parts["network"])
        moments: dict[int, dict[str, Tensor]] = {}
        for key, tensor in parts.get("optimizer", {}).items():
            index, name = key.split(".")
            moments.setdefault(int(index), {})[name] = tensor
        learner.optimizer.load_state_dict(learner.optimizer.state_dict() | {"state": moments})
        # Fused optimizers need each moment laid out in memory as its parameter is.
        for parameter, named in learner.optimizer.state.items():
            named.update({name: torch.empty_like(parameter).copy_(t) for name, t in named.items() if name != "step"})
        if facts["scaler"]:
            learner.scaler.load_state_dict(facts["scaler"])
        remark(f"Resuming after epoch {len(facts['history'])} of {learner.recipe.epochs}.")
    return Progress(facts["history"], parts.get("kept", {}))


def load_checkpoint(path: Path) -> tuple[Parts, dict[str, Any]]:
    parts: Parts = {}
    try:
        with safe_open(path, "pt") as stored:
            facts = json.loads(stored.metadata()["lesionlab"])
            for key in stored.keys():  # noqa: SIM118 (it is no dict)
                part, name = key.replace(_BACKBONE, "/backbone.").split("/", 1)
                parts.setdefault(part, {})[name] = stored.get_tensor(key).clone()
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise LesionlabError(f"{path} is damaged. Delete it to train again from the start.") from error
    if facts["format"] > CHECKPOINT_FORMAT:
        raise LesionlabError(f"{path} is in checkpoint format {facts['format']}. Upgrade lesionlab to resume it.")
    return parts, facts
