from concurrent.futures import ThreadPoolExecutor

import pytest

from lesionlab.datasets.memo import recall, remember
from lesionlab.errors import LesionlabError


def test_writers_at_the_same_time_lose_nothing():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: remember("race", [(str(number), b"own"), ("all", b"shared")]), range(12)))
    assert recall("race") == {"all": b"shared"} | {str(number): b"own" for number in range(12)}
    assert recall("race", ["3", "never"]) == {"3": b"own"}


def test_a_damaged_cache_is_an_error_that_names_the_way_out(tmp_path, monkeypatch):
    monkeypatch.setenv("LESIONLAB_CACHE", str(tmp_path))
    remember("topic", [("key", b"value")])
    next(tmp_path.rglob("topic.sqlite")).write_bytes(b"not a database" * 100)
    with pytest.raises(LesionlabError, match="lesionlab cache --clear"):
        recall("topic")
