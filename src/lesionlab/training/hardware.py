"""Where training runs: the device, its number format, and this process's place among others."""

import ctypes
import os
import platform
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache

import torch

from lesionlab.errors import UsageError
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
    device = torch.device(chosen)
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
    elif device.type == "cpu":
        _keep_freed_memory()
    return device


def _keep_freed_memory() -> None:
    """glibc hands each large activation back to the system, and faulting it in again costs up to 40% of a step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_max, 0)
        libc.mallopt(trim_threshold, 2**31 - 1)
