import pandas as pd
import pytest

import spark_lax as sl
from tests.frames import keyed
from tests.ranking.tables import comparisons, repeated_prompts


def test_ties_and_the_words_for_a_side():
    result = sl.rank(comparisons("x y tie; y x Tie; x y left; y x model_a; x y z; x x x"))
    assert (keyed(result.items, "score"), keyed(result.items, "rank")) == ({"x": 0, "y": 0}, {"x": 1, "y": 1})
    assert list(result.rejected["reason"]) == ["label names neither item", "an item against itself"]


def test_the_warning_about_an_unknown_verdict_names_its_remedy():
    votes = comparisons("x y s; y x S; x y x")
    with pytest.warns(sl.InputWarning, match="In 2 rows .* tie_label="):
        sl.rank(votes)
    assert sl.rank(votes, tie_label="s").summary["ties"] == 2


def test_a_table_without_workers_is_one_workers():
    votes = comparisons("x y x; y x x; x y y")
    result = sl.rank(votes.drop(columns="worker"))
    assert result.items.equals(sl.rank(votes).items)
    assert keyed(result.workers, "votes") == {"all": 3}
    assert "one worker's" in result.summary["notes"][1]
    with pytest.raises(sl.InputError, match="Column 'judge' not found"):
        sl.rank(votes, worker_col="judge")


@pytest.mark.parametrize(("right", "items"), [(["2", "01"], [1, 2]), (["2", "base"], ["1", "2", "base"])])
def test_integers_on_the_left_and_text_on_the_right(right, items):
    votes = pd.DataFrame({"left": [1, 2], "right": right, "label": ["left", "right"]})
    result = sl.rank(votes)
    assert sorted(result.items["item"]) == items
    assert set(result.model.predict(votes)["winner"]) <= set(items)


def test_workers_spelled_twice_get_a_warning():
    with pytest.warns(sl.InputWarning, match="'Ann' and 'ann'"):
        sl.rank(comparisons("ann x y x; Ann y x y", "worker left right label"))


def test_excluded_workers_and_abstentions_do_not_count():
    votes = comparisons("a x y x; a y x skip; b y x y", "worker left right label")
    result = sl.rank(votes, exclude=["b"], abstain="Skip")
    assert list(result.rejected["reason"]) == ["abstained", "excluded worker"]
    with pytest.warns(sl.InputWarning, match="No vote is from an excluded worker"):
        sl.rank(votes, exclude=["c"])


@pytest.mark.parametrize(("repeats", "rejected_time"), [("latest", "1"), ("first", "2")])
def test_a_repeat_has_the_same_task_worker_and_sides(repeats, rejected_time):
    votes = comparisons("p x y x 1; p x y y 2; p y x x 3; q x y x 4", "task left right label at")
    result = sl.rank(votes, repeats=repeats, time_col="at")
    assert result.summary["votes_counted"] == 3
    assert result.rejected[["at", "reason"]].values.tolist() == [[rejected_time, "repeat"]]
    with pytest.warns(sl.ArgumentWarning, match="time_col"):
        assert sl.rank(votes, time_col="at").summary["votes_counted"] == 4


def test_a_row_without_a_task_is_a_task_of_its_own():
    votes = repeated_prompts()
    votes["task"] = votes["task"].where(votes["task"] > 0)
    summary = sl.rank(votes).summary
    assert (summary["votes_counted"], summary["tasks"]) == (240, 39 + 6)


def test_several_columns_name_a_task_in_the_votes_and_in_the_gold():
    votes = repeated_prompts()
    split = votes.assign(dialogue=votes["task"] // 2, turn=votes["task"] % 2).drop(columns="task")
    expected = sl.rank(votes, gold=votes[::12]).items
    assert sl.rank(split, task_col=["dialogue", "turn"], gold=split[::12].astype(str)).items.equals(expected)


def test_one_column_cannot_have_two_roles():
    with pytest.raises(sl.InputError, match="two roles"):
        sl.rank(comparisons("x y x"), task_col="left")
