"""The app is called in this process: the names and addresses here are only header text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.testclient import TestClient

from lesionlab.web.app import create_app

TOKEN = "correct-horse"


@pytest.fixture(scope="module")
def local(model):
    return TestClient(create_app(model), "http://localhost:8000")


@pytest.fixture(scope="module")
def shared(model):
    return TestClient(create_app(model, token=TOKEN), "http://clinic.example:8000")


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8000", "127.0.0.1:9000", "[::1]:8000", "[::1]"])
def test_loopback_names_are_served(local, host):
    assert local.get("/model", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize("host", ["other.example", "localhost.other.example:8000", "127.0.0.1.other.example", ""])
@pytest.mark.parametrize("path", ["/", "/model", "/health"])
def test_other_host_names_are_refused(local, host, path):
    assert local.get(path, headers={"Host": host}).status_code == 400


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_requests_from_other_sites_pages_are_refused(local, headers):
    assert local.post("/predict", files={"images": ("a.jpg", b"")}, headers=headers).status_code == 403
    assert local.get("/model", headers=headers).status_code == 403


def test_another_site_may_link_to_the_page_but_not_frame_it(local):
    page = local.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"})
    assert page.status_code == 200
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    assert page.headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize(
    "route",
    ["GET /model", "GET /openapi.json", "POST /predict", "POST /page/results", "POST /page/zip", "GET /page/setup"],
)
def test_with_a_token_the_model_is_closed_to_those_without_it(shared, route):
    assert shared.request(*route.split()).status_code == 401


@pytest.mark.parametrize("path", ["/", "/static/page.js", "/health"])
def test_the_empty_page_and_the_health_check_need_no_token(shared, path):
    assert shared.get(path).status_code == 200


def test_the_token_opens_the_api_under_any_name(shared):
    schema = shared.get("/openapi.json", headers={"Authorization": f"Bearer {TOKEN}"}).json()
    assert schema["paths"]["/predict"]["post"]["security"] == [{"HTTPBearer": []}]


@given(st.text(st.characters(min_codepoint=33, max_codepoint=255)) | st.sampled_from([TOKEN[:-1], TOKEN + "x"]))
def test_no_other_token_does(shared, guess):
    assert shared.get("/model", headers={b"Authorization": f"Bearer {guess}".encode()}).status_code == 401
