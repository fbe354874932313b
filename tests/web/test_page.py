"""The page, in Chromium."""

import base64
import copy
import csv
import re
from dataclasses import replace
from io import BytesIO

import pillow_heif
import pytest
from PIL import Image
from playwright.sync_api import expect

import lesionlab
from lesionlab.images import zips
from lesionlab.model.inputs import Upload
from lesionlab.model.session import load_model

PHONE = {"viewport": {"width": 320, "height": 640}, "is_mobile": True, "has_touch": True, "color_scheme": "dark"}

expect.set_options(timeout=30_000)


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
        page.clock.install()  # it runs as usual, and tests can move it on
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


def drop(page, *paths):
    expect(page.get_by_role("button", name="Choose images")).to_be_visible()
    dragged = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    devtools = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 200, "data": dragged})


def written(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def downloaded(page, button="Download CSV"):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return download.value.path()


def downloaded_rows(page):
    with downloaded(page).open(encoding="utf-8-sig", newline="") as table:
        return list(csv.DictReader(table))


def banners(page):
    return page.locator(".banner:visible")


def altered(model, **changes):
    other = copy.copy(model)
    other.card = model.card.model_copy(update=changes)
    return other


def about(page):
    page.get_by_role("button", name="About this model").click()
    return page.get_by_role("dialog")


def port_of(url):
    return int(url.rpartition(":")[2])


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

    lesionlab.predict(batch, model, out=tmp_path / "expected.csv")
    assert downloaded(page).read_bytes() == (tmp_path / "expected.csv").read_bytes()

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
    with running(altered(model, names=dict.fromkeys(model.card.classes, html), licence=html)) as url:
        page = visit(url)
        card = choose(page, replace(uploads[0], name=html))
        expect(card.locator("h3")).to_have_text(html)
        assert (page.title(), page.locator("img[src=x]").count()) == ("lesionlab", 0)


def test_files_and_folders_can_be_dropped_and_an_image_pasted(visit, uploads, tmp_path):
    names = ("loose.jpg", "clinic/arm/1.JPG", "clinic/arm/._1.JPG", "clinic/1_mask.png", "clinic/notes.txt")
    written(tmp_path, dict.fromkeys(names, uploads[0].data))
    page = visit()
    drop(page, tmp_path / "loose.jpg", tmp_path / "clinic")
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
    dialog = about(page)
    accuracy = model.card.scores["test"]["balanced_accuracy"]["value"]
    assert int(dialog.locator(".tiles b").first.inner_text()[:-1]) == pytest.approx(100 * accuracy, abs=0.5)
    for text in (model.card.notice, model.card.recipe["network"], *model.card.names.values()):
        expect(dialog).to_contain_text(text)
    page.keyboard.press("Escape")
    expect(dialog).to_be_hidden()


def test_a_file_that_got_no_answer_can_be_sent_again(visit, uploads):
    page = visit()
    page.route("**/page/results*", lambda route: route.abort(), times=1)
    card = choose(page, uploads[0])
    expect(card).to_contain_text("could not be reached")
    page.get_by_role("button", name="Try again").click()
    expect(card).to_contain_text("Most probable")
    expect(banners(page)).to_have_count(0)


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


def test_a_folders_zips_are_opened_and_what_is_passed_over_is_named(visit, model, uploads, zipped, tmp_path):
    low, high = uploads[0].data, uploads[-1].data
    inner = {'né "1".jpg': high, "IM0002": low, "1_mask.png": low, "__MACOSX/._1.jpg": b"", "LICENSE": b"text"}
    files = {
        "IM0001": low,
        "README": b"text",
        "Thumbs.db": b"",
        "cases.xlsx": b"",
        "masks.zip": zipped({"2.png": low}),
        "masks/more.zip": zipped({"3.png": low}),
        "visits/May.ZIP": zipped({"later.zip": zipped(inner), "notes.txt": b""}),
    }
    folder = written(tmp_path / "clinic", files)
    page = visit()
    drop(page, folder)
    expect(page.locator(".refer h3")).to_have_text(['clinic/visits/May.ZIP/né "1".jpg'])
    expect(page.locator(".unflagged h3")).to_have_text(["clinic/IM0001", "clinic/visits/May.ZIP/IM0002"])
    expect(page.locator("#passed summary")).to_contain_text("7 files passed over")
    in_may = [f"visits/May.ZIP/{name}" for name in ("1_mask.png", "LICENSE", "notes.txt")]
    others = ["README", "cases.xlsx", "masks.zip/2.png", "masks/more.zip", *in_may]
    assert sorted(page.locator("#passed li").all_text_contents()) == [f"clinic/{name}" for name in others]
    answered = [float(row["malignant"]) for row in downloaded_rows(page) if row["status"] == "ok"]
    assert answered == [answer.malignant for answer in model.predict(folder)]
    page.get_by_role("button", name="Clear").click()
    expect(page.locator("#passed")).to_be_hidden()


def test_a_zip_that_cannot_be_used_says_why(visit, uploads, zipped, monkeypatch):
    monkeypatch.setattr(zips, "MAX_BYTES", 10**6)
    whole = zipped({"a.jpg": uploads[0].data})
    locked = bytearray(whole)
    locked[whole.rindex(b"PK\1\2") + 8] |= 1
    cases = {
        "bomb.zip": (zipped({"a.jpg": bytes(2 * 10**6)}), "more than the limit of 1 MB"),
        "cut.zip": (whole[:500], "damaged or incomplete"),
        "locked.zip": (bytes(locked), "encrypted"),
        "papers.zip": (zipped({"a.pdf": b""}), "holds no images"),
    }
    page = visit()
    choose(page, *(Upload(name, data) for name, (data, _) in cases.items()))
    for name, (_, cause) in cases.items():
        expect(page.locator(".unreadable", has_text=name)).to_contain_text(re.compile(f"{cause}.*not ruled out"))


def test_a_folder_that_met_no_server_is_opened_on_the_next_try(visit, uploads, zipped, tmp_path):
    page = visit()
    for route in ("folder", "zip"):
        page.route(f"**/page/{route}", lambda route: route.abort(), times=1)
    drop(page, written(tmp_path / "clinic", {"a.zip": zipped({"1.jpg": uploads[0].data})}))
    for name in ("clinic", "clinic/a.zip"):
        expect(page.locator(".unanswered h3")).to_have_text(name)
        page.get_by_role("button", name="Try again").click()
    expect(page.locator(".result h3")).to_have_text("clinic/a.zip/1.jpg")


def test_a_file_that_has_gone_from_the_disk_is_not_blamed_on_the_server(visit, uploads, tmp_path):
    page = visit()
    page.route("**/page/results*", lambda route: route.abort(), times=1)
    drop(page, written(tmp_path, {"a.jpg": uploads[0].data}) / "a.jpg")
    expect(page.locator(".unanswered")).to_be_visible()
    (tmp_path / "a.jpg").unlink()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".unreadable")).to_contain_text("If it was moved")


