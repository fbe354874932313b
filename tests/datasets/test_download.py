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
    files = {"1": b"image_id,dx\na,mel\n", "2": packed.getvalue()}
    state = SimpleNamespace(fault=None, requests=0, folder=tmp_path / "cache/downloads/ham10000")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests += 1
            content, fault = files[self.path[1:]], state.fault if self.path == "/2" else None
            self.send_response(503 if fault == "busy" else 200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write({"cut": content[:20], "changed": content[::-1]}.get(fault, content))

        def log_message(self, *arguments):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    names = {"1": "HAM10000_metadata", "2": "images.zip"}
    remotes = [download.Remote(names[number], number, hashlib.md5(files[number]).hexdigest()) for number in files]
    monkeypatch.setattr(download, "DATAVERSE", f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.setitem(download.DOWNLOADS, "ham10000", remotes)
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


def test_a_local_folder_wins_over_the_name(dataverse, tmp_path):
    (tmp_path / "ham10000").mkdir()
    assert download.locate("ham10000").resolve() == (tmp_path / "ham10000").resolve()
    assert dataverse.requests == 0


def test_data_that_is_not_there_lists_the_names(tmp_path):
    with pytest.raises(LesionlabError, match=r"does not exist.*ham10000 and isic2018-test"):
        download.locate(tmp_path / "ham1000")
