import json
from pathlib import Path

import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lesionlab import LesionlabError, load_model
from lesionlab.model.file import read_card, write_model_file

STORED = Path(__file__).parents[1] / "stored" / "format-1" / "run" / "model.onnx"


@pytest.fixture(scope="module")
def sealed(tmp_path_factory):
    path = tmp_path_factory.mktemp("sealed") / "model.onnx"
    write_model_file(path, STORED.read_bytes(), read_card(STORED))
    return path


def with_card(source, target, change):
    model = onnx.load(source)
    card = json.loads(model.metadata_props[0].value)
    change(card)
    model.metadata_props[0].value = json.dumps(card)
    onnx.save(model, target)
    return target


def flipped(source, target, place, bit=0):
    data = bytearray(source.read_bytes())
    data[place] ^= 1 << bit
    target.write_bytes(data)
    return target


def test_a_file_from_before_checksums_opens_and_gets_one_when_written_again(sealed):
    old, new = load_model(STORED).card, load_model(sealed).card
    assert old.checksum is None
    assert new.checksum.startswith("sha256:")
    assert new.model_copy(update={"checksum": None}) == old
    assert onnx.load(sealed).graph == onnx.load(STORED).graph


def test_a_card_can_be_replaced(sealed, tmp_path):
    model, card = sealed.read_bytes(), read_card(sealed)
    stricter = card.model_copy(update={"thresholds": card.thresholds.model_copy(update={"refer": 0.125})})
    write_model_file(tmp_path / "model.onnx", model, stricter)
    assert load_model(tmp_path).card.thresholds.refer == 0.125
    assert len(onnx.load(tmp_path / "model.onnx").metadata_props) == 1


@given(share=st.floats(0, 1), bit=st.integers(0, 7))
def test_one_wrong_bit_anywhere_in_the_graph_is_refused(sealed, share, bit):
    graph = onnx.load(sealed).graph.SerializeToString()
    place = sealed.read_bytes().index(graph) + round(share * (len(graph) - 1))
    with pytest.raises(LesionlabError, match="checksum"):
        load_model(flipped(sealed, sealed.with_name("damaged.onnx"), place, bit))


def test_a_damaged_threshold_is_refused(sealed, tmp_path):
    with pytest.raises(LesionlabError, match="checksum"):
        load_model(with_card(sealed, tmp_path / "a.onnx", lambda card: card["thresholds"].update(refer=0.99)))


def test_damage_to_the_built_in_model_is_refused(tmp_path):
    with pytest.raises(LesionlabError, match="checksum"):
        load_model(flipped(load_model().path, tmp_path / "copy.onnx", 20_000_000))


@pytest.mark.parametrize("text", ["", "[]", "null", '"card"', '{"format": "one"}', '{"format": 1}', "[" * 10**5])
def test_a_foreign_card_is_refused(tmp_path, text):
    model = onnx.load(STORED)
    model.metadata_props[0].value = text
    onnx.save(model, tmp_path / "model.onnx")
    with pytest.raises(LesionlabError, match="not lesionlab's"):
        load_model(tmp_path)


@pytest.mark.parametrize(
    "change",
    [
        {"recipe": {}},
        {"names": {}},
        {"class_mix": {}},
        {"fingerprints": ["a"]},
        {"crop": 0},
        {"classes": ["cat", "dog"]},
    ],
)
def test_a_card_that_would_fail_later_is_refused_on_opening(tmp_path, change):
    with pytest.raises(LesionlabError, match="damaged"):
        load_model(with_card(STORED, tmp_path / "a.onnx", lambda card: card.update(change)))


@pytest.mark.parametrize("change", [{"classes": ["mel", "nv"]}, {"preparation": {"size": 11}}])
def test_a_card_of_another_model_is_refused(tmp_path, change):
    with pytest.raises(LesionlabError, match="not the one that its card describes"):
        load_model(with_card(STORED, tmp_path / "a.onnx", lambda card: card.update(change)))


def test_a_valid_card_on_a_foreign_graph_is_refused(tmp_path):
    text = '<ir_version: 10, opset_import: ["" : 20]> other (float[N, 3] x) => (float[N, 3] y) { y = Relu(x) }'
    write_model_file(
        tmp_path / "model.onnx", onnx.parser.parse_model(text).SerializeToString(), load_model(STORED).card
    )
    with pytest.raises(LesionlabError, match="not the one that its card describes"):
        load_model(tmp_path)


def test_newer_keys_are_passed_over_unless_they_change_the_input(sealed, tmp_path):
    def add_keys(card):
        for part in (card, card["thresholds"], card["recipe"], card["scores"], card["scores"]["test"]):
            part["newer"] = {"nested": [1]}

    lesion = STORED.parents[1] / "lesion.png"
    assert load_model(with_card(sealed, tmp_path / "a.onnx", add_keys)).predict(lesion) == load_model(STORED).predict(
        lesion
    )
    with pytest.raises(LesionlabError, match=r"new way \(hair\). Upgrade"):
        load_model(with_card(sealed, tmp_path / "b.onnx", lambda card: card["preparation"].update(hair=True)))
