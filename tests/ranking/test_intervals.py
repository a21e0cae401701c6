import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spark_lax as sl
from spark_lax import limits
from spark_lax.core.intervals import wilson
from spark_lax.ranking.intervals import Uncertainty
from tests.ranking.tables import repeated_prompts


def test_repeats_within_a_prompt_are_no_further_evidence():
    # The log odds of 24 in 40 has a standard error of 0.323, and each score is half of it.
    result = sl.rank(repeated_prompts())
    best = result.items.iloc[0]
    assert best["high"] - best["score"] == pytest.approx(0.32, abs=0.015)
    assert list(result.items["rank_low"]) == [1, 1]
    pair = result.pairs.iloc[0]
    assert (pair["win_rate"], pair["wins"], pair["losses"], pair["tasks"]) == (0.6, 144, 96, 40)
    assert (pair["low"], pair["high"]) == pytest.approx(wilson(24, 40), abs=0.003)


def test_without_tasks_each_row_counts_and_a_note_says_so():
    result = sl.rank(repeated_prompts(), task_col=[])
    assert result.items["high"][0] - result.items["score"][0] == pytest.approx(0.13, abs=0.005)
    assert "each row as independent" in result.summary["notes"][0]


def test_many_items_also_take_the_prompt_as_the_unit(monkeypatch):
    monkeypatch.setattr(limits, "JOINT_ITEMS", 1)
    by_prompt, by_row = (sl.rank(repeated_prompts(), task_col=tasks).items for tasks in ("task", []))
    widths = [items["high"][0] - items["low"][0] for items in (by_prompt, by_row)]
    assert widths[0] / widths[1] == pytest.approx(6**0.5, rel=0.06)


@pytest.mark.parametrize("tasks", [1, 3])
def test_a_few_tasks_get_a_warning(tasks):
    votes = repeated_prompts()
    with pytest.warns(sl.ReliabilityWarning, match="fewer than 8 tasks"):
        items = sl.rank(votes.assign(task=votes["task"] % tasks)).items
    assert np.isfinite(items[["low", "high"]]).all().all()


@pytest.mark.parametrize("covariance", [np.full(5, 0.01), np.eye(5) * 0.01])
def test_a_rank_is_bounded_only_by_items_of_its_own_piece(covariance):
    uncertainty = Uncertainty(centre=np.array([1.0, 0.9, -1.9, 1.0, -1.0]), model=covariance)
    low, high = uncertainty.rank_bounds(np.array([0, 0, 0, 1, 1]))
    assert (list(low), list(high)) == ([1, 1, 3, 1, 2], [4, 4, 5, 4, 5])


verdicts = st.lists(
    st.tuples(*[st.integers(0, 3)] * 4, st.sampled_from(["left", "right", "tie"])).filter(lambda row: row[2] != row[3]),
    min_size=1,
    max_size=30,
)


@settings(max_examples=25)
@given(verdicts, st.sampled_from([0, 1, 25]), st.sampled_from(["task", []]))
def test_any_table_gets_finite_intervals_around_its_estimates(rows, gold_copies, task_col):
    votes = pd.DataFrame(rows, columns=["task", "worker", "left", "right", "label"])
    result = sl.rank(votes, task_col=task_col, gold=pd.concat([votes[:2]] * gold_copies) if gold_copies else None)
    assert result.summary["converged"]
    for table, columns in [
        (result.items, ["low", "score", "high"]),
        (result.items, ["rank_low", "rank", "rank_high"]),
        (result.pairs, ["low", "win_rate", "high"]),
        (result.workers, ["reliability_low", "reliability", "reliability_high"]),
    ]:
        assert np.isfinite(table[columns]).all().all()
        assert (np.diff(table[columns]) >= -1e-9).all()
