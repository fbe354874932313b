import http.client
import json
import os
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lesionlab.web import intake

MULTIPART = {"Content-Type": "multipart/form-data; boundary=edge"}
PART = b'--edge\r\nContent-Disposition: form-data; name="images"; filename="a.jpg"\r\n\r\n'


@pytest.fixture(scope="module")
def client(url):
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        yield client


def unfinished(url, headers, start):
    """The status and reason that come back while an upload is still open."""
    with closing(http.client.HTTPConnection(url.removeprefix("http://"), timeout=60)) as connection:
        connection.putrequest("POST", "/predict")
        for header in (MULTIPART | headers).items():
            connection.putheader(*header)
        connection.endheaders(start)
        response = connection.getresponse()
        return response.status, json.load(response)["detail"]


def test_an_upload_that_declares_too_much_is_refused_unread(url):
    status, reason = unfinished(url, {"Content-Length": 300_000_000}, PART)
    assert status == 413
    assert "200 MB" in reason


def test_an_upload_of_unknown_length_is_refused_once_it_passes_the_limit(url, monkeypatch):
    monkeypatch.setattr(intake, "MAX_UPLOAD", 0)
    chunk = PART + bytes(1_100_000)
    assert unfinished(url, {"Transfer-Encoding": "chunked"}, b"%x\r\n%s\r\n" % (len(chunk), chunk))[0] == 413


def test_a_stalled_upload_is_dropped(url, monkeypatch):
    monkeypatch.setattr(intake, "STALL_SECONDS", 0.05)
    assert unfinished(url, {"Content-Length": 1000}, PART)[0] == 408


WHOLE = PART + b"one\r\n" + PART + b"two\r\n--edge--"


@given(st.sampled_from(["/predict", "/page/results", "/page/zip"]), st.integers(0, len(WHOLE) - 1))
def test_an_upload_that_is_cut_off_anywhere_is_refused(client, route, length):
    assert client.post(route, content=WHOLE[:length], headers=MULTIPART).status_code == 400


def test_an_upload_needs_nothing_after_its_closing_boundary(client):
    assert len(client.post("/predict", content=WHOLE, headers=MULTIPART).json()) == 2


def test_a_zip_in_a_zip_never_touches_the_disk(client, zipped, monkeypatch):
    monkeypatch.delattr(tempfile.SpooledTemporaryFile, "rollover")
    image = os.urandom(2_000_000)
    upload = {"images": ("outer.zip", zipped({"inner.zip": zipped({"a.jpg": image})}))}
    assert image in client.post("/page/zip", files=upload).content


def test_a_zip_holds_room_for_what_it_unpacks_to_until_it_is_answered(client, zipped, monkeypatch):
    upload = {"images": ("a.zip", zipped({"a.jpg": "x"}))}
    statuses = [client.post("/page/zip", files=upload).status_code for _ in range(3)]
    monkeypatch.setattr(intake, "MAX_HELD", intake.MAX_UPLOAD)
    statuses += [client.post(route, files=upload).status_code for route in ("/page/zip", "/predict")]
    assert statuses == [200, 200, 200, 503, 200]


def test_a_client_that_never_reads_its_zip_does_not_keep_the_room(url, client, zipped, monkeypatch):
    monkeypatch.setattr(intake, "STALL_SECONDS", 0.5)
    body = PART.replace(b"a.jpg", b"a.zip") + zipped({"a.jpg": bytes(40_000_000)}) + b"\r\n--edge--"
    with closing(http.client.HTTPConnection(url.removeprefix("http://"), timeout=60)) as connection:
        connection.request("POST", "/page/zip", body, MULTIPART)
        with connection.getresponse():
            tries = (client.post("/page/zip", files={"images": ("b.zip", zipped({}))}) for _ in range(10_000))
            assert any(response.status_code == 200 for response in tries)


def test_a_large_upload_never_touches_the_disk(client, monkeypatch):
    monkeypatch.delattr(tempfile.SpooledTemporaryFile, "rollover")
    assert client.post("/predict", files={"images": ("a.jpg", bytes(3_000_000))}).json()[0]["status"] == "unreadable"


@pytest.mark.parametrize(("limit", "value"), [("MAX_REQUESTS", 1), ("MAX_HELD", 1500)])
def test_a_full_server_says_so_stays_healthy_and_recovers(client, model, monkeypatch, limit, value):
    started, finish = threading.Event(), threading.Event()

    def slow(*_, **__):
        started.set()
        finish.wait(60)
        return []

    def upload():
        return client.post("/predict", files={"images": ("a.jpg", bytes(1000))})

    monkeypatch.setattr(intake, limit, value)
    monkeypatch.setattr(model, "stream", slow)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(upload)
        started.wait(60)
        refused, health = upload(), client.get("/health")
        finish.set()
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    assert [health.status_code, first.result().status_code, upload().status_code] == [200, 200, 200]


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (415, {}),
        (415, {"json": {"images": []}}),
        (422, {"files": {"image": ("a.jpg", b"x")}}),
        (422, {"files": {"images": (None, "a.jpg")}}),
        (422, {"content": b"--edge--\r\n", "headers": MULTIPART}),
        (400, {"content": b"no parts", "headers": MULTIPART}),
        (400, {"files": [("images", ("a.jpg", b""))] * 2001}),
    ],
)
def test_a_wrong_call_gets_a_reason(client, status, body):
    response = client.post("/predict", **body)
    assert response.status_code == status
    assert "upload" in response.json()["detail"] or "curl -F images=@" in response.json()["detail"]
