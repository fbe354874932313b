"""What the page needs beyond the API: pictures that any browser can show, and the CSV."""

import base64
from dataclasses import replace
from io import BytesIO
from typing import Any

from PIL import Image

from lesionlab.errors import UnreadableImageError
from lesionlab.files import spreadsheet_csv
from lesionlab.model.heatmaps import overlay
from lesionlab.model.inputs import Upload, picture
from lesionlab.model.prediction import Prediction, csv_header
from lesionlab.model.prevalence import Prevalence
from lesionlab.model.session import Model
from lesionlab.web.schemas import Table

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


def as_csv(table: Table) -> str:
    """The file that `predict --out` writes for these answers."""
    rows = (Prediction(**row.model_dump()).to_row(table.classes) for row in table.rows)
    return spreadsheet_csv(csv_header(table.classes), rows)


def _data_url(image: Image.Image) -> str:
    jpeg = BytesIO()
    image.save(jpeg, "JPEG", quality=85)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
