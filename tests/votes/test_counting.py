"""Abstentions, too few votes, and a judge that is sampled several times."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spark_lax as sl
from spark_lax.methods.classes.registry import METHODS
from tests.frames import crowd, frame, keyed, records
from tests.store.stores import store_at

FAILING = "t a:ERROR b:error c:pass; u a:pass b:pass c:fail; v a:ERROR d:ERROR"


def test_an_abstention_is_no_vote(session):
    with sl.aggregate(frame(session, FAILING), abstain=["ERROR"]) as result:
        assert keyed(result.labels) == {"t": "pass", "u": "pass"}
        assert keyed(result.workers, "abstained") == {"a": 2, "b": 1, "c": 0, "d": 1}
        assert [row["reason"] for row in records(result.rejected)] == ["abstained"] * 4
        assert keyed(result.model.predict(frame(session, "p a:ERROR b:ERROR c:fail"))) == {"p": "fail"}


def test_a_class_named_like_a_failure_is_warned_of():
    def warned(text, **options):
        return "named like a failure" in " ".join(sl.aggregate(frame(None, text), **options).summary["warnings"])

    assert (warned(FAILING), warned(FAILING, abstain=[]), warned("t a:terror b:fail c:no_error")) == (
        True,
        False,
        False,
    )


def test_a_task_with_too_few_votes_gets_no_label(session):
    with sl.aggregate(frame(session, FAILING), abstain="error", min_votes=2) as result:
        assert (keyed(result.labels), result.summary["tasks_with_too_few_votes"]) == ({"u": "pass"}, 1)
        assert [row["worker"] for row in records(result.rejected) if row["reason"] == "too few votes"] == ["c"]


def test_samples_share_one_vote(session):
    votes = frame(session, "t a:x a:x a:x a:x a:y b:y")
    with sl.aggregate(votes, method="majority", repeats="all") as result:
        (row,) = records(result.labels)
        assert (row["label"], row["votes"], result.summary["rows_rejected"]) == ("y", 2, 0)
        assert row["confidence"] == pytest.approx(0.6, abs=1e-4)


@given(st.sampled_from(list(METHODS)), st.integers(2, 4))
def test_repeating_every_answer_changes_nothing(method, times):
    votes = crowd(tasks=30)[0]
    repeated = sl.aggregate(votes.loc[votes.index.repeat(times)], method=method, repeats="all").labels
    assert keyed(repeated) == keyed(sl.aggregate(votes, method=method).labels)


def test_a_store_takes_abstentions_and_calibrates_on_gold_from_several_batches(tmp_path):
    store = store_at(tmp_path / "few", abstain=["ERROR"])
    store.update(frame(None, FAILING), "1")
    assert keyed(store.labels) == {"t": "pass", "u": "pass"}
    votes, truth = crowd(tasks=600)
    confidence = {}
    for name, gold in (("right", truth), ("shuffled", truth.assign(label=truth["label"].to_numpy()[::-1]))):
        store = store_at(tmp_path / name)
        for night in range(2):
            store.update(votes[800 * night : 800 * (night + 1)], str(night), gold=gold[200 * night : 200 * night + 15])
        store.update(votes[1600:], "no gold")
        confidence[name] = store.labels.set_index("task")["confidence"][truth["task"][400:]].mean()
    assert confidence["shuffled"] < confidence["right"] - 0.1
