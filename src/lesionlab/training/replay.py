"""A training step as a CUDA graph, so that a step costs the host one call."""

from collections.abc import Callable

import torch
from torch import Tensor

from lesionlab.console import remark

_STEPS_BEFORE_CAPTURE = 3


class Replayed:
    """`step`, captured after a few ordinary calls and replayed from then on. Its inputs must keep their shapes."""

    def __init__(self, step: Callable[..., Tensor]) -> None:
        self._step, self._calls = step, 0
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, *inputs: Tensor) -> Tensor:
        self._calls += 1
        if self._calls <= _STEPS_BEFORE_CAPTURE:
            return self._warm_up(inputs)
        if self._calls == _STEPS_BEFORE_CAPTURE + 1:
            self._capture(inputs)
        if self._graph is None:
            return self._step(*inputs)
        for held, new in zip(self._inputs, inputs, strict=True):
            held.copy_(new)
        self._graph.replay()
        return self._output

    def _warm_up(self, inputs: tuple[Tensor, ...]) -> Tensor:
        """Capture needs the optimizer's state and cuDNN's choices made beforehand, on a side stream."""
        main, side = torch.cuda.current_stream(), torch.cuda.Stream()
        side.wait_stream(main)
        with torch.cuda.stream(side):
            output = self._step(*inputs)
        main.wait_stream(side)
        return output

    def _capture(self, inputs: tuple[Tensor, ...]) -> None:
        self._inputs = [tensor.clone() for tensor in inputs]
        graph = torch.cuda.CUDAGraph()
        try:
            # Other threads may be pinning the next batches meanwhile.
            with torch.cuda.graph(graph, capture_error_mode="thread_local"):
                self._output = self._step(*self._inputs)
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            remark(f"This network cannot be a CUDA graph, so it trains more slowly: {str(error).splitlines()[0]}")
        else:
            self._graph = graph
