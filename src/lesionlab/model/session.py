"""A model file, opened for prediction."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import batched, groupby
from pathlib import Path

import numpy as np

from lesionlab.console import printable, remark, track
from lesionlab.errors import LesionlabError, UnreadableImageError, UsageError
from lesionlab.images.channels import Channels
from lesionlab.images.preparation import prepare
from lesionlab.images.sources import Source
from lesionlab.model.answers import Answers, decide
from lesionlab.model.file import read_card
from lesionlab.model.heatmaps import heatmap
from lesionlab.model.inputs import Input, Inputs, named, picture
from lesionlab.model.prediction import Prediction, predictions
from lesionlab.model.prevalence import Prevalence, class_shares
from lesionlab.model.runtime import INPUT, batch_size, open_session
from lesionlab.parallel import cores, growing_batches, in_parallel

MODEL_FILE = "model.onnx"

BUILT_IN = Path(__file__).with_name("built-in.onnx")


class Model:
    """A classifier and its card. Several threads may use it at once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.card = read_card(path)
        try:
            self._session = open_session(path)  # from bytes, it would hold two more copies of the weights
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise LesionlabError(f"{path} is not a whole ONNX model file. Check the path, or copy it again.") from error
        size, classes = self.card.preparation.size, len(self.card.classes)
        takes = [(given.name, given.type, given.shape[1:]) for given in self._session.get_inputs()]
        gives = {output.name: output.shape[1:] for output in self._session.get_outputs()}
        self._outputs = list(gives)
        answers = [gives.get("probabilities"), gives.get("strangeness"), "features" in gives]
        if takes != [(INPUT, "tensor(uint8)", [size, size, 3])] or answers != [[classes], [], True]:
            raise LesionlabError(
                f"The graph in {path} is not the one that its card describes. Use a run's {MODEL_FILE}."
            )

    def __repr__(self) -> str:
        return printable(f"Model({self.card.recipe['network']}; {', '.join(self.card.classes)}. {self.card.notice})")

    def predict(
        self, images: Inputs, *, heatmaps: bool = False, prevalence: Prevalence = None, channels: Channels = None
    ) -> list[Prediction]:
        """A prediction for each image, in order. One that cannot be read is marked, and raises nothing.

        Args:
            images: One or many files, folders, zips, PIL images or (H, W, 3) arrays.
            heatmaps: Give each answer a `heatmap`.
            prevalence: Re-weight the probabilities: "training", or a share for each class.
            channels: The arrays' order, "rgb" or "bgr". If it is not stated, one that looks like BGR is refused.

        Example:
            load_model().predict(cv2.imread("lesion.jpg"), channels="bgr")[0].diagnosis
        """
        return list(self.stream(images, heatmaps=heatmaps, prevalence=prevalence, channels=channels))

    def stream(
        self,
        images: Inputs,
        *,
        heatmaps: bool = False,
        prevalence: Prevalence = None,
        channels: Channels = None,
        withhold: bool = True,
    ) -> Iterator[Prediction]:
        """As `predict`, each prediction as soon as it is ready. Without `withhold`, unfamiliar images are answered."""
        return self.stream_named(named(images, channels), heatmaps, prevalence, withhold)

    def stream_named(
        self, images: Iterable[tuple[str, Input]], heatmaps: bool, prevalence: Prevalence, withhold: bool
    ) -> Iterator[Prediction]:
        """As `stream`, for images that have been found and named already."""
        mix = class_shares(self.card, prevalence)
        groups = self._tasks(images)
        done = in_parallel(lambda group: self._predict(group, heatmaps, mix, withhold), groups, ahead=2 * cores())
        return (prediction for group in done for prediction in group)

    def answers(self, images: Sequence[Input]) -> Answers:
        """The answers as arrays, for scoring. An unreadable image is an error."""

        def outputs(group: Sequence[tuple[str, Input]]) -> tuple[np.ndarray, np.ndarray]:
            named_outputs = self._run_each([self._pixels(image) for _, image in group])
            return named_outputs["probabilities"], named_outputs["strangeness"]

        groups = list(self._tasks(("", image) for image in images))
        done = track(in_parallel(outputs, groups, ahead=2 * cores()), "Running the model", len(groups))
        return decide(self.card, *map(np.concatenate, zip(*done, strict=True)))

    def run(self, pixels: np.ndarray) -> dict[str, np.ndarray]:
        """The graph's outputs by name, for prepared (N, size, size, 3) uint8 images."""
        return dict(zip(self._outputs, self._session.run(None, {INPUT: pixels}), strict=True))

    def _run_each(self, pixels: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        parts = [self.run(np.stack(batch)) for batch in batched(pixels, batch_size(self._session), strict=False)]
        return {name: np.concatenate([part[name] for part in parts]) for name in self._outputs}

    def _tasks(self, images: Iterable[tuple[str, Input]]) -> Iterator[Sequence[tuple[str, Input]]]:
        """What a thread takes at a time. Pictures in memory may be huge, so only files are taken far ahead."""
        least = batch_size(self._session)
        for files, alike in groupby(images, lambda item: isinstance(item[1], Source)):
            yield from (growing_batches if files else batched)(alike, least)

    def _pixels(self, image: Input) -> np.ndarray:
        return prepare(picture(image, self.card.preparation), self.card.preparation)

    def _predict(
        self, group: Sequence[tuple[str, Input]], heatmaps: bool, mix: np.ndarray | None, withhold: bool
    ) -> list[Prediction]:
        results: dict[int, Prediction] = {}
        pixels: dict[int, np.ndarray] = {}
        for place, (name, image) in enumerate(group):
            try:
                pixels[place] = self._pixels(image)
            except UnreadableImageError as error:
                results[place] = Prediction(name, "unreadable", f"{error} {self.card.notice}")
        if pixels:
            outputs = self._run_each(list(pixels.values()))
            answers = decide(self.card, outputs["probabilities"], outputs["strangeness"], mix)
            meaning = self.card.meaning if mix is None else self.card.reweighted_meaning
            made = predictions([group[place][0] for place in pixels], answers, f"{meaning} {self.card.notice}")
            for row, (place, prediction) in enumerate(zip(pixels, made, strict=True)):
                if withhold:
                    prediction = prediction.withheld(self.card.notice)
                if heatmaps and prediction.diagnosis:
                    maps = outputs["maps"][row] if "maps" in outputs else None
                    index = self.card.classes.index(prediction.diagnosis)
                    prediction = replace(prediction, heatmap=heatmap(pixels[place], index, maps, self.card, self.run))
                results[place] = prediction
        return [results[place] for place in range(len(group))]


def load_model(model: str | os.PathLike[str] | Model | None = None) -> Model:
    """A `Model`, ready to predict. A file that is damaged, foreign or too new is refused.

    Args:
        model: A model file or a run folder. The default is the built-in model.

    Example:
        load_model("runs/quick").predict("photos/")
    """
    if isinstance(model, Model):
        return model
    if model is None:
        remark("Using the built-in model, trained on HAM10000 (CC BY-NC 4.0: no commercial use).")
        return Model(BUILT_IN)
    path = Path(model).expanduser()
    if (path / "fold-1").is_dir():
        raise UsageError(f"{path} holds a model for each fold. Name one, such as {path / 'fold-1'}.")
    if path.is_dir():
        path /= MODEL_FILE
    if not path.is_file():
        raise UsageError(f"There is no model at {path}. Name a model file, or the folder of a finished run.")
    return Model(path)
