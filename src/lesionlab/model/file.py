"""The model file: an ONNX model with a card, whose checksum shows that the file is as it was written."""

import hashlib
import json
import mmap
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

from lesionlab.errors import LesionlabError
from lesionlab.files import atomic
from lesionlab.images.preparation import Preparation
from lesionlab.model.card import CARD_KEY, MODEL_FORMAT, Card

# The numbers of fields in onnx.proto: a ModelProto's graph, operator sets and functions; and its metadata.
_COMPUTING = (7, 8, 25)
_METADATA = 14
_LARGEST = 2**31  # bytes; protobuf's limit

# The built-in model is older than checksums, and stored runs know it by its bytes. So its checksum is kept here,
# under its fitted temperature, by which a copy is known too.
_OLDER_CHECKSUMS = {0.5137556135508453: "sha256:949e84f181c169db03b9ca34b5d3cdd624f67fe1c953f10be8b6eb077cb84491"}


def write_model_file(path: Path, model: bytes, card: Card) -> None:
    """Write a serialised ONNX model with `card` and its checksum, in place of any card that it had."""
    import onnx

    graph = onnx.load_model_from_string(model)
    checksum = _checksum(graph.SerializeToString(), json.loads(card.model_dump_json()))
    onnx.helper.set_model_props(graph, {CARD_KEY: card.model_copy(update={"checksum": checksum}).model_dump_json()})
    with atomic(path) as partial:
        partial.write_bytes(graph.SerializeToString())


def read_card(path: Path) -> Card:
    """The card of a model file. A damaged, foreign or newer file is refused."""
    try:
        if path.stat().st_size > _LARGEST:
            raise ValueError("too large")
        # Mapped, not read: once so large a block has been freed, glibc keeps far more of ONNX Runtime's.
        with path.open("rb") as stream:
            model = memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))
        entries = [dict(_fields(entry)) for number, entry in _fields(model) if number == _METADATA]
    except OSError as error:
        raise LesionlabError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, IndexError) as error:
        raise LesionlabError(f"{path} is not a whole ONNX model file. Check the path, or copy it again.") from error
    texts = [bytes(entry.get(2, b"")) for entry in entries if entry.get(1) == CARD_KEY.encode()]
    if not texts:
        raise LesionlabError(f"{path} has no model card: it is cut short, or not lesionlab's. Use a run's model.onnx.")
    try:
        stored = json.loads(texts[-1])
        card = _card(path, stored)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise LesionlabError(f"The model card in {path} is damaged, or not lesionlab's. Copy it again.") from error
    expected = card.checksum or _OLDER_CHECKSUMS.get(card.temperature)
    if expected and expected != _checksum(model, stored):
        raise LesionlabError(f"{path} is damaged or altered: its checksum does not match. Copy or install it again.")
    return card


def _card(path: Path, stored: dict[str, Any]) -> Card:
    if stored["format"] > MODEL_FORMAT:
        raise LesionlabError(f"{path} is in model format {stored['format']}. Upgrade lesionlab to open it.")
    card = Card.model_validate(stored)
    # A key that a later release adds is passed over, unless it changes what the graph must be given.
    if steps := sorted(stored["preparation"].keys() - {field.name for field in fields(Preparation)}):
        raise LesionlabError(f"{path} prepares images in a new way ({', '.join(steps)}). Upgrade lesionlab to open it.")
    by_class = (card.names, card.malignancy, card.class_mix, card.thresholds.candidates)
    if not all(values.keys() >= set(card.classes) for values in by_class) or not 0 < card.crop <= 1:
        raise ValueError("the card does not agree with itself")
    _ = card.seen, card.carried_mix, card.recipe["network"]  # what is read later must be there
    return card


def _checksum(model: bytes | memoryview, card: dict[str, Any]) -> str:
    """SHA-256 of the graph with its weights, and of the card's values that an answer depends on."""
    digest = hashlib.sha256()
    for number, content in _fields(model):
        if number in _COMPUTING:
            digest.update(content)
    deciding = [card[key] for key in ("classes", "malignancy", "class_mix", "preparation")]
    deciding += [card["thresholds"][key] for key in ("refer", "candidates")]
    digest.update(json.dumps(deciding, sort_keys=True).encode())
    return f"sha256:{digest.hexdigest()}"


def _fields(message: bytes | memoryview) -> Iterator[tuple[int, memoryview]]:
    """The number and bytes of a protobuf message's strings and messages. `onnx` takes too long to import for this."""
    rest = memoryview(message)
    while rest:
        tag, rest = _varint(rest)
        length, rest = _varint(rest)
        number, kind = divmod(tag, 8)
        if kind == 2 and length <= len(rest):
            yield number, rest[:length]
            rest = rest[length:]
        elif kind != 0 or number == 0:
            raise ValueError("not a message of ONNX's")


def _varint(data: memoryview) -> tuple[int, memoryview]:
    value = 0
    for place in range(10):
        value |= (data[place] & 0x7F) << 7 * place
        if data[place] < 0x80:
            return value, data[place + 1 :]
    raise ValueError("not a number of protobuf's")
