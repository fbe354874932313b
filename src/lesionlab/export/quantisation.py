"""An int8 copy of an exported backbone."""

from copy import deepcopy

import numpy as np
import onnx
from onnx import numpy_helper
from onnxruntime import quantization
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import cross_val_predict

from lesionlab.files import scratch
from lesionlab.host import temporary_folders_in, without_root_logging
from lesionlab.images.cache import Pixels
from lesionlab.model.graph import LastLayer
from lesionlab.model.runtime import INPUT

_RANGE_IMAGES = 64
_FEWEST_TO_CORRECT = 20
_MAKE_TEMPORARY_FOLDERS = ("onnxruntime.quantization.quantize", "onnxruntime.quantization.quant_utils")


class _Images(quantization.CalibrationDataReader):
    def __init__(self, sample: Pixels) -> None:
        self._feeds = ({INPUT: image.read()} for image in sample.take(slice(_RANGE_IMAGES)).batches(1))

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def quantise(backbone: onnx.ModelProto, sample: Pixels) -> onnx.ModelProto:
    """Convolutional networks get fixed ranges, measured on `sample`.

    Networks made mostly of matrix products (ConvNeXt, transformers) have outliers that fixed ranges would clip, so
    theirs are measured on each call.
    """
    sizes = {tensor.name: int(np.prod(tensor.dims)) for tensor in backbone.graph.initializer}
    weighted = {
        kind: [node for node in backbone.graph.node if node.op_type == kind and node.input[1] in sizes]
        for kind in ("Conv", "MatMul")
    }
    weights = {kind: sum(sizes[node.input[1]] for node in nodes) for kind, nodes in weighted.items()}
    with without_root_logging(), scratch() as folder, temporary_folders_in(folder, *_MAKE_TEMPORARY_FOLDERS):
        source, target = folder / "fp32.onnx", folder / "int8.onnx"
        plain = deepcopy(backbone)
        del plain.graph.value_info[:]  # the quantiser transposes weights, then trips over their old shapes
        onnx.save(plain, source)
        if weights["MatMul"] > weights["Conv"]:
            quantization.quantize_dynamic(source, target, ["MatMul"], per_channel=True, reduce_range=True)
        else:
            quantization.quantize_static(
                source,
                target,
                _Images(sample),
                nodes_to_quantize=_convolutional_part(backbone),
                per_channel=True,
                reduce_range=True,  # 7-bit weights: without VNNI, 8-bit sums overflow and answers would differ
                activation_type=quantization.QuantType.QUInt8,
            )
        return _with_half_filters(onnx.load(target))


def corrected(layer: LastLayer, exact: np.ndarray, rounded: np.ndarray) -> tuple[LastLayer, float]:
    """The last layer that best gets the `exact` features' logits from the `rounded` ones, both (N, F).

    Also the share of diagnoses that stay, each image judged by a layer that was fitted without it.
    """
    wanted, logits = layer.logits(exact), layer.logits(rounded)
    if len(exact) >= _FEWEST_TO_CORRECT:
        features, errors = rounded.astype(float), wanted - logits
        ridge = RidgeCV(np.logspace(-1, 5, 13)).fit(features, errors)
        layer = LastLayer(layer.weights + ridge.coef_.T, layer.bias + ridge.intercept_)
        logits += cross_val_predict(ridge, features, errors)
    return layer, float(np.mean(logits.argmax(axis=1) == wanted.argmax(axis=1)))


def _with_half_filters(backbone: onnx.ModelProto) -> onnx.ModelProto:
    """Filters that stay floats are stored in 16 bits. ONNX Runtime widens them once, as it opens the file."""
    filters = {node.input[1] for node in backbone.graph.node if node.op_type == "Conv"}
    for tensor in backbone.graph.initializer:
        if (name := tensor.name) in filters:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), f"{name}_half"))
            cast = onnx.helper.make_node("Cast", [tensor.name], [name], f"{name}_widen", to=onnx.TensorProto.FLOAT)
            backbone.graph.node.insert(0, cast)
    return backbone


def _convolutional_part(backbone: onnx.ModelProto) -> list[str]:
    """The nodes from the first convolution to the last. What lies outside is cheap, and is better left exact."""
    after: set[str] = set()
    for node in backbone.graph.node:
        if node.op_type == "Conv" or after.intersection(node.input):
            after.update(node.output)
    needed: set[str] = set()
    names = []
    for node in reversed(backbone.graph.node):
        if node.op_type == "Conv" or needed.intersection(node.output):
            needed.update(node.input)
            if after.intersection(node.output):
                names.append(node.name)
    return names
