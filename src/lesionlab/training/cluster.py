"""Several processes under torchrun: joining them, and messages from the first one to the rest."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import distributed

from lesionlab.errors import LesionlabError

# The others wait for a message for as long as the first process exports and scores.
_PATIENCE = timedelta(hours=12)


def place() -> tuple[int, int]:
    """This process's rank, and how many there are."""
    return int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))


@contextmanager
def joined(device: torch.device) -> Iterator[None]:
    """In touch with the other processes, if there are any. Losing one is an ordinary failure."""
    if place()[1] == 1:
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)  # torchrun's process is ours
    try:
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
        _messages()
        yield
    except RuntimeError as error:
        if not isinstance(error, distributed.DistError) and "gloo" not in str(error).lower():
            raise
        raise LesionlabError("Lost touch with another process. Start them all again to resume.") from error
    finally:
        _messages.cache_clear()
        if distributed.is_initialized():
            distributed.destroy_process_group()


def from_leader(message: bytes = b"") -> bytes:
    """The first process's message, on every process. Plain bytes, so that nothing is unpickled."""
    if place()[1] == 1:
        return message
    length = torch.tensor([len(message)])
    distributed.broadcast(length, 0, _messages())
    data = np.frombuffer(message, np.uint8).copy() if message else np.empty(int(length), np.uint8)
    if len(data):
        distributed.broadcast(torch.from_numpy(data), 0, _messages())
    return data.tobytes()


@cache
def _messages() -> Any:
    return distributed.new_group(backend="gloo", timeout=_PATIENCE)