def test_a_restart_with_another_model_is_noticed_and_earlier_results_are_marked(visit, running, model, uploads):
    with running() as url:
        page = visit(url)
        cards = choose(page, uploads[0])
    page.clock.fast_forward(3000)
    expect(banners(page)).to_have_text(
        ["The server could not be reached. Check that it is still running. This page keeps trying."]
    )
    other = altered(model, names={code: f"New {code}" for code in model.card.classes}, image_kinds=["confocal"])
    with running(other, port_of(url)):
        page.clock.fast_forward(3000)
        expect(banners(page)).to_contain_text(["another model"])
        expect(banners(page)).to_have_count(1)
        expect(page.locator("#note")).to_contain_text("confocal")
        choose(page, uploads[-1])
        expect(page.locator(".earlier h3")).to_have_text([uploads[0].name])
        assert ["earlier model" in row["message"] for row in downloaded_rows(page)] == [True, False]
        page.get_by_role("button", name="Replace with new answers").click()
        expect(cards.locator("dd:first-of-type", has_text="New")).to_have_count(4)
        expect(banners(page)).to_have_count(0)


def test_an_answer_is_never_shown_in_an_earlier_models_terms(visit, running, model, uploads):
    with running() as url:
        page = visit(url)
        expect(page.get_by_role("button", name="Choose images")).to_be_visible()
        page.evaluate("Object.defineProperty(document, 'hidden', {value: true})")  # so it has not looked since
    with running(altered(model, names=dict.fromkeys(model.card.classes, "New")), port_of(url)):
        expect(choose(page, uploads[0]).locator("dd").first).to_have_text("New")
        expect(banners(page)).to_have_count(0)


def test_a_restart_with_another_token_asks_for_it_and_goes_on(visit, running, uploads):
    with running(token="first") as url:
        page = visit(url, "#token=first")
        choose(page, uploads[0])
    choose(page, uploads[-1])
    with running(port=port_of(url), token="second"):
        page.clock.fast_forward(3000)
        expect(page.get_by_label("Token")).to_be_focused()
        expect(banners(page).locator("p")).to_have_text(["No answer for 1 file."])
        expect(page.get_by_text("not this server's token")).to_be_hidden()
        page.goto(f"{url}/#token=второй")
        page.goto(f"{url}/#token=second")
        expect(page.locator("#tally")).to_have_text("2 images: 1 to refer, 1 not flagged")
        expect(page.locator("#unlock:visible, .banner:visible")).to_have_count(0)


