from dataclasses import replace

from results import card_of, held_out_sources, result_of, split_of

from lesionlab.reports.tripod import tripod_table

LETTERS = {3: 3, 5: 2, 6: 3, 8: 3, 9: 3, 12: 7, 18: 6, 20: 3, 23: 2, 27: 3}  # the items that have parts


def answers(result):
    return {number: (where, rest) for number, _, where, rest in tripod_table(result)[1:]}


def test_the_table_has_the_papers_27_items_in_their_52_parts():
    numbers = [f"{item}{letter}" for item in range(1, 28) for letter in "abcdefg"[: LETTERS.get(item, 0)] or [""]]
    assert list(answers(result_of())) == numbers and len(numbers) == 52


def test_only_an_evaluation_skips_the_items_on_building_a_model():
    skipped = [number for number, (_, rest) in answers(result_of()).items() if "unless" in rest]
    assert skipped == ["9a", "12a", "12b", "12c", "15", "22", "27a", "27b"]
    for result in (result_of(split=split_of()), held_out_sources()):
        assert answers(result)["12a"][0] == "How the split was made"


def test_an_item_is_the_authors_where_the_run_has_nothing_on_it():
    trained, adapted = result_of(split=split_of()), result_of(card_of(adapted=True), split=split_of())
    for result in (trained, replace(adapted, split=None)):
        assert {answers(result)[number] for number in ("12f", "24", "12d", "23b", "17")} == {("–", "All of it")}
    assert [answers(adapted)[number][0] for number in ("12f", "24")] == ["Methods", "Scores"]
    assert answers(held_out_sources())["23b"] == ("At home and away", "Nothing")
    assert answers(result_of(labels=["benign", "malignant"]))["23a"][0] == "Scores; Subgroups"
