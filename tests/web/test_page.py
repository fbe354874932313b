"""The page, in Chromium."""

import base64
import copy
import shutil
from dataclasses import replace
from io import BytesIO

import pillow_heif
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from lesionlab.files import write_csv
from lesionlab.model.inputs import Upload
from lesionlab.model.prediction import csv_header

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PHONE = {"viewport": {"width": 320, "height": 640}, "is_mobile": True, "has_touch": True, "color_scheme": "dark"}

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH: apt-get install chromium")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, url):
    """Opens the page. Every test also fails on a script error, or on a request to another host, even a blocked one."""
    pages, faults = [], []

    def open_page(address=url, fragment="", **device):
        page = browser.new_page(**device)
        own = (f"{address}/", f"blob:{address}/", "data:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(f"{address}/{fragment}")
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults


@pytest.fixture
def uploads(photographs):
    return [Upload(path.name, path.read_bytes()) for path in photographs]


def choose(page, *uploads, button="Choose images"):
    """Add files by keyboard, and give the cards once all are there."""
    cards = page.locator(".result")
    before = cards.count()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).press("Enter")
    chooser.value.set_files([{"name": each.name, "mimeType": "image/jpeg", "buffer": each.data} for each in uploads])
    expect(cards).to_have_count(before + len(uploads))
    return cards


def test_one_image_shows_pythons_answer_with_a_heat_map(visit, model, uploads):
    page = visit()
    (answer,) = model.predict(uploads[-1:])
    card = choose(page, uploads[-1])
    expect(card).to_contain_text("Refer: have this lesion seen")
    expect(card).to_contain_text("Research software, not a medical device")
    expect(card.locator(".summary dd").first).to_have_text(model.card.names[answer.diagnosis])
    for row, (code, probability) in enumerate(sorted(answer.probabilities.items(), key=lambda pair: -pair[1])):
        *name, shown = card.locator(".bars li").nth(row).inner_text().split()
        assert " ".join(name).startswith(model.card.names[code])
        assert int(shown.strip("<>%")) == pytest.approx(100 * probability, abs=1)
    expect(page.get_by_alt_text("Its heat map")).to_be_visible()
    page.get_by_label("Heat maps").press("Space")
    expect(page.get_by_alt_text("Its heat map")).to_be_hidden()


def test_a_batch_is_sorted_shows_bad_files_in_place_and_downloads_as_csv(visit, model, uploads, stripes, tmp_path):
    batch = [Upload("corrupt.jpg", uploads[0].data[:900]), *uploads, Upload('=SUM(1), "né".png', stripes)]
    answers = model.predict(batch)
    page = visit()
    cards = choose(page, *batch)
    ranked = sorted(answers[1:-1], key=lambda answer: -answer.malignant)
    referred, others = ([answer.image for answer in ranked if answer.refer is refer] for refer in (True, False))
    expect(cards.locator("h3")).to_have_text([*referred, batch[-1].name, "corrupt.jpg", *others])
    expect(cards.filter(has_text="corrupt.jpg")).to_contain_text("truncated or damaged")
    expect(cards.filter(has_text="=SUM")).to_contain_text("Unfamiliar image")
    expect(cards.last).to_contain_text("does not rule out cancer")
    assert "safe" not in page.inner_text("body").lower()

    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    classes = model.card.classes
    write_csv(tmp_path / "expected.csv", csv_header(classes), [answer.to_row(classes) for answer in answers])
    assert download.value.path().read_bytes() == (tmp_path / "expected.csv").read_bytes()

    page.get_by_label("Sort by").select_option("Order added")
    expect(cards.locator("h3")).to_have_text([upload.name for upload in batch])
    page.get_by_role("button", name="Clear").click()
    expect(cards).to_have_count(0)