def test_a_server_that_hangs_is_reported_and_the_way_on_stays_in_sight(visit, uploads):
    page = visit(**PHONE)
    choose(page, *uploads[:3])
    hanging = []
    page.route("**/page/*", lambda route: hanging.append(route))
    page.set_input_files("#files", {"name": "late.jpg", "mimeType": "image/jpeg", "buffer": uploads[-1].data})
    page.locator(".result").last.scroll_into_view_if_needed()
    page.clock.run_for(14_000)
    expect(page.get_by_text("The server did not answer")).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Stop waiting").click()
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    expect(page.get_by_role("button", name="Try again")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    page.unroute_all()
    page.clock.run_for(14_000)
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".refer h3")).to_have_text("late.jpg")
    expect(banners(page)).to_have_count(0)


def test_the_csv_tells_unanswered_from_unreadable_and_opens_in_excel(visit, uploads):
    page = visit()
    choose(page, Upload("empty.jpg", b""))
    for route in ("results*", "csv"):
        page.route(f"**/page/{route}", lambda route: route.abort(), times=1)
    choose(page, replace(uploads[0], name="nævus 痣.jpg"))
    expect(page.locator("#tally")).to_have_text("2 images: 1 unreadable, 1 unanswered")
    page.get_by_role("button", name="Download CSV").click()
    assert downloaded(page, "Download again").read_bytes().startswith(b"\xef\xbb\xbf")
    expect(page.locator("#unsaved")).to_be_hidden()
    rows = downloaded_rows(page)
    assert [(row["image"], row["status"], row["refer"]) for row in rows] == [
        ("empty.jpg", "unreadable", ""),
        ("nævus 痣.jpg", "unanswered", ""),
    ]
    assert "cancer is not ruled out" in rows[1]["message"]


def test_results_that_were_not_downloaded_are_not_lost_without_a_question(visit, uploads):
    page = visit()
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    cards = choose(page, uploads[0])
    downloaded(page)
    choose(page, uploads[1])
    page.get_by_role("button", name="Clear").click()
    with page.expect_event("dialog"):
        page.evaluate("setTimeout(() => location.reload())")
    expect(cards).to_have_count(2)
    downloaded(page)
    page.reload()
    expect(cards).to_have_count(0)
    assert asked == ["confirm", "beforeunload"]


def test_about_gives_the_built_in_models_size_licence_and_limits(visit, running):
    with running(load_model()) as url:
        dialog = about(visit(url))
        for text in (
            "224 × 224 pixels",
            "For non-commercial use only",
            "CC BY-NC 4.0",
            "mostly light skin",
            "dark skin",
        ):
            expect(dialog).to_contain_text(text)
        expect(dialog).not_to_contain_text("248")


def test_about_gives_any_models_scores_by_skin_type(visit, running, model):
    sensitivity = {"value": 0.5, "low": 0.12, "high": 0.88}
    group = {"images": 40, "referral": {"sensitivity": sensitivity, "malignant": 6, "benign": 0}}
    subgroups = {"skin_type": dict.fromkeys(("I", "II", "IV", "unknown"), group), "skin_tone": {"5": group}}
    scores = {"test": model.card.scores["test"] | {"subgroups": subgroups}}
    with running(altered(model, scores=scores, datasets=["milk10k"], image_kinds=["clinical"])) as url:
        dialog = about(visit(url))
        for text in ("48 × 48 pixels", "None is stated", "Fitzpatrick type III, V, VI.", "0, the darkest"):
            expect(dialog).to_contain_text(text)
        rows = dialog.get_by_role("row").filter(has_text="50% of 6")
        expect(rows.locator("td:first-child")).to_have_text(["Type I", "Type II", "Type IV", "Tone 5"])
        expect(dialog).not_to_contain_text("HAM10000")


@pytest.mark.parametrize(
    ("place", "threshold", "explanation"),
    [
        (0, 1e-6, "class is benign, but the malignant classes together reach the threshold of <1%"),
        (-1, 1.0, "class is malignant, though such classes together stay under the threshold"),
    ],
)
def test_a_referral_at_odds_with_the_diagnosis_is_explained(
    visit, running, model, uploads, place, threshold, explanation
):
    with running(altered(model, thresholds=model.card.thresholds.model_copy(update={"refer": threshold}))) as url:
        card = choose(visit(url), uploads[place])
        expect(card.locator(".verdict")).to_contain_text(explanation)
        expect(card.locator(".summary")).to_contain_text("aims to hold the true one for 90% of lesions")


def test_an_upload_that_is_cut_off_gets_no_answers(visit):
    status = visit().evaluate(
        """async () => {
          const form = new FormData();
          for (const name of ["1.jpg", "2.jpg"]) form.append("images", new File([new Uint8Array(9000)], name));
          const whole = new Response(form);
          const headers = { "Content-Type": whole.headers.get("Content-Type") };
          const body = (await whole.blob()).slice(0, 12000);
          return (await fetch("predict", { method: "POST", headers, body })).status;
        }"""
    )
    assert status == 400
