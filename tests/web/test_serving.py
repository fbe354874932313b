import json
import re
import signal
import socket
import subprocess
import sys
from types import SimpleNamespace

import httpx
import pytest
from starlette.testclient import TestClient

from lesionlab.errors import LesionlabError, UsageError
from lesionlab.web import serving

COMMAND = [sys.executable, "-m", "lesionlab"]


@pytest.fixture
def started(model, monkeypatch, capsys):
    """What `serve` would run, and what it printed. Whatever the host, the socket stays on loopback."""
    apps, create_server = [], socket.create_server

    class Listener(socket.socket):
        def getsockname(self):
            return self.asked

    def on_loopback(address, family):
        listener = Listener(fileno=create_server(("127.0.0.1", 0)).detach())
        listener.asked = address
        return listener

    def start(**options):
        serving.serve(model, **options)
        return TestClient(apps.pop(), "http://localhost"), capsys.readouterr().err

    monkeypatch.delenv("LESIONLAB_TOKEN", raising=False)
    monkeypatch.setattr(socket, "create_server", on_loopback)
    monkeypatch.setattr(serving, "create_server", lambda app: SimpleNamespace(run=lambda _: apps.append(app)))
    return start


def test_by_default_it_listens_on_loopback_with_no_token(started):
    client, printed = started()
    assert "Open http://127.0.0.1:8000/ in a browser" in printed
    assert client.get("/model").status_code == 200


@pytest.mark.parametrize("token", [None, ""])
def test_listening_elsewhere_generates_a_token(started, token):
    client, printed = started(host="0.0.0.0", token=token)
    (generated,) = re.findall(r"#token=(\S{32})", printed)
    assert client.get("/model").status_code == 401
    assert client.get("/model", headers={"Authorization": f"Bearer {generated}"}).status_code == 200


def test_a_token_from_the_environment_is_used_and_not_printed(started, monkeypatch):
    monkeypatch.setenv("LESIONLAB_TOKEN", "correct-horse\n")
    client, printed = started()
    assert "correct-horse" not in printed
    assert client.get("/model").status_code == 401
    assert client.get("/model", headers={"Authorization": "Bearer correct-horse"}).status_code == 200


def test_a_port_in_use_is_a_clear_error(model):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(LesionlabError, match=r"is in use.*--port"):
        serving.serve(model, port=taken.getsockname()[1])


@pytest.mark.parametrize(("options", "cause"), [({"port": 70000}, "--port"), ({"token": "två ord"}, "token")])
def test_a_wrong_option_is_named(model, options, cause):
    with pytest.raises(UsageError, match=cause):
        serving.serve(model, **options)


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_command_serves_what_predict_prints_logs_nothing_and_stops_quietly(tiny_model, photographs):
    path = photographs[0]
    predict = [*COMMAND, "predict", path.name, "--model", tiny_model, "--json"]
    expected = json.loads(subprocess.run(predict, cwd=path.parent, capture_output=True, check=True).stdout)
    serve = [*COMMAND, "serve", "--model", tiny_model, "--port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            (url,) = re.findall(r"http://\S+", server.stdout.readline())
            upload = {"images": (path.name, path.read_bytes())}
            answers = httpx.post(f"{url}predict", files=upload, trust_env=False, timeout=60).json()
        finally:
            server.send_signal(signal.SIGINT)
        assert answers == [expected]
        assert server.stdout.read().strip().endswith("not a medical device.")
    assert server.returncode == 0
