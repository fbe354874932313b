import os
from pathlib import Path

import pytest
from hypothesis import settings

import lesionlab  # noqa: F401  (turns telemetry off before ONNX Runtime is imported)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LESIONLAB_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder with ham10000/, isic2018_validation/ and tables/."""
    if "LESIONLAB_TEST_DATA" not in os.environ:
        pytest.skip("needs real data: set LESIONLAB_TEST_DATA")
    return Path(os.environ["LESIONLAB_TEST_DATA"]).resolve()
