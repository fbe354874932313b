import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from lesionlab.datasets import download
from lesionlab.datasets.listing import list_dataset
from lesionlab.errors import LesionlabError
from lesionlab.tables.options import ReadOptions


@pytest.fixture
def dataverse(tmp_path, monkeypatch):
    """A stand-in on the loopback address, with a table and a zip of one image."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("a.jpg", "image")
    files = {"1": b"image_id,dx\na,mel\n", "2": packed.getvalue()} | {
        "MILK10k_Training_GroundTruth.csv": b"lesion_id,MEL,NV\nIL_1,0.0,1.0\n",
        "MILK10k_Training_Metadata.csv": b"lesion_id,isic_id\nIL_1,a\n",
        "MILK10k_Training_Supplement.csv": b"isic_id,diagnosis_full\na,Scar\n",
        "MILK10k_Training_Input.zip": packed.getvalue(),
    }
    state = SimpleNamespace(fault=None, faulty="/2", requests=0, folder=tmp_path / "cache/downloads/ham10000")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests += 1
            content, fault = files[self.path[1:]], state.fault if self.path == state.faulty else None
            content = b"<html>lesion_id</html>" if fault == "page" else content
            self.send_response(503 if fault == "busy" else 200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write({"cut": content[:20], "changed": content[::-1]}.get(fault, content))

        def log_message(self, *arguments):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    names = {"1": "HAM10000_metadata", "2": "images.zip"}
    remotes = [download.Remote(names[number], number, hashlib.md5(files[number]).hexdigest()) for number in names]
    base = f"http://127.0.0.1:{server.server_port}/"
    local = {name: download.DOWNLOADS[name]._replace(base=base) for name in download.DOWNLOADS}
    monkeypatch.setattr(download, "DOWNLOADS", local | {"ham10000": local["ham10000"]._replace(files=remotes)})
    monkeypatch.setenv("LESIONLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    yield state
    server.shutdown()
    server.server_close()


def test_a_named_dataset_is_downloaded_once_with_its_licence_shown(dataverse, capsys):
    assert list_dataset("ham10000", ReadOptions()).classes == ["mel"]
    assert "CC BY-NC 4.0" in capsys.readouterr().err
    assert list_dataset("ham10000", ReadOptions()).classes == ["mel"]
    assert dataverse.requests == 2


@pytest.mark.parametrize(("fault", "cause"), [("cut", "connection"), ("changed", "checksum"), ("busy", "503")])
def test_a_broken_download_never_passes_for_a_whole_one(dataverse, fault, cause):
    dataverse.fault = fault
    with pytest.raises(LesionlabError, match=rf"images\.zip.*{cause}"):
        download.locate("ham10000")
    assert [file.name for file in dataverse.folder.iterdir()] == ["HAM10000_metadata"]
    dataverse.fault = None
    assert len(list_dataset("ham10000", ReadOptions()).rows) == 1


@pytest.mark.parametrize("file", ["Metadata.csv", "Input.zip"])
@pytest.mark.parametrize("fault", ["cut", "page"])
def test_milk10k_is_checked_by_its_form_for_want_of_checksums(dataverse, file, fault):
    dataverse.fault, dataverse.faulty = fault, f"/MILK10k_Training_{file}"
    with pytest.raises(LesionlabError, match=file):
        download.locate("milk10k")
    dataverse.fault = None
    assert list_dataset("milk10k", ReadOptions()).classes == list_dataset("MILK10k", ReadOptions()).classes == ["nv"]
    assert dataverse.requests == 5


def test_a_local_folder_wins_over_the_name(dataverse, tmp_path):
    (tmp_path / "ham10000").mkdir()
    assert download.locate("ham10000").resolve() == (tmp_path / "ham10000").resolve()
    assert dataverse.requests == 0


def test_data_that_is_not_there_lists_the_names(tmp_path):
    with pytest.raises(LesionlabError, match=r"does not exist.*ham10000, isic2018-test, milk10k"):
        download.locate(tmp_path / "ham1000")
