from hypothesis import given
from hypothesis import strategies as st

from lesionlab.parallel import cores, growing_batches, quickly_in_parallel


@given(st.integers(0, 2000), st.integers(1, 40))
def test_growing_batches_keep_every_item_in_order(count, least):
    tasks = list(growing_batches(range(count), least))
    assert [item for task in tasks for item in task] == list(range(count))
    assert all(least <= len(task) <= max(least, 8) for task in tasks[:-1])


def test_a_short_list_reaches_every_core_and_a_long_one_goes_in_batches():
    assert len(list(growing_batches(range(4 * cores())))) == 4 * cores()
    assert len(list(growing_batches(range(1000 * cores())))) < 200 * cores()


@given(st.integers(0, 2000))
def test_results_come_in_order(count):
    assert list(quickly_in_parallel(str, range(count))) == list(map(str, range(count)))
