"""What the page needs beyond the API: pictures that any browser can show, and the CSV."""

import base64
from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO, StringIO
from typing import Any

from PIL import Image

from lesionlab.errors import UnreadableImageError
from lesionlab.files import write_rows
from lesionlab.images.sources import may_be_image
from lesionlab.model.heatmaps import overlay
from lesionlab.model.inputs import Upload, picture
from lesionlab.model.prediction import Prediction, csv_header
from lesionlab.model.prevalence import Prevalence
from lesionlab.model.session import Model
from lesionlab.web.schemas import Answer

_PREVIEW = (640, 640)


def illustrated(model: Model, upload: Upload, prevalence: Prevalence) -> dict[str, Any]:
    """An image's `prediction`, with its `preview` and `heatmap` as data URLs where it has them."""
    try:
        image = picture(upload, model.card.preparation)
    except UnreadableImageError:
        return {"prediction": model.predict([upload])[0].to_json()}  # the cause, in `predict`'s own words
    (prediction,) = model.predict([image], heatmaps=True, prevalence=prevalence, channels="rgb")
    image.thumbnail(_PREVIEW)
    result = {"prediction": replace(prediction, image=upload.name).to_json(), "preview": _data_url(image)}
    if prediction.heatmap is not None:
        result["heatmap"] = _data_url(overlay(image, prediction.heatmap))
    return result


def are_images(names: Sequence[str]) -> list[bool]:
    """Which files of a dropped folder to send."""
    return list(map(may_be_image, names))


def as_csv(answers: Sequence[Answer], classes: Sequence[str]) -> bytes:
    """The file that `predict --out` writes for these answers."""
    text = StringIO(newline="")
    write_rows(text, csv_header(classes), (Prediction(**answer.model_dump()).to_row(classes) for answer in answers))
    return text.getvalue().encode()


def _data_url(image: Image.Image) -> str:
    jpeg = BytesIO()
    image.save(jpeg, "JPEG", quality=85)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
