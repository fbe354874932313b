import numpy as np
import pytest
from PIL import Image

from lesionlab import load_model
from lesionlab.model.heatmaps import heatmap, overlay


def hottest(heat):
    return np.array(np.unravel_index(heat.argmax(), heat.shape)) / len(heat)


def test_a_map_is_hot_where_the_diagnosis_beats_the_other_classes(tiny_model):
    maps = np.zeros((7, 5, 5))
    maps[:, 2, 2], maps[3, 0, 4] = 9, 1
    heat = heatmap(None, 3, maps, load_model(tiny_model).card, None)
    assert hottest(heat) == pytest.approx([0.14, 0.86], abs=0.08)
    assert (heat.min(), heat.max()) == (0, 1)


def test_occlusion_finds_the_patch_that_the_answer_rests_on(tiny_model):
    pixels = np.zeros((70, 70, 3), np.uint8)
    pixels[50:60, 10:20] = 255

    def run(images):
        brightness = 0.1 + 20 * images.mean(axis=(1, 2, 3)) / 255
        return {"probabilities": np.column_stack([brightness, 1 - brightness])}

    assert hottest(heatmap(pixels, 0, None, load_model(tiny_model).card, run)) == pytest.approx([0.79, 0.21], abs=0.03)


def test_a_papers_network_gets_a_heat_map_too(paper_run, new_lesions):
    answers = load_model(paper_run.folder).predict(sorted((new_lesions / "images").iterdir())[:3], heatmaps=True)
    assert {answer.heatmap.shape for answer in answers if answer.status == "ok"} == {(64, 64)}


def test_an_overlay_changes_only_what_is_hot():
    heat = np.zeros((64, 64))
    heat[:16] = 1
    shown = np.asarray(overlay(Image.new("RGB", (100, 80), (50, 50, 50)), heat))
    assert (shown[30:] == 50).all()
    assert (shown[:15, :, 0] > 150).all()
