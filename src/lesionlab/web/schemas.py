"""The forms of the API's answers, for its OpenAPI schema."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from lesionlab.model.card import Card
from lesionlab.web.intake import FIELD


class Answer(BaseModel):
    """One image's answer, as `lesionlab predict --json` prints it."""

    image: str = Field(description="The file name that was sent.")
    status: Literal["ok", "unfamiliar", "unreadable"] = Field(description="Only an `ok` image has a diagnosis.")
    message: str = Field(description="Text to show with the result.")
    diagnosis: str | None = Field(description="The code of the most probable class.")
    probabilities: dict[str, float] = Field(description="A probability for each class code.")
    candidates: list[str] = Field(description="The classes to consider, the most probable first.")
    malignant: float | None = Field(description="The summed probability of the malignant classes, where known.")
    refer: bool | None = Field(description="Whether the referral threshold is met. False does not rule out cancer.")


class Row(Answer):
    """A line of the page's CSV. The page may also have files that the server never answered."""

    status: Literal["ok", "unfamiliar", "unreadable", "unanswered"]  # type: ignore[assignment]


class Table(BaseModel):
    """The page's results. It names the classes, since the server may have another model by now."""

    classes: list[str]
    rows: list[Row]


class About(Card, frozen=True):
    """The model card, without its fingerprints, and how this server uses it."""

    fingerprints: list[str] = Field([], exclude=True)
    prevalence: dict[str, float] | None = Field(description="The class mix that probabilities are re-weighted for.")
    note: str = Field(description="The kind of image that the model is for, and that it is research software.")


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    version: str


class Refusal(BaseModel):
    detail: str


# The body is read by `intake`, so FastAPI cannot derive its schema.
_FILES = {"type": "array", "items": {"type": "string", "format": "binary"}}
_FORM = {"type": "object", "required": [FIELD], "properties": {FIELD: _FILES}}
UPLOAD_BODY = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}}

REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": Refusal, "description": description}
    for status, description in {
        400: "A malformed or cut-off body, too many files, or a Host name that is not served",
        401: "The token is missing or wrong",
        403: "The request comes from another site's page",
        408: "The upload stalled",
        413: "The upload is over the limit",
        415: "The body is not multipart/form-data",
        422: f"No file in `{FIELD}`, or a file in another field",
        503: "The server is busy: try again after `Retry-After` seconds",
    }.items()
}
