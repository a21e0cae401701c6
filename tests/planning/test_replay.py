"""Past votes, bought again."""

import json

import pandas as pd
import pytest

import spark_lax as sl
from tests.frames import assert_close, crowd, frame, on, records

pytestmark = pytest.mark.filterwarnings("ignore:Only .* tasks are scored")


@pytest.mark.slow
def test_planned_buying_beats_even_buying_and_all_meet_at_both_ends():
    simulated = sl.simulate(tasks=500, workers=30, votes_per_task=6)
    replayed = sl.replay(simulated.votes, simulated.truth, shares=[0.4, 1])
    first, middle, last = records(replayed.table)
    complete = sl.evaluate(sl.aggregate(simulated.votes, method="la-confusion"), simulated.truth)["accuracy"]
    assert (first["votes"], middle["votes"], last["votes"]) == (500, 1200, 3000)
    assert first["even"] == first["planned"] == first["routed"]
    assert middle["even"] + 0.02 < middle["planned"] < middle["routed"]
    assert last["even"] == last["planned"] == last["routed"] == complete
    assert replayed.summary["truth"] == "given"


def test_without_a_truth_it_says_what_stands_for_it(tmp_path):
    replayed = sl.replay(crowd(tasks=60)[0], shares=[1], strategies=["planned"])
    assert list(replayed.table["planned"])[-1] == 1
    replayed.save(tmp_path / "out", format="csv")
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert summary["truth"] == "all votes"
    assert "No truth was given" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert [line.get_label() for line in replayed.chart().lines] == ["planned", "majority of all votes"]


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "metric"), [("numeric", "mean_absolute_error"), ("multi", "accuracy")])
def test_other_kinds_have_their_own_metric(kind, metric):
    simulated = sl.simulate(tasks=40, workers=6, votes_per_task=3)
    replayed = sl.replay(simulated.votes, simulated.truth, kind=kind, shares=[0.5])
    assert (replayed.summary["metric"], list(replayed.table["votes"])) == (metric, [40, 60])


def test_rejected_and_repeated_rows_are_not_for_sale():
    votes = frame(None, "t1 a:x a:y b:x c:; t2 a:y b:skip c:y")
    assert sl.replay(votes, abstain="skip", shares=[1]).summary["votes"] == 4


def test_votes_without_overlap_are_refused():
    with pytest.raises(sl.InputError, match="No task has a second vote"):
        sl.replay(pd.DataFrame({"task": [1, 2], "worker": "a", "label": "x"}))


@pytest.mark.slow
def test_spark_replays_the_same_sample(spark):
    votes, truth = crowd()
    replays = [
        sl.replay(on(session, votes), on(session, truth), shares=[0.4], max_votes=300) for session in (None, spark)
    ]
    assert 200 < replays[0].summary["votes"] < 400
    assert_close(records(replays[1].table), records(replays[0].table))
