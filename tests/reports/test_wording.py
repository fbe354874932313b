from hypothesis import example, given
from hypothesis import strategies as st

from lesionlab.reports.wording import listed, percent, setting


@given(st.floats(0, 1, exclude_min=True, exclude_max=True), st.integers(0, 1))
@example(0.9999, 1)
@example(0.995, 0)
@example(0.005, 0)
def test_only_none_is_shown_as_0_and_only_all_as_100_percent(share, digits):
    text = percent(share, digits)
    shown = float(text.strip("<>%"))
    assert 0 < shown < 100 and abs(shown - 100 * share) <= 10**-digits


def test_values_read_as_people_write_them():
    assert [percent(share) for share in (0, 0.8123, 1, None)] == ["0.0%", "81.2%", "100.0%", "–"]
    assert [listed(items) for items in ("a", "ab", "abc")] == ["a", "a and b", "a, b and c"]
    assert setting([True, 28000.0, 0.00031234, "adam"]) == "[true, 28000, 0.0003123, adam]"
