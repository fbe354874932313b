"""The options of every command that takes DATA."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class ReadOptions:
    """How to read DATA. Each field is an option of every command that takes DATA."""

    images: Path | str | None = None
    sheet: str | None = None
    image_column: str | None = None
    label_column: str | None = None
    lesion_column: str | None = None
    patient_column: str | None = None
    split_column: str | None = None
    source_column: str | None = None
    relabel: Mapping[str, str | None] = field(default_factory=dict)  # None drops the class
    malignant: Sequence[str] | None = None  # once given, the other unknown classes are benign
    skip_bad: bool = False
    second_photographs: bool = True

    def __post_init__(self) -> None:
        if isinstance(self.malignant, str):  # or it would be read letter by letter
            object.__setattr__(self, "malignant", self.malignant.split(","))
        if self.second_photographs is None:  # "not given" must not turn the search off
            object.__setattr__(self, "second_photographs", True)
