"""Running a backbone over cached images."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import onnx

from lesionlab.console import track
from lesionlab.images.cache import Pixels
from lesionlab.model.graph import BACKBONE_OUTPUTS, Embedding, LastLayer
from lesionlab.model.runtime import INPUT, batch_size, open_session
from lesionlab.parallel import cores, in_parallel

type Embed = Callable[[Pixels], Embedding]


@dataclass(frozen=True)
class Exported:
    """A network that is ready to be calibrated."""

    backbone: onnx.ModelProto
    layer: LastLayer
    embed: Embed  # runs the backbone
    quantised: bool = False
    licence: str | None = None  # the terms of the weights that it started from

    def logits(self, pixels: Pixels) -> np.ndarray:
        return self.layer.logits(self.embed(pixels).features)


def remembering(embed: Embed) -> Embed:
    """The same function, which runs each image of one cache only once."""
    known: dict[tuple[type, int], tuple[np.ndarray, ...]] = {}

    def remembered(pixels: Pixels) -> Embedding:
        keys = [(type(pixels), slot) for slot in pixels.slots]
        if new := {key: place for place, key in enumerate(keys) if key not in known}:
            arrays = vars(embed(pixels.take(np.array(list(new.values()))))).values()
            known.update(zip(new, zip(*arrays, strict=True), strict=True))
        return Embedding(*map(np.stack, zip(*map(known.__getitem__, keys), strict=True)))

    return remembered


def embedder(backbone: onnx.ModelProto) -> Embed:
    """A function that runs the backbone just as prediction will."""
    session = open_session(backbone.SerializeToString())

    def run(batch: Pixels) -> list[np.ndarray]:
        return session.run(BACKBONE_OUTPUTS[:3], {INPUT: batch.read()})

    def embed(pixels: Pixels) -> Embedding:
        batches = pixels.batches(batch_size(session))
        return Embedding.joined(track(in_parallel(run, batches, ahead=2 * cores()), "Running the model", len(batches)))

    return remembering(embed)
