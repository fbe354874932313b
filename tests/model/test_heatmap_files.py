import numpy as np
from PIL import Image

import lesionlab


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_a_map_replaces_only_an_earlier_one_of_the_same_image(stored_run, tmp_path, capsys):
    model, maps = lesionlab.load_model(stored_run), tmp_path / "maps"
    lesion = Image.open(stored_run.parent / "lesion.png")
    for patient, angle in (("a", 0), ("b", 180)):
        (tmp_path / patient).mkdir()
        lesion.rotate(angle).save(tmp_path / patient / "1.png")
    lesionlab.predict(tmp_path / "a", model, heatmaps=maps)
    first = contents(maps)
    lesionlab.predict(tmp_path / "b", model, heatmaps=maps)
    both = contents(maps)
    assert sorted(both) == ["1-2.heatmap.png", "1.heatmap.png"]
    assert both["1-2.heatmap.png"] != both["1.heatmap.png"] == first["1.heatmap.png"]
    assert "1-2.heatmap.png" in capsys.readouterr().err
    for patient in "ba":
        lesionlab.predict(tmp_path / patient, model, heatmaps=maps)
    assert contents(maps) == both


def test_a_map_replaces_no_other_file_folder_or_link(stored_run, tmp_path):
    lesion = Image.open(stored_run.parent / "lesion.png")
    lesion.save(tmp_path / "0.heatmap.png")
    (tmp_path / "0-2.heatmap.png").write_text("notes")
    (tmp_path / "0-3.heatmap.png").mkdir()
    (tmp_path / "0-4.heatmap.png").symlink_to("gone")
    before = contents(tmp_path)
    lesionlab.predict(np.asarray(lesion), stored_run, heatmaps=tmp_path)
    assert contents(tmp_path).items() >= before.items()
    assert contents(tmp_path).keys() - before.keys() == {"0-5.heatmap.png"}
