import threading
from contextlib import contextmanager
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from lesionlab.images.sources import find_images
from lesionlab.model.session import load_model
from lesionlab.web.app import create_app
from lesionlab.web.serving import create_server, listen


@pytest.fixture(scope="session")
def model(tiny_model):
    return load_model(tiny_model)


@pytest.fixture(scope="session")
def photographs(model, lesions):
    """Files of generated lesions that the model answers: some referred, and some not."""
    paths = [source.path for source in find_images(lesions)]
    paths = paths[:: max(1, len(paths) // 40)]
    answers = dict(zip(paths, model.predict(paths), strict=True))
    referred, others = ([path for path in paths if answers[path].refer is refer][:3] for refer in (True, False))
    return others + referred


@pytest.fixture(scope="session")
def stripes():
    """A PNG that is nothing like a lesion."""
    png = BytesIO()
    Image.fromarray(np.tile(np.repeat(np.uint8([[0, 255, 0], [0, 0, 255]]), 16, axis=0), (128, 4, 1))).save(png, "PNG")
    return png.getvalue()


@pytest.fixture(scope="session")
def running(model):
    """`with running(**options) as url`: a real server on a free loopback port."""

    @contextmanager
    def run(model=model, **options):
        server = create_server(create_app(model, **options))
        with listen("127.0.0.1", 0) as listener:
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
