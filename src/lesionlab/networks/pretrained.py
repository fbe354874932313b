"""Any timm backbone, by name."""

import difflib
import inspect
from pathlib import Path
from typing import Any

import timm
import torch
from torch import Tensor, nn

from lesionlab.errors import LesionlabError, UsageError
from lesionlab.networks.layers import output_shapes
from lesionlab.recipes.loading import PAPER_NETWORKS
from lesionlab.recipes.schema import Recipe


class TimmBackbone(nn.Module):
    """A timm network with its own normalisation, pooled by the mean over positions."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, recipe: Recipe, load_weights: bool) -> None:
        super().__init__()
        self.timm = _create(recipe, load_weights)
        terms = self.timm.pretrained_cfg.get("license") or "see its model card"
        self.licence = None if recipe.weights == "none" else f"The starting weights of {recipe.network}: {terms}."
        self.dropout = nn.Dropout(recipe.dropout)
        for name, key in (("mean", "mean"), ("deviation", "std")):
            self.register_buffer(name, torch.tensor(self.timm.pretrained_cfg[key]).view(1, 3, 1, 1), persistent=False)
        self._channels_last = getattr(self.timm, "output_fmt", "NCHW") == "NHWC"
        self._prefix = getattr(self.timm, "num_prefix_tokens", 0)
        norms = getattr(getattr(self.timm, "head", None), "norm", None), getattr(self.timm, "fc_norm", None)
        self._normalises = any(isinstance(norm, nn.LayerNorm) for norm in norms)  # after pooling

    def forward(self, images: Tensor) -> Tensor:
        return self.dropout(self.pool(self.positions(images)))

    def positions(self, images: Tensor) -> Tensor:
        """The last layer's output before pooling, in timm's layout for this network."""
        return self.timm.forward_features((images - self.mean) / self.deviation)

    def pool(self, positions: Tensor) -> Tensor:
        return self.timm.forward_head(positions, pre_logits=True)

    def probe(self, size: int) -> tuple[int, str]:
        """The number of features, and the name of a layer that runs about three quarters of the way in."""
        stages = [stage["module"] for stage in getattr(self.timm, "feature_info", [])]
        layers = {layer: name for name, layer in self.timm.named_modules() if not stages or name in stages}
        *inner, (_, pooled) = output_shapes(self, [*layers, self], size)
        ran = [layers[layer] for layer, shape in inner if len(shape) > 1]
        return pooled[0], f"timm.{ran[round(0.75 * len(ran)) - 1]}"

    def grid(self, output: Tensor) -> Tensor:
        """A layer's output as (N, h, w, C), without class tokens."""
        if output.ndim == 3:
            tokens = output[:, self._prefix :]
            return tokens.unflatten(1, (int(tokens.shape[1] ** 0.5), -1))
        return output if self._channels_last else output.permute(0, 2, 3, 1)

    def places(self, positions: Tensor) -> Tensor:
        """(N, h, w, F): each position's own features. Under a linear head, their mean is the image's."""
        grid = self.grid(positions)
        _, height, width, channels = grid.shape
        if positions.ndim == 3:
            alone = grid.reshape(-1, 1, channels).expand(-1, self._prefix + 1, -1)
        else:
            alone = grid.reshape((-1, 1, 1, channels) if self._channels_last else (-1, channels, 1, 1))
        places = self.pool(alone).unflatten(0, (-1, height, width))
        if self._normalises:  # which would make plain skin as loud as the lesion
            places = (
                places * grid.std(dim=3, keepdim=True) / grid.mean(dim=(1, 2), keepdim=True).std(dim=3, keepdim=True)
            )
        return places


def _create(recipe: Recipe, load_weights: bool) -> Any:
    name = recipe.network
    if not timm.is_model(name):
        near = difflib.get_close_matches(name.split(".")[0], timm.list_models(), n=5)
        raise UsageError(
            f'There is no network "{name}". Use {", ".join(PAPER_NETWORKS)} or a name from timm.list_models()'
            + (f", such as {', '.join(near)}." if near else ".")
        )
    options: dict[str, Any] = {"num_classes": 0}
    if recipe.drop_path:
        options["drop_path_rate"] = recipe.drop_path
    try:
        config = timm.get_pretrained_cfg(name)
        if config and config.fixed_input_size:
            options["img_size"] = recipe.size
        with torch.device("meta"):
            outline = timm.create_model(name, **options)
    except (RuntimeError, TypeError, AssertionError) as error:
        tags = ", ".join(timm.list_pretrained(f"{name.split('.')[0]}.*"))
        raise UsageError(f"timm cannot build {name} with these settings: {error} Its weights are: {tags}.") from error
    if getattr(outline, "global_pool", "") == "token" and "fc_norm" in inspect.signature(type(outline)).parameters:
        # A class token gives no heat map. Keeping the norm where it was lets the pretrained weights load whole.
        options.update(global_pool="avg", fc_norm=False)
    if recipe.weights == "none" or not load_weights:
        return timm.create_model(name, **options)
    if recipe.weights == "pretrained":
        try:
            return timm.create_model(name, pretrained=True, **options)
        except Exception as error:  # the hub's client raises many kinds
            raise LesionlabError(
                f"Cannot get the weights of {name} from huggingface.co ({type(error).__name__}). Connect once, or copy "
                f"model.safetensors from huggingface.co/timm/{name} to this machine and pass --set weights=FILE, or "
                "train without them with --set weights=none."
            ) from error
    return _from_file(name, Path(recipe.weights).expanduser(), options)


def _from_file(name: str, file: Path, options: dict[str, Any]) -> nn.Module:
    if file.suffix != ".safetensors" or not file.is_file():
        raise UsageError(f'weights is "pretrained", "none" or a .safetensors file, and {file} is none of those.')
    wrong = LesionlabError(f"{file} does not hold the weights of {name}. Check the network setting.")
    with torch.random.fork_rng([]):
        untrained = timm.create_model(name, **options)
    try:
        source = {"file": str(file), "custom_load": False}
        network = timm.create_model(name, pretrained=True, pretrained_cfg_overlay=source, **options)
    except Exception as error:  # safetensors and each network's loader raise their own kinds
        raise wrong from error
    # timm passes over weights that the file lacks, which leaves them as they were drawn.
    pairs = zip(network.parameters(), untrained.parameters(), strict=True)
    if any(loaded.ndim > 1 and loaded.std() > 0 and torch.equal(loaded, drawn) for loaded, drawn in pairs):
        raise wrong
    return network
