import threading
import zipfile
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from lesionlab.images.sources import find_images
from lesionlab.model.session import load_model
from lesionlab.web.app import create_app
from lesionlab.web.serving import create_server, listen


@pytest.fixture(scope="session")
def ranked(tiny_model, lesions):
    """The answers for some generated lesions, the least malignant first."""
    answers = load_model(tiny_model).predict([source.path for source in find_images(lesions)[::8]])
    return sorted((answer for answer in answers if answer.status == "ok"), key=lambda answer: answer.malignant)


@pytest.fixture(scope="session")
def model(tiny_model, ranked):
    """The tiny model, set to refer about half: it has too few lesions for a threshold of its own."""
    model = load_model(tiny_model)
    halfway = {"refer": (ranked[2].malignant + ranked[-3].malignant) / 2, "refer_scarce": False}
    model.card = model.card.model_copy(update={"thresholds": model.card.thresholds.model_copy(update=halfway)})
    return model


@pytest.fixture(scope="session")
def photographs(ranked):
    """Three files that `model` does not refer, then three that it does."""
    return [Path(answer.image) for answer in ranked[:3] + ranked[-3:]]


@pytest.fixture(scope="session")
def stripes():
    """A PNG that is nothing like a lesion."""
    png = BytesIO()
    Image.fromarray(np.tile(np.repeat(np.uint8([[0, 255, 0], [0, 0, 255]]), 16, axis=0), (128, 4, 1))).save(png, "PNG")
    return png.getvalue()


@pytest.fixture(scope="session")
def zipped():
    """Gives the bytes of a zip of {name: content}."""

    def pack(members):
        data = BytesIO()
        with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return data.getvalue()

    return pack


@pytest.fixture(scope="session")
def running(model):
    """`with running(**options) as url`: a real server on a loopback port, by default a free one."""

    @contextmanager
    def run(model=model, port=0, **options):
        server = create_server(create_app(model, **options))
        with listen("127.0.0.1", port) as listener:
            thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
            thread.start()
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            finally:
                server.should_exit = True
                thread.join()

    return run


@pytest.fixture(scope="session")
def url(running):
    with running() as url:
        yield url