def test_a_heic_photograph_is_answered_and_shown(visit, photographs):
    image, heic = Image.open(photographs[0]), BytesIO()
    pillow_heif.from_pillow(image).save(heic, quality=90)
    card = choose(visit(), Upload("IMG_0001.HEIC", heic.getvalue()))
    expect(card).to_contain_text("Most probable")
    expect(card.locator("img").first).to_have_js_property("naturalWidth", image.width)


def test_names_that_are_html_stay_text(visit, running, model, uploads):
    html = '<img src=x onerror="document.title=1"><b>bold'
    renamed = copy.copy(model)
    renamed.card = model.card.model_copy(update={"names": dict.fromkeys(model.card.classes, html), "licence": html})
    with running(renamed) as url:
        page = visit(url)
        card = choose(page, replace(uploads[0], name=html))
        expect(card.locator("h3")).to_have_text(html)
        assert (page.title(), page.locator("img[src=x]").count()) == ("lesionlab", 0)


def test_files_and_folders_can_be_dropped_and_an_image_pasted(visit, uploads, tmp_path):
    (tmp_path / "clinic/arm").mkdir(parents=True)
    for name in ("loose.jpg", "clinic/arm/1.JPG", "clinic/arm/._1.JPG", "clinic/1_mask.png", "clinic/notes.txt"):
        (tmp_path / name).write_bytes(uploads[0].data)
    page = visit()
    expect(page.get_by_role("button", name="Choose images")).to_be_visible()
    dragged = {"items": [], "files": [str(tmp_path / "loose.jpg"), str(tmp_path / "clinic")], "dragOperationsMask": 1}
    devtools = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 200, "data": dragged})
    expect(page.locator("#tally")).to_have_text("2 images: 2 not flagged")
    page.evaluate(
        """(base64) => {
          const clipboardData = new DataTransfer();
          clipboardData.items.add(new File([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))], "pasted.jpg"));
          document.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
        }""",
        base64.b64encode(uploads[0].data).decode(),
    )
    expect(page.locator(".unflagged h3")).to_have_text(["loose.jpg", "clinic/arm/1.JPG", "pasted.jpg"])


def test_a_phone_is_offered_its_camera_and_nothing_overflows(visit, uploads):
    page = visit(**PHONE)
    expect(page.locator("#camera-note")).to_contain_text("dermatoscope")
    choose(page, replace(uploads[-1], name="x" * 200), button="Take a photograph")
    cards = choose(page, uploads[0], button="Take a photograph")
    expect(cards.filter(has_text=uploads[0].name)).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_about_this_model_comes_from_the_card(visit, model):
    page = visit()
    page.get_by_role("button", name="About this model").click()
    about = page.get_by_role("dialog")
    accuracy = model.card.scores["test"]["balanced_accuracy"]["value"]
    assert int(about.locator(".tiles b").first.inner_text()[:-1]) == pytest.approx(100 * accuracy, abs=0.5)
    for text in (model.card.notice, model.card.recipe["network"], *model.card.names.values()):
        expect(about).to_contain_text(text)
    page.keyboard.press("Escape")
    expect(about).to_be_hidden()


def test_a_file_that_got_no_answer_can_be_sent_again(visit, uploads):
    page = visit()
    page.route("**/page/results", lambda route: route.abort(), times=1)
    card = choose(page, uploads[0])
    expect(card).to_contain_text("did not reach the server")
    page.get_by_role("button", name="Try again").click()
    expect(card).to_contain_text("Most probable")


def test_the_token_comes_from_the_link_or_is_asked_for(visit, running, uploads):
    with running(token="correct-horse") as url:
        page = visit(url, "#token=correct-horse")
        expect(choose(page, uploads[0])).to_contain_text("Most probable")
        assert page.url == f"{url}/"

        page = visit(url)
        for guess, shown in (("wrong", "not this server's token"), ("correct-horse", "Choose images")):
            page.get_by_label("Token").fill(guess)
            page.keyboard.press("Enter")
            expect(page.get_by_text(shown)).to_be_visible()
