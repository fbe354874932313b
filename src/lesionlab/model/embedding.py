"""Running a backbone over cached images."""

from collections.abc import Callable

import numpy as np
import onnx

from lesionlab.console import track
from lesionlab.images.cache import Pixels
from lesionlab.model.graph import BACKBONE_OUTPUTS, Embedding
from lesionlab.model.runtime import INPUT, batch_size, open_session
from lesionlab.parallel import cores, in_parallel

Embed = Callable[[Pixels], Embedding]


def embedder(backbone: onnx.ModelProto) -> Embed:
    """A function that runs the backbone just as prediction will."""
    session = open_session(backbone.SerializeToString())
    size = batch_size(session)

    def embed(pixels: Pixels) -> Embedding:
        def run(start: int) -> list[np.ndarray]:
            return session.run(BACKBONE_OUTPUTS[:3], {INPUT: pixels.read(slice(start, start + size))})

        starts = range(0, len(pixels), size)
        done = track(in_parallel(run, starts, ahead=2 * cores()), "Running the model", len(starts))
        return Embedding.joined(done)

    return embed
