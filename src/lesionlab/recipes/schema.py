"""Every setting of a method, with its limits. docs/recipes.md explains them."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, ValidationInfo, field_validator, model_validator

from lesionlab.images.preparation import Preparation

RECIPE_FORMAT = 1

Share = Annotated[float, Field(ge=0, lt=1)]
Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]
HeldOut = Annotated[float, Field(gt=0, lt=0.5)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]

_AFTER = "Marks a setting that training does not depend on."
_STRIDE = 32  # of most backbones, which would lose the edge of other sizes


class Range(BaseModel, frozen=True, extra="forbid"):
    """The values that `tune` may try for one setting."""

    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("low must be under high, and over 0 on a log scale")
        return self


class Recipe(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True):
    """A method. The defaults suit fine-tuning a pretrained network."""

    name: str = "custom"

    network: str = "convnext_tiny.fb_in22k_ft_in1k"
    weights: str = "pretrained"
    dropout: Share = 0.0
    drop_path: Share = 0.0
    freeze: Share = 0.0
    freeze_depthwise: bool = False

    size: Annotated[int, Field(ge=16, le=1024)] = 224
    start_scale: Annotated[float, Field(gt=0, le=1)] = 1.0
    crop: Annotated[float, Field(ge=0.5, le=1)] = 0.9
    bilateral: bool = False
    segment: bool = False

    per_class: Annotated[int, Field(ge=0, le=1_000_000)] = 0
    oversample: Annotated[float, Field(ge=0, le=1)] = 0.0
    balance_sources: Annotated[float, Field(ge=0, le=1)] = 0.0
    clinical_weight: Positive = 1.0
    sample_lesions: bool = True
    loss: Literal["adjusted", "weighted", "plain"] = "adjusted"
    adjust_sources: bool = True

    rotation: Annotated[float, Field(ge=0, le=360)] = 180.0
    flips: bool = True
    zoom: tuple[Positive, Positive] = (0.6, 1.05)
    stretch: Share = 0.1
    shift: Share = 0.06
    edges: Literal["reflect", "nearest"] = "reflect"
    colour: Share = 0.25
    tint: Share = 0.08
    noise: Share = 0.0
    border: Share = 0.0
    gamma: Share = 0.0
    blur: Share = 0.0
    vignette: Share = 0.0
    jpeg: Share = 0.0

    epochs: Annotated[int, Field(ge=1, le=10_000)] = 20
    batch_size: Annotated[int, Field(ge=2, le=8192)] = 32
    optimizer: Literal["adamw", "adam", "adagrad", "sgd"] = "adamw"
    learning_rate: Positive = 0.0003
    epsilon: Positive = 1e-8
    weight_decay: NotNegative = 0.05
    layer_decay: Annotated[float, Field(gt=0, le=1)] = 1.0
    schedule: Literal["cosine", "constant", "inverse_time"] = "cosine"
    warmup: Share = 0.08
    rate_decay: NotNegative = 0.04
    clip: NotNegative = 1.0
    average: Share = 0.08
    keep: Literal["last", "best"] = "last"
    precision: Literal["auto", "fp32"] = "auto"

    views: Annotated[Literal[1, 2, 4, 8], _AFTER] = 4
    quantise: Annotated[bool, _AFTER] = False
    calibrate: Annotated[bool, _AFTER] = True
    sensitivity: Annotated[float, Field(gt=0, lt=1), _AFTER] = 0.95
    coverage: Annotated[float, Field(gt=0, lt=1), _AFTER] = 0.9

    seed: Seed = 0
    split_seed: Seed = 0
    validation_share: HeldOut = 0.15
    test_share: HeldOut = 0.15

    search: dict[str, Range | Annotated[list[Any], Field(min_length=1)]] = {}

    @field_validator("network", "edges", "loss", "optimizer", "schedule", "keep", "precision", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("*", mode="before")
    @classmethod
    def _true_is_no_number(cls, value: object, field: ValidationInfo) -> object:
        if isinstance(value, bool) and cls.model_fields[str(field.field_name)].annotation is not bool:
            raise ValueError("true and false do not suit this setting")
        return value

    @field_validator("zoom")
    @classmethod
    def _ordered(cls, zoom: tuple[float, float]) -> tuple[float, float]:
        if zoom[0] > zoom[1]:
            raise ValueError("give the smaller value first")
        return zoom

    @property
    def shares(self) -> dict[str, float]:
        return {"test": self.test_share, "validation": self.validation_share}

    @property
    def preparation(self) -> Preparation:
        return Preparation(self.input_size, self.bilateral, self.segment)

    @property
    def input_size(self) -> int:
        """The side of a prepared image, whose middle `size` pixels are what prediction looks at."""
        return self.size + 2 * round(self.size * (1 / self.crop - 1) / 2)

    def epoch_size(self, epoch: int) -> int:
        """The side of this epoch's images, which grows from about `start_scale` of `size` to all of it."""
        shortfall = self.size * (1 - self.start_scale) * (1 - (epoch + 1) / self.epochs)
        return max(self.size - _STRIDE * round(shortfall / _STRIDE), min(self.size, 2 * _STRIDE))


AFTER_TRAINING = tuple(name for name, field in Recipe.model_fields.items() if _AFTER in field.metadata)
