"""Getting batches of cached images to the device."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from lesionlab.images.cache import Pixels
from lesionlab.parallel import in_parallel

_SHARE_OF_FREE_MEMORY = 0.4
_UPLOADED_AT_ONCE = 256


class Feed:
    """A GPU with room holds every image. Otherwise each batch is read from the cache, ahead of its use on a GPU."""

    def __init__(self, pixels: Pixels, device: torch.device) -> None:
        self._pixels, self._device = pixels, device
        self._held: Tensor | None = None
        if device.type == "cuda" and pixels.nbytes < _SHARE_OF_FREE_MEMORY * torch.cuda.mem_get_info(device)[0]:
            self._held = torch.empty((len(pixels), pixels.size, pixels.size, 3), dtype=torch.uint8, device=device)
            for start in range(0, len(pixels), _UPLOADED_AT_ONCE):
                part = slice(start, start + _UPLOADED_AT_ONCE)
                self._held[part] = torch.from_numpy(pixels.read(part))

    def batches(self, positions: np.ndarray) -> Iterator[Tensor]:
        """For each row of `positions`, its images as (N, S, S, 3) uint8 on the device."""
        if (held := self._held) is not None:
            return (held[row] for row in torch.from_numpy(positions).to(self._device))
        if self._device.type == "cuda":
            pinned = in_parallel(lambda row: torch.from_numpy(self._pixels.read(row)).pin_memory(), positions, ahead=4)
            return (batch.to(self._device, non_blocking=True) for batch in pinned)
        return (torch.from_numpy(self._pixels.read(row)).to(self._device) for row in positions)
