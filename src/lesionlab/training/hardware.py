"""Where training runs: the device, its number format, and this process's place among others."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache

import torch

from lesionlab.errors import UsageError
from lesionlab.host import keeping_freed_memory, setting, shared
from lesionlab.training.cluster import place


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype
    rank: int = 0
    processes: int = 1

    def __str__(self) -> str:
        kind = self.device.type
        threads = torch.get_num_threads()
        name = {"cpu": f"the CPU ({threads} thread{'s' * (threads > 1)})", "mps": "Apple's GPU"}.get(kind)
        precision = {torch.bfloat16: "bf16", torch.float16: "fp16"}.get(self.dtype, "fp32")
        several = f", {self.processes} processes" if self.processes > 1 else ""
        return f"{name or torch.cuda.get_device_name(self.device)} in {precision}{several}"

    def autocast(self) -> AbstractContextManager[object]:
        # A CUDA graph cannot replay autocast's cache of weights.
        return torch.autocast(self.device.type, self.dtype, self.dtype != torch.float32, cache_enabled=False)


def find_hardware(precision: str = "auto") -> Hardware:
    """The fastest device, or `LESIONLAB_DEVICE`'s."""
    device = _device()
    if device.type == "cuda":
        dtype = torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    elif device.type == "cpu" and (torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()):
        dtype = torch.bfloat16
    else:
        dtype = torch.float32
    return Hardware(device, dtype if precision == "auto" else torch.float32, *place())


@cache
def _device() -> torch.device:
    usable = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    found = [kind for kind, present in usable.items() if present]
    chosen = os.environ.get("LESIONLAB_DEVICE") or found[0]
    if chosen not in found:
        raise UsageError(f'LESIONLAB_DEVICE is "{chosen}", but this machine has only {" and ".join(found)}.')
    return torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0"))) if chosen == "cuda" else torch.device(chosen)


@shared
@contextmanager
def training_settings() -> Iterator[None]:
    """Set the process up for speed, and put it back afterwards, PyTorch's random state included. Also a decorator."""
    device = _device()
    with torch.random.fork_rng(range(torch.accelerator.device_count())), ExitStack() as changes:
        if device.type == "cuda":
            changes.enter_context(torch.cuda.device(device))
            changes.enter_context(setting(torch.backends.cudnn, "benchmark", True))
        elif device.type == "cpu":
            changes.enter_context(keeping_freed_memory())
        yield
