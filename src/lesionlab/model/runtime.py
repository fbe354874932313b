"""Running a graph on ONNX Runtime."""

import os
from dataclasses import dataclass
from pathlib import Path

import onnxruntime

from lesionlab.parallel import cores

INPUT = "images"

_GPU = "CUDAExecutionProvider"
_CPU = "CPUExecutionProvider"


@dataclass(frozen=True)
class _Encoded:
    """A path as bytes, since ONNX Runtime refuses a name that the locale could not decode."""

    path: Path

    def __fspath__(self) -> bytes:
        return os.fsencode(self.path)


def open_session(graph: Path | bytes) -> onnxruntime.InferenceSession:
    """A session on the GPU if ONNX Runtime has one. Several threads may run it at once."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores()
    options.log_severity_level = 3
    # Spinning threads would take the cores from the ones that decode.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    providers = [name for name in (_GPU, _CPU) if name in onnxruntime.get_available_providers()]
    return onnxruntime.InferenceSession(
        _Encoded(graph) if isinstance(graph, Path) else graph, options, providers=providers
    )


def batch_size(session: onnxruntime.InferenceSession) -> int:
    """Images to a call. A CPU does best with an image to a core, which also keeps answers independent of neighbours."""
    return 32 if _GPU in session.get_providers() else 1
