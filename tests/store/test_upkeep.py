"""Excluding and erasing workers, refreshing, changes, explanations, questions, and a store that compacts itself."""

import itertools
import shutil
from contextlib import suppress

import pandas as pd
import pytest

import spark_lax as sl
from spark_lax import limits
from tests.api.test_questions import two_questions
from tests.formats.test_stored_formats import VERSION_1
from tests.frames import assert_close, crowd, frame, in_order, keyed, on, records
from tests.store.stores import contents, dying_after, files_holding, store_at

SPAMMED = "t1 ann:x spam-1:y spam-2:y; t2 ann:y bob:y; t3 spam-1:x"
SPAMMERS = ["spam-1", "spam-2"]


def changes(store, since=None):
    return {row["task"]: (row["old_label"], row["new_label"]) for row in records(store.changes(since))}


def nights(store, votes, count, first=0):
    for night in range(first, count):
        store.update(votes[night * len(votes) // count : (night + 1) * len(votes) // count], str(night))
    return store


@pytest.mark.parametrize("session", [None, pytest.param("spark", marks=[pytest.mark.slow, pytest.mark.spark])])
def test_excluded_votes_stop_counting_now_and_later_until_that_is_undone(request, tmp_path, session):
    session = session and request.getfixturevalue("spark")
    store = store_at(tmp_path, session, method="majority")
    store.update(frame(session, SPAMMED), "1")
    summary = store.exclude(SPAMMERS, batch_id="out")
    assert (summary["labels_changed"], summary["labels_removed"], store.excluded) == (1, 1, SPAMMERS)
    assert changes(store) == {"t1": ("y", "x"), "t3": ("x", None)}
    assert store.exclude(SPAMMERS[::-1], "out")["replayed"]
    later = frame(session, "t2 spam-1:x; t4 spam-2:x")
    assert store.update(later, "2")["rejected_by_reason"] == {"excluded worker": 2}
    assert [row["reason"] for row in records(store.rejected_in(later))] == ["excluded worker"] * 2
    assert (keyed(store.labels, "votes"), set(keyed(store.workers, "votes"))) == ({"t1": 1, "t2": 2}, {"ann", "bob"})
    assert keyed(store.explain("t1").votes, "excluded") == {"ann": False, "spam-1": True, "spam-2": True}
    store.clean_up(keep=1)
    store.include(SPAMMERS, "back")
    assert keyed(store.labels) == {"t1": "y", "t2": "y", "t3": "x", "t4": "x"}
    assert [entry["kind"] for entry in store.history] == ["batch", "exclude", "batch", "clean-up", "include"]


def test_a_batch_id_is_for_one_thing(tmp_path):
    store = store_at(tmp_path)
    store.update(frame(None, SPAMMED), "1")
    assert "Check that the workers are spelled" in store.exclude("nobody", "2")["warnings"][0]
    for call, message in (
        (lambda: store.refresh("1"), "as an update"),
        (lambda: store.exclude("ann", "2"), "other workers"),
    ):
        with pytest.raises(sl.InputError, match=message):
            call()


@pytest.mark.parametrize("keep_votes", [True, False])
def test_no_file_holds_an_erased_worker(tmp_path, keep_votes):
    votes = crowd(tasks=400, workers=5)[0].replace({"w4": "gone-for-good"})
    votes.loc[(votes["worker"] == "gone-for-good") & (votes.index >= 800), "label"] = "c0"
    store = nights(store_at(tmp_path, keep_votes=keep_votes), votes, 2)
    if keep_votes:
        store.exclude("gone-for-good", "first out")
    (tmp_path / "report.html").write_text(store.report().html)
    assert "gone-for-good" in str(store.history[1])
    store.erase(["gone-for-good"], batch_id="forget")
    store.update(votes[-40:].assign(task="new " + votes["task"]), "later")
    assert not files_holding("gone-for-good", tmp_path)
    assert "gone-for-good" not in store.report().html
    assert (len(store.labels), store.workers["votes"].sum()) == (
        410,
        (pd.concat([votes, votes[-40:]])["worker"] != "gone-for-good").sum(),
    )
    with pytest.raises(sl.InputError, match="compacted"):
        store.roll_back("1")


@pytest.mark.parametrize("method", ["la-twopass", "la-confusion"])
def test_a_refresh_is_a_one_off_run_and_was_foreseen(tmp_path, method):
    votes, truth = crowd(tasks=600, workers=40, per_task=3)
    votes = votes.sample(frac=1, random_state=0)
    store = nights(store_at(tmp_path, method=method), votes, 6)
    store.exclude("w0", "out")
    foreseen = store.update(None, "gold", gold=truth[:30])["refresh_would_change"]
    summary = store.refresh(batch_id="again")
    assert_close(
        in_order(store.labels), in_order(sl.aggregate(votes, method=method, gold=truth[:30], exclude=["w0"]).labels)
    )
    assert summary["labels_changed"] == len(changes(store)) == pytest.approx(foreseen, rel=0.3)
    assert foreseen > 5


def test_a_sample_foresees_the_refresh_of_a_larger_store(tmp_path):
    store = nights(store_at(tmp_path), sl.simulate(tasks=9000, workers=600, votes_per_task=3).votes, 3)
    foreseen = store.history[-1]["summary"]["refresh_would_change"]
    assert store.refresh("again")["labels_changed"] == pytest.approx(foreseen, rel=0.4)


def test_changes_follow_rollbacks_and_the_history_of_a_label(tmp_path):
    store = store_at(tmp_path, method="majority")
    for name, votes in (("1", "t a:x; u a:x"), ("2", "t b:y c:y; u b:x; v a:y")):
        store.update(frame(None, votes), name)
    assert changes(store, "1") == {"t": ("x", "y"), "v": (None, "y")}
    store.roll_back("1")
    assert (changes(store, "2"), changes(store, "1")) == ({"t": ("y", "x"), "v": ("y", None)}, {})
    store.update(None, "3", gold=frame(None, [("t", "z")], "task, label"))
    assert keyed(store.explain("t").history) == {"1": "x", "3": "z"}
    with pytest.raises(sl.InputError, match="no task 'v'"):
        store.explain("v")


@pytest.mark.parametrize(("method", "slack"), [("la-twopass", 1e-9), ("la-confusion", 1)])
def test_the_weights_are_those_of_a_one_off_run(tmp_path, method, slack):
    votes = crowd()[0]
    found = nights(store_at(tmp_path, method=method), votes, 1).explain("t5").votes
    assert keyed(found, "weight") == pytest.approx(
        keyed(sl.aggregate(votes, method=method).explain("t5"), "weight"), abs=slack
    )


def test_segments_stay_few_and_every_batch_stays_readable(tmp_path):
    votes, store, seen = crowd(tasks=90)[0].sample(frac=1, random_state=0), store_at(tmp_path), {}
    for night in range(30):
        store.update(votes[12 * night : 12 * night + 12], str(night))
        seen[night] = in_order(store.labels)
        assert len(store._handle.latest().segments) <= 9
    assert all(in_order(store.at(str(night)).labels) == seen[night] for night in (0, 3, 17))
    store.clean_up(keep=8)
    assert all(in_order(store.at(str(night)).labels) == seen[night] for night in range(22, 30))
    assert (store.update(votes, "all again")["votes_counted"], store.labels["votes"].sum()) == (0, 360)


def test_a_large_store_keeps_its_rule_and_never_passes_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FOLLOWED_TASKS", 1000)
    votes = sl.simulate(tasks=20_400, votes_per_task=3, classes=2, groups=2).votes
    store, rules = store_at(tmp_path, group_col="group", epsilon=0.05, positive=1), []
    store.update(votes[:60_000], "first")
    for night in range(8):
        late = votes[30 * night : 30 * night + 30].assign(worker="late")
        new = (
            votes[60_000 + 90 * night :][:90]
            if night < 7
            else votes[60_630:].assign(label=1, group=votes["group"].max())
        )
        summary, labels = store.update(pd.concat([new, late[: len(late) * (night != 2)]]), str(night)), store.labels
        rates = (
            labels.assign(soft=[each[1] for each in labels["fair_probabilities"]])
            .groupby("group")[["label", "soft"]]
            .mean()
        )
        assert 0.046 < (rates.max() - rates.min()).min() <= (rates.max() - rates.min()).max() <= 0.05
        assert summary["fairness"]["gap_after"] == pytest.approx(rates["label"].max() - rates["label"].min())
        assert (summary["fairness"]["flips"], summary["labels_changed"]) == (
            labels["flipped"].sum(),
            len(store.changes().dropna()),
        )
        rules.append(str(store._handle.latest().state.rule))
    assert (len(set(rules[:7])) <= 4, rules[7] != rules[6]) == (True, True)


@pytest.mark.parametrize("session", [None, pytest.param("spark", marks=[pytest.mark.slow, pytest.mark.spark])])
def test_several_questions(request, tmp_path, session):
    session = session and request.getfixturevalue("spark")
    votes, truth = two_questions(20)
    store = store_at(tmp_path, session, question_col="question", method="la-confusion")
    for name, part in (("1", votes[::2]), ("2", votes[1::2])):
        store.update(on(session, part), name, gold=truth[:1])
    assert {(row["question"], row["label"][0]) for row in records(store.labels)} == {
        ("spam", "y"),
        ("spam", "n"),
        ("topic", "c"),
    }
    store.erase("w3", "gone")
    store.refresh("again")
    alone = sl.aggregate(votes, question_col="question", method="la-confusion", gold=truth[:1], exclude="w3")
    assert_close(in_order(store.labels), in_order(alone.labels))
    assert keyed(store.workers, "overall_votes") == keyed(alone.workers, "overall_votes")
    assert {row["label"] for row in records(store.explain("t1", "spam").votes)} <= {"yes", "no"}
    assert "topic: t" in store.report().html


@pytest.mark.parametrize(
    "action",
    [
        lambda store: store.exclude("c", "new"),
        lambda store: store.erase("c", "new"),
        lambda store: store.refresh("new"),
        lambda store: store.update(frame(None, "t1 d:y; t9 a:x"), "new"),
    ],
    ids=["exclude", "erase", "refresh", "a batch that compacts"],
)
def test_a_kill_at_any_write_to_a_store_of_version_1_leaves_a_whole_state(tmp_path, action):
    first = store_at(shutil.copytree(VERSION_1 / "store", tmp_path / "first"))
    for night in "abcd":
        first.update(frame(None, f"t{night} a:x c:y"), night)
    whole = store_at(shutil.copytree(tmp_path / "first", tmp_path / "whole"))
    action(whole)
    states = [contents(first), contents(whole)]
    for writes in itertools.chain(range(14), itertools.count(14, 9)):
        store = store_at(shutil.copytree(tmp_path / "first", tmp_path / str(writes)))
        with pytest.MonkeyPatch.context() as patch, suppress(KeyboardInterrupt):
            dying_after(patch, writes)
            action(store)
            break
        assert contents(store) in states
        action(store)
        assert (contents(store), len(store.history)) == (states[1], len(whole.history))
        assert bool(files_holding("'c'", tmp_path / str(writes))) == bool(files_holding("'c'", tmp_path / "whole"))
    assert writes > 8


def test_the_report_says_to_stop_asking_and_gives_the_agreement_without_flagged_workers(tmp_path):
    votes = crowd(tasks=400, per_task=8)[0]
    votes.loc[votes["worker"] == "w0", "label"] = "c0"
    without = sl.aggregate(votes, exclude="w0").summary["krippendorff_alpha"]
    for report in (sl.aggregate(votes).report(), nights(store_at(tmp_path), votes, 1).report()):
        assert any(f"to {without:.2f}." in line and "Stop asking them" in line for line in report.findings)


def test_a_night_that_decides_three_tasks_again_leads_with_what_changed(tmp_path):
    store = store_at(tmp_path, method="majority")
    store.update(frame(None, "; ".join(f"t{task} a:{task % 2} b:{task % 2}" for task in range(100))), "1")
    store.update(frame(None, "t0 c:1 d:1 e:1; t1 c:0 d:0 e:0; t2 c:1"), "2")
    findings = store.report().findings
    assert findings[0].startswith("2 stored labels changed.")
    assert not any("agree little" in finding for finding in findings)


@pytest.mark.slow
def test_a_batch_too_large_for_one_task_gives_the_same(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ROWS_IN_ONE_PLACE", 0)
    votes = crowd(tasks=20)[0].sample(frac=1, random_state=0)
    for name, session in (("memory", None), ("spark", spark)):
        nights(store_at(tmp_path / name, session), votes, 2)
    assert_close(*(list(contents(store_at(tmp_path / name))[0]) for name in ("memory", "spark")))


@pytest.mark.slow
@pytest.mark.delta
def test_the_commands_and_publishing_only_what_changed(spark, cli, tmp_path):
    store_at(tmp_path / "store", method="majority").update(frame(None, SPAMMED), "1")
    table = str(tmp_path / "labels")
    common = ["--store", tmp_path / "store"]

    def published(*command):
        status, _, errors = cli(*command, *common, "--publish", table)
        assert status == 0, errors
        last = spark.sql(f"DESCRIBE HISTORY delta.`{table}` LIMIT 1").first()["operationParameters"]
        return keyed(spark.read.format("delta").load(table)), last["notMatchedBySourcePredicates"] == "[]"

    assert published("refresh", "--batch-id", "2") == ({"t1": "y", "t2": "y", "t3": "x"}, False)
    assert published("exclude", "--workers", ",".join(SPAMMERS), "--batch-id", "3") == ({"t1": "x", "t2": "y"}, True)
    assert "2 labels changed" in cli("changes", *common, "--since", "1", "--output", tmp_path / "out")[1]
    assert "spam-2" in cli("explain", *common, "--task", "t1")[1]
    spark.sql(f"DELETE FROM delta.`{table}` WHERE task = 't2'")
    assert published("exclude", "--undo", "--workers", "spam-1", "--batch-id", "4")[0].keys() == {"t1", "t2", "t3"}
    pd.DataFrame({"task": ["t2"], "label": ["X"]}).to_csv(tmp_path / "gold.csv", index=False)
    assert cli("update", *common, "--gold", tmp_path / "gold.csv", "--batch-id", "5", "--no-report")[0] == 0
    assert cli("erase", *common, "--workers", "spam-1", "--batch-id", "6")[0] == 0
    assert keyed(store_at(tmp_path / "store").labels) == {"t1": "x", "t2": "x"}
