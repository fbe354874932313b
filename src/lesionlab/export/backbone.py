"""From a trained network to an ONNX backbone: uint8 images in, features out, normalisation and views inside."""

import contextlib
import copy
import io
import warnings
from itertools import chain
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from lesionlab.console import remark, track
from lesionlab.errors import LesionlabError
from lesionlab.host import quiet
from lesionlab.images.cache import Pixels
from lesionlab.model.embedding import Exported, embedder, remembering
from lesionlab.model.graph import BACKBONE_OUTPUTS, OPSET, Embedding, LastLayer
from lesionlab.model.runtime import INPUT
from lesionlab.networks.classifier import Classifier
from lesionlab.networks.pretrained import TimmBackbone
from lesionlab.recipes.schema import Recipe
from lesionlab.training.augmentation import middle

_CHECKED_IMAGES = 16
_TOLERANCE = 0.01
_INT8_AGREEMENT = 0.98
# The axes that each view mirrors; views five to eight are the first four transposed.
_MIRRORS = ((), (2, 3), (3,), (2,))


class ExportedBackbone(nn.Module):
    """The network as it is exported, up to its last layer."""

    def __init__(self, network: Classifier, recipe: Recipe) -> None:
        super().__init__()
        self.backbone, self.size, self.views = network.backbone, recipe.size, recipe.views
        self.middle = network.middle

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        pixels = middle(images, self.size)
        views = [pixels.flip(axes) if axes else pixels for axes in _MIRRORS[: self.views]]
        if self.views == 8:
            views += [view.transpose(2, 3) for view in views]
        seen = torch.cat(views)
        middles = []
        with self.backbone.get_submodule(self.middle).register_forward_hook(lambda *call: middles.append(call[-1])):
            if isinstance(self.backbone, TimmBackbone):
                positions = self.backbone.positions(seen)
                features = self.backbone.pool(positions)
                by_view = self.backbone.places(positions).unflatten(0, (self.views, -1))
                places = [torch.stack([_turned_back(by_view[view], view) for view in range(self.views)]).mean(dim=0)]
                grid = self.backbone.grid(middles[0])
            else:
                features, places = self.backbone(seen), []
                grid = middles[0].movedim(1, 3)
        texture = grid.mean(dim=(1, 2))
        features, texture = (each.unflatten(0, (self.views, -1)).mean(dim=0) for each in (features, texture))
        return features, texture, _sharpness(pixels), *places


def export_network(network: Classifier, recipe: Recipe, sample: Pixels) -> Exported:
    """The graph is checked against PyTorch on the first images of `sample`; an int8 one against fp32 on them all."""
    device = network.head.weight.device
    layer = LastLayer(
        *(tensor.detach().cpu().numpy().T.astype(float) for tensor in (network.head.weight, network.head.bias))
    )
    module = ExportedBackbone(network, recipe).eval()
    backbone = _to_onnx(module if device.type == "cpu" else copy.deepcopy(module).cpu(), recipe)
    in_onnx = embedder(backbone)

    @torch.no_grad()
    def in_pytorch(pixels: Pixels) -> Embedding:
        parts = pixels.batches(max(1, recipe.batch_size // recipe.views))
        batches = (torch.from_numpy(part.read()).to(device) for part in track(parts, "Running the model", len(parts)))
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            return Embedding.joined([tensor.cpu().numpy() for tensor in module(batch)[:3]] for batch in batches)

    few = sample.take(slice(_CHECKED_IMAGES))
    exported, original = (layer.logits(embed(few).features) for embed in (in_onnx, in_pytorch))
    if not np.allclose(exported, original, rtol=_TOLERANCE, atol=_TOLERANCE):
        raise LesionlabError(
            f"The exported {recipe.network} does not give PyTorch's answers: logits differ by "
            f"{np.abs(exported - original).max():.3g}. Try another network, or newer onnxscript and onnxruntime."
        )
    # A GPU must not wait for the CPU: now that the two agree, it stands in for the exported graph.
    full = Exported(backbone, layer, in_onnx if device.type == "cpu" else remembering(in_pytorch))
    return _int8_if_faithful(full, sample) if recipe.quantise else full


def _int8_if_faithful(full: Exported, sample: Pixels) -> Exported:
    from lesionlab.export.quantisation import corrected, quantise  # a second of imports

    backbone = quantise(full.backbone, sample)
    embed = embedder(backbone)
    layer, agreement = corrected(full.layer, full.embed(sample).features, embed(sample).features)
    kept = agreement >= _INT8_AGREEMENT
    remark(
        f"int8 gives the fp32 diagnosis for {agreement:.1%} of images, so the model is {'int8' if kept else 'fp32'}."
    )
    return Exported(backbone, layer, embed, quantised=True) if kept else full


def _turned_back(places: Tensor, view: int) -> Tensor:
    """A view's (N, h, w, F), as it lies on the image."""
    places = places.transpose(1, 2) if view >= 4 else places
    return places.flip([axis - 1 for axis in _MIRRORS[view % 4]]) if view % 4 else places


def _sharpness(pixels: Tensor) -> Tensor:
    """The root mean square of the green channel's Laplacian: near 0 for a blank or blurred frame."""
    green = pixels[:, 1]
    around = green[:, :-2, 1:-1] + green[:, 2:, 1:-1] + green[:, 1:-1, :-2] + green[:, 1:-1, 2:]
    return (around - 4 * green[:, 1:-1, 1:-1]).square().mean(dim=(1, 2)).sqrt()


@quiet("torch.onnx", "onnxscript", "onnx_ir")
def _to_onnx(module: ExportedBackbone, recipe: Recipe) -> onnx.ModelProto:
    example = torch.zeros(2, recipe.input_size, recipe.input_size, 3, dtype=torch.uint8)
    names = BACKBONE_OUTPUTS if isinstance(module.backbone, TimmBackbone) else BACKBONE_OUTPUTS[:3]
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            program = torch.onnx.export(
                module.to(memory_format=torch.contiguous_format),
                (example,),
                input_names=[INPUT],
                output_names=names,
                dynamic_shapes=({0: "N"},),
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise LesionlabError(f"PyTorch cannot export {recipe.network} to ONNX. Try another network.") from error
    assert program is not None
    backbone = program.model_proto
    # The exporter's notes hold the paths of source files.
    graph = backbone.graph
    part: Any  # protobuf's messages
    for part in chain([backbone, graph], graph.node, graph.input, graph.output, graph.value_info, graph.initializer):
        del part.metadata_props[:]
        part.ClearField("doc_string")
    return backbone
