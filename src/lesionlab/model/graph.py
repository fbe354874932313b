"""The graph's last steps, which turn a network's features into calibrated outputs.

A *backbone* is an exported network: it takes `images` and gives an `Embedding`'s arrays and, where the network pools,
`places` (N, h, w, F): each position's own features. A *head* is the rest of a model.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.helper import make_tensor_value_info

from lesionlab.model.card import Card
from lesionlab.model.file import write_model_file
from lesionlab.model.runtime import open_session

OPSET = 20
BACKBONE_OUTPUTS = ("features", "texture", "sharpness", "places")

_HEAD_PREFIX = "tail_"  # as in every stored model
_OUTPUTS = ("probabilities", "strangeness", "features", "maps")


@dataclass(frozen=True)
class Embedding:
    """What a backbone gives for N images."""

    features: np.ndarray  # (N, F), the input of the last layer
    texture: np.ndarray  # (N, T), a middle layer's mean, which still tells skin from what is not
    sharpness: np.ndarray  # (N,)

    @classmethod
    def joined(cls, parts: Iterable[Iterable[np.ndarray]]) -> Embedding:
        """From batches of the three arrays."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class LastLayer:
    weights: np.ndarray  # (F, K)
    bias: np.ndarray  # (K,)

    def logits(self, features: np.ndarray) -> np.ndarray:
        return features.astype(float) @ self.weights + self.bias


@dataclass(frozen=True)
class OodDetector:
    """The graph's `strangeness`: the larger of `blur / sharpness` and `|z|² − |z @ axes|²`.

    Here z = (texture − centre) × scale. Above 1, an image is out of distribution.
    """

    centre: np.ndarray  # (T,)
    scale: np.ndarray  # (T,)
    axes: np.ndarray  # (T, A)
    blur: float


def make_head(layer: LastLayer, detector: OodDetector) -> onnx.ModelProto:
    """A graph from a backbone's outputs to `probabilities`, `strangeness` and `maps`. `layer` is calibrated."""
    width, classes = layer.weights.shape
    head = onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["" : {OPSET}]>
        head (float[N, {width}] features, float[N, T] texture, float[N] sharpness, float[N, H, W, {width}] places)
            => (float[N, {classes}] probabilities, float[N] strangeness, float[N, {classes}, H, W] maps) {{
            tail_logits = Gemm(features, tail_weights, tail_bias)
            probabilities = Softmax<axis = 1>(tail_logits)

            tail_across = Constant<value_ints = [1]>()
            tail_centred = Sub(texture, tail_centre)
            tail_offset = Mul(tail_centred, tail_scale)
            tail_whole = ReduceSumSquare<keepdims = 0>(tail_offset, tail_across)
            tail_along = MatMul(tail_offset, tail_axes)
            tail_usual = ReduceSumSquare<keepdims = 0>(tail_along, tail_across)
            tail_distance = Sub(tail_whole, tail_usual)
            tail_sharpness = Max(sharpness, tail_tiny)
            tail_blurred = Div(tail_blur, tail_sharpness)
            strangeness = Max(tail_distance, tail_blurred)

            tail_maps = MatMul(places, tail_weights)
            maps = Transpose<perm = [0, 3, 1, 2]>(tail_maps)
        }}""")
    for name, value in {**vars(layer), **vars(detector), "tiny": 1e-9}.items():
        head.graph.initializer.append(numpy_helper.from_array(np.asarray(value, np.float32), _HEAD_PREFIX + name))
    for node in head.graph.node:
        node.name = _HEAD_PREFIX + node.output[0]
    return head


def run_head(head: onnx.ModelProto, embedding: Embedding) -> tuple[np.ndarray, np.ndarray]:
    """`probabilities` and `strangeness`, as the whole model gives them."""
    inputs = {**vars(embedding), "places": embedding.features[:, None, None]}
    probabilities, ood_scores = open_session(head.SerializeToString()).run(["probabilities", "strangeness"], inputs)
    return probabilities, ood_scores


def write_model(path: Path, backbone: onnx.ModelProto, head: onnx.ModelProto, card: Card) -> None:
    """Join backbone, head and card in one file."""
    model = onnx.ModelProto()
    model.CopyFrom(backbone)
    graph = model.graph
    pools = any(output.name == "places" for output in graph.output)
    graph.node.extend(node for node in head.graph.node if pools or not node.output[0].endswith("maps"))
    graph.initializer.extend(head.graph.initializer)
    known = {output.name: output for output in (*backbone.graph.output, *head.graph.output)}
    del graph.output[:]
    graph.output.extend(known[name] for name in _OUTPUTS if pools or name != "maps")
    write_model_file(path, model.SerializeToString(), card)


def read_backbone(path: Path) -> onnx.ModelProto:
    """A model file without its head and card."""
    model = onnx.load(path, format="protobuf", load_external_data=False)
    graph = model.graph
    for parts in (graph.node, graph.initializer):
        while parts[-1].name.startswith(_HEAD_PREFIX):
            parts.pop()
    made = {name for node in graph.node for name in node.output}
    features = next(output for output in graph.output if output.name == "features")
    others = [
        make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in BACKBONE_OUTPUTS[1:] if name in made
    ]
    del graph.output[:]
    graph.output.extend([features, *others])
    del model.metadata_props[:]
    return model
