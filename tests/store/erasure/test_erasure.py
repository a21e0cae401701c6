"""An erase is complete whatever came before, and harms nothing else. The state machine tries other histories."""

import json

import pytest

import spark_lax as sl
from tests.frames import frame, keyed, records
from tests.store.stores import dying_after, files_holding, store_at, stored_votes

GONE = "gone-for-good"
VOTES = f"t1 ann:x bob:x {GONE}:y; t2 ann:y bob:y {GONE}:y"
WITH_OWN_CLASS = f"{VOTES}; t3 {GONE}:call-me; t4 ann:x bob:x {GONE}:call-me"


@pytest.mark.parametrize("keep_votes", [True, False])
@pytest.mark.parametrize("first", [[], "t0 ann:x"], ids=["a quiet batch", "a batch of others"])
def test_votes_that_were_rolled_back_go_too_and_cannot_return(tmp_path, first, keep_votes):
    store = store_at(tmp_path, keep_votes=keep_votes)
    store.update(frame(None, first), "1")
    store.update(frame(None, WITH_OWN_CLASS), "2")
    store.roll_back("1")
    store.erase(GONE, "request")
    assert files_holding(GONE, tmp_path) + files_holding("call-me", tmp_path) == []
    with pytest.raises(sl.InputError, match="compacted"):
        store.roll_back("2")
    store.update(frame(None, VOTES), "3")
    assert set(keyed(store.workers, "votes")) == {"ann", "bob"}


@pytest.mark.parametrize("keep_votes", [True, False])
@pytest.mark.parametrize("question_col", [None, "question"])
def test_a_class_that_nobody_else_used_is_gone(tmp_path, keep_votes, question_col):
    store = store_at(tmp_path, keep_votes=keep_votes, question_col=question_col)
    store.update(frame(None, f"{WITH_OWN_CLASS}; t5 ann:x bob:y").assign(question="q"), "1")
    summary = store.erase(GONE, "request")
    assert files_holding("call-me", tmp_path) == []
    assert (summary["classes"], summary["labels_removed"], summary["store_tasks"]) == (["x", "y"], 1, 4)
    for row in records(store.labels):
        assert sum(row["probabilities"].values()) == pytest.approx(1)
        assert row["probabilities"][row["label"]] == pytest.approx(row["confidence"])


def test_a_class_that_gold_uses_stays(tmp_path):
    store = store_at(tmp_path)
    store.update(frame(None, WITH_OWN_CLASS), "1", gold=frame(None, [("t4", "call-me")], "task, label"))
    assert store.erase(GONE, "request")["notes"] == []
    assert keyed(store.labels)["t4"] == "call-me"


@pytest.mark.parametrize("other_id", ["007", "7.0", "+7", "typo"])
def test_an_id_that_the_store_never_held_is_named_and_the_history_stays(tmp_path, other_id):
    store = store_at(tmp_path)
    store.update(frame(None, [("t", 7, "x"), ("t", 8, "x")]), "1")
    with pytest.warns(sl.InputWarning, match="The store holds no vote by"):
        summary = store.erase([other_id], "request")
    assert f"'{other_id}'" in summary["warnings"][0]
    assert keyed(store.workers, "votes") == keyed(store.at("1").workers, "votes") == {7: 1, 8: 1}
    assert files_holding(f"'{other_id}'", tmp_path) == []
    store.erase(["7"], "the right one")
    assert keyed(store.workers, "votes") == {8: 1}


def test_a_rollback_does_not_lift_the_bar(tmp_path):
    store = store_at(tmp_path)
    store.update(frame(None, "t ann:x"), "1")
    store.exclude(GONE, "out")
    store.erase(GONE, "request")
    store.roll_back("out")
    assert store.update(frame(None, VOTES), "2")["rejected_by_reason"] == {"excluded worker": 2}
    assert (files_holding(GONE, tmp_path), store.excluded) == ([], [])


def test_warnings_and_half_written_files_that_name_the_worker_go(tmp_path):
    store = store_at(tmp_path)
    store.update(frame(None, VOTES), "1")
    (file,) = tmp_path.glob("attempts/*/manifest.json")
    manifest = json.loads(file.read_text())
    manifest["summary"]["warnings"] = [f"Look at '{GONE}'.", "Look at 'ann'."]
    file.write_text(json.dumps(manifest))
    for folder in (tmp_path, file.parent):
        (folder / f".{'a' * 32}").write_text(GONE)
    store.erase(GONE, "request")
    assert (files_holding(GONE, tmp_path), store.history[0]["summary"]["warnings"]) == ([], ["Look at 'ann'."])


@pytest.mark.slow
def test_the_scratch_files_of_a_killed_run_go_even_if_the_erase_is_not_told_of_them(spark, tmp_path):
    folder = tmp_path / "store"
    scratch = tmp_path / "scratch"
    store_at(folder).update(frame(None, "t0 ann:x"), "1")
    with pytest.MonkeyPatch.context() as patch:

        def die(_):
            dying_after(patch, 0)
            raise KeyboardInterrupt

        patch.setattr("spark_lax.store.update.batch.Batch.apply", die)
        with pytest.raises(KeyboardInterrupt):
            store_at(folder, spark, scratch=scratch).update(frame(spark, VOTES), "2")
    assert files_holding(GONE, scratch)
    (scratch / "mine.txt").write_text("")
    store_at(folder).erase(GONE, "request")
    assert (files_holding(GONE, folder, scratch), (scratch / "mine.txt").exists()) == ([], True)


@pytest.mark.slow
def test_on_spark(spark, tmp_path):
    store_at(tmp_path).update(frame(None, WITH_OWN_CLASS), "1")
    store_at(tmp_path, spark).erase(GONE, "request")
    assert files_holding(GONE, tmp_path) + files_holding("call-me", tmp_path) == []
    assert len(stored_votes(store_at(tmp_path))) == 6
