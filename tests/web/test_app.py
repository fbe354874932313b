import csv
import io
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import httpx
import pytest
from PIL import Image

from lesionlab.errors import UsageError
from lesionlab.model.prediction import Prediction
from lesionlab.web.app import create_app


@pytest.fixture(scope="module")
def client(url):
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        yield client


def files(*paths):
    return [("images", (path.name, path.read_bytes())) for path in paths]


def from_python(model, paths, **options):
    answers = model.predict(paths, **options)
    return [replace(answer, image=path.name).to_json() for answer, path in zip(answers, paths, strict=True)]


def test_the_api_gives_pythons_answers_in_order(client, model, photographs):
    assert client.post("/predict", files=files(*photographs)).json() == from_python(model, photographs)


def test_the_page_gets_pythons_answers_for_a_large_sideways_photograph(client, model, photographs, tmp_path):
    sideways = Image.Exif()
    sideways[0x0112] = 6
    Image.open(photographs[0]).resize((1600, 1200)).save(tmp_path / "large.jpg", exif=sideways)
    (result,) = client.post("/page/results", files=files(tmp_path / "large.jpg")).json()
    assert [result["prediction"]] == from_python(model, [tmp_path / "large.jpg"])


def test_each_image_of_a_mixed_batch_gets_its_own_status(client, photographs, stripes):
    jpeg = photographs[0].read_bytes()
    batch = {"half.jpg": jpeg[: len(jpeg) // 2], "nævus 痣.jpg": jpeg, "stripes.png": stripes, "empty.png": b""}
    answers = client.post("/predict", files=[("images", file) for file in batch.items()]).json()
    assert [answer["image"] for answer in answers] == list(batch)
    assert [answer["status"] for answer in answers] == ["unreadable", "ok", "unfamiliar", "unreadable"]
    assert [answer["refer"] is None for answer in answers] == [True, False, True, True]


def test_clients_at_once_each_get_their_own_answer(client, model, photographs):
    paths = photographs * 8
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda path: client.post("/predict", files=files(path)).json()[0], paths))
    assert answers == from_python(model, photographs) * 8


def test_prevalence_reweights_the_api_and_the_page_alike(running, model, photographs):
    mix = {code: place + 1 for place, code in enumerate(model.card.classes)}
    expected = from_python(model, photographs[:1], prevalence=mix)
    with running(prevalence=mix) as url, httpx.Client(base_url=url, trust_env=False) as client:
        assert client.post("/predict", files=files(photographs[0])).json() == expected
        assert client.post("/page/results", files=files(photographs[0])).json()[0]["prediction"] == expected[0]
        shares = client.get("/model").json()["prevalence"]
    assert shares == pytest.approx({code: count / sum(mix.values()) for code, count in mix.items()})


def test_a_wrong_prevalence_is_refused_at_the_start(model):
    with pytest.raises(UsageError, match="--prevalence"):
        create_app(model, prevalence="mel=1")


def test_the_card_is_served_without_its_fingerprints(client, model):
    card = client.get("/model").json()
    assert card["classes"] == model.card.classes
    assert "not a medical device" in card["note"]
    assert "fingerprints" not in card


def test_the_schema_describes_the_api(client):
    schema = client.get("/openapi.json").json()
    assert set(schema["paths"]) == {"/predict", "/model", "/health"}
    form = schema["paths"]["/predict"]["post"]["requestBody"]["content"]["multipart/form-data"]["schema"]
    assert form["required"] == ["images"]
    assert list(schema["components"]["schemas"]["Answer"]["properties"]) == list(Prediction("", "ok", "").to_json())


@pytest.mark.parametrize("path", ["/docs", "/redoc", "/static/%2e%2e/app.py"])
def test_nothing_else_is_served(client, path):
    assert client.get(path).status_code == 404


def test_a_name_cannot_become_a_formula_in_the_csv(client):
    answers = client.post("/predict", files={"images": ("=1+1.jpg", b"")}).json()
    (row,) = csv.DictReader(io.StringIO(client.post("/page/csv", json={"classes": [], "rows": answers}).text))
    assert (row["image"], row["status"], row["refer"]) == ("'=1+1.jpg", "unreadable", "")
    assert client.post("/page/csv", json={"classes": [], "rows": [{"image": 3}]}).status_code == 422
