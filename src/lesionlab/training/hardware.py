"""Where training runs: the device, its number format, and this process's place among others."""

import ctypes
import os
import platform
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache

import torch
from torch import distributed


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype
    rank: int = 0
    processes: int = 1

    def __str__(self) -> str:
        kind = self.device.type
        name = {"cpu": f"the CPU ({torch.get_num_threads()} threads)", "mps": "Apple's GPU"}.get(kind)
        precision = {torch.bfloat16: "bf16", torch.float16: "fp16"}.get(self.dtype, "fp32")
        several = f", {self.processes} processes" if self.processes > 1 else ""
        return f"{name or torch.cuda.get_device_name(self.device)} in {precision}{several}"

    def autocast(self) -> AbstractContextManager[object]:
        # A CUDA graph cannot replay autocast's cache of weights.
        return torch.autocast(self.device.type, self.dtype, self.dtype != torch.float32, cache_enabled=False)


def find_hardware(precision: str = "auto") -> Hardware:
    """The fastest device, or `LESIONLAB_DEVICE`'s. Under torchrun, this joins the other processes."""
    device = _device()
    if device.type == "cuda":
        dtype = torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    elif device.type == "cpu" and (torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()):
        dtype = torch.bfloat16
    else:
        dtype = torch.float32
    place = (distributed.get_rank(), distributed.get_world_size()) if _joined() else (0, 1)
    return Hardware(device, dtype if precision == "auto" else torch.float32, *place)


def from_leader(value: str) -> str:
    """The first process's text, on every process."""
    if not _joined():
        return value
    data = torch.zeros(4096, dtype=torch.uint8)
    encoded = list(os.fsencode(value))
    data[: len(encoded)] = torch.tensor(encoded, dtype=torch.uint8)
    data = data.to(_device())
    distributed.broadcast(data, 0)
    return os.fsdecode(bytes(data.tolist()).rstrip(b"\0"))


def _joined() -> bool:
    return distributed.is_available() and distributed.is_initialized()


@cache
def _device() -> torch.device:
    found = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    device = torch.device(os.environ.get("LESIONLAB_DEVICE", found))
    if device.type == "cuda":
        device = torch.device("cuda", device.index or int(os.environ.get("LOCAL_RANK", "0")))
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
    elif device.type == "cpu":
        _keep_freed_memory()
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    return device


def _keep_freed_memory() -> None:
    """glibc hands each large activation back to the system, and faulting it in again costs up to 40% of a step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_max, 0)
        libc.mallopt(trim_threshold, 2**31 - 1)
