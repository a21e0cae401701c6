"""A store takes every kind of answer, a task of several columns, and corrections."""

import numpy as np
import pandas as pd
import pytest

import spark_lax as sl
from spark_lax import limits
from tests.frames import assert_close, crowd, frame, in_order, keyed, on, records
from tests.kinds.test_contract import EXAMPLES
from tests.store.stores import assert_counts_follow_from, files_holding, store_at
from tests.store.warehouse.tables import DeltaFolders

OTHER_KINDS = [pytest.param(example, id=example.kind) for example in EXAMPLES if example.kind != "single"]


def votes_of(example, tasks=30):
    votes = crowd(tasks=tasks, workers=6, classes=len(example.answers))[0].sample(frac=1, random_state=0)
    return votes.assign(label=[example.answers[int(label[1:])] for label in votes["label"]])


def assert_same_rows(table, expected, key="task"):
    assert_close(*(sorted(records(rows), key=lambda row: row[key]) for rows in (table, expected)))


@pytest.mark.parametrize("example", OTHER_KINDS)
def test_every_kind_through_a_stores_life(tmp_path, example):
    votes = votes_of(example).replace({"worker": {"w0": "gone-for-good"}})
    gold = pd.DataFrame({"task": ["t3"], "label": example.answers[:1]})
    settings = {"kind": example.kind, "group_col": "group", "min_votes": 2, **example.settings}
    store_at(tmp_path / "store", **settings).update(votes[:60], "1", gold=gold)
    store = store_at(tmp_path / "store")
    store.publish(tmp_path / "labels", details=True)
    summary = store.update(votes[60:], "2")
    assert (summary["store_tasks"], summary["store_votes"], summary["workers"]) == (30, 120, 6)
    assert len(store.changes()) == summary["labels_changed"] + summary["new_tasks"]
    assert len(store.explain("t5").votes) == 4
    assert "Weakest workers" in store.report().html

    store.retract(votes[["task", "worker"]][:5], "3")
    store.erase("gone-for-good", "4")
    assert files_holding("gone-for-good", tmp_path / "store") == []
    store.refresh("5")
    store.clean_up(keep=1)
    one_run = sl.aggregate(votes[5:], gold=gold, exclude="gone-for-good", **settings)
    assert list(store.labels) == list(one_run.labels)
    assert_same_rows(store.labels, one_run.labels)
    assert_same_rows(store.workers, one_run.workers[list(store.workers)], "worker")
    store.publish(tmp_path / "labels")
    assert len(DeltaFolders(tmp_path).rows(tmp_path / "labels")) == len(store.labels)


def test_a_large_store_labels_a_small_batch_with_its_model_and_fits_again_once_it_has_grown(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_REFITTED_VOTES", 0)
    random = np.random.default_rng(0)
    votes = crowd(tasks=400)[0]
    truth = votes["task"].str[1:].astype(int)
    votes["label"] = truth + random.normal(0, np.where(votes["worker"] < "w4", 5, 0.3))
    votes.loc[(votes.index // 100 == 10) & (votes["worker"] == "w9"), "worker"] = "newcomer"
    store = store_at(tmp_path, kind="numeric")

    def assert_labelled_by_a_fit_to(fitted_votes, batch):
        predicted = sl.aggregate(fitted_votes, kind="numeric").model.predict(batch)
        assert_same_rows(store.labels[store.labels["task"].isin(predicted["task"])], predicted)

    store.update(votes[:1000], "1")
    store.update(votes[1000:1100], "2")
    assert_labelled_by_a_fit_to(votes[:1000], votes[1000:1100])
    assert keyed(store.workers, "quality")["newcomer"] is None
    store.update(votes[1100:], "3")
    assert_labelled_by_a_fit_to(votes, votes[1100:])
    assert keyed(store.workers, "quality")["newcomer"] > 0.9


def test_numbers_on_several_questions_from_the_command_line(cli, tmp_path):
    (tmp_path / "1.csv").write_text("task;worker;width;height\nt;a;1,5;10\nt;b;2,5;20\n")
    (tmp_path / "2.csv").write_text("task;worker;width;height\nu;a;4;40\n")
    call = ["--store", tmp_path / "store", "--label-cols", "width,height", "--no-report"]
    for batch_id, options in ((1, ["--kind", "numeric", "--method", "mean"]), (2, [])):
        status, _, errors = cli("update", tmp_path / f"{batch_id}.csv", "--batch-id", batch_id, *call, *options)
        assert status == 0, errors
    store = store_at(tmp_path / "store")
    labels = {(row["task"], row["question"]): row["label"] for row in records(store.labels)}
    assert labels == pytest.approx({("t", "width"): 2, ("t", "height"): 15, ("u", "width"): 4, ("u", "height"): 40})
    assert keyed(store.explain("t", "width").votes) == {"a": 1.5, "b": 2.5}
    assert len(store.workers) == 4


@pytest.mark.parametrize("setting", [{"half_life": 3}, {"keep_votes": False}, {"positive": 1}])
def test_what_needs_classes_is_refused(tmp_path, setting):
    with pytest.raises(sl.InputError, match=r"only for answers that are one class|needs the votes"):
        store_at(tmp_path, kind="numeric", **setting)


def test_a_task_of_several_columns(cli, tmp_path):
    votes = crowd(tasks=20)[0]
    votes = votes.assign(prompt=votes.pop("task").str[1:].astype(int) // 2).rename(columns={"group": "system"})
    store = store_at(tmp_path / "store", task_col=["prompt", "system"])
    store.update(votes, "1")
    assert_close(in_order(store.labels), in_order(sl.aggregate(votes, task_col=["prompt", "system"]).labels))
    assert len(store.explain((3, "g1")).votes) == 4
    store.publish(tmp_path / "labels", details=True)
    store.retract(pd.DataFrame({"prompt": [3], "system": ["g1"]}), "2")
    assert [(row["prompt"], row["system"]) for row in records(store.changes())] == [(3, "g1")]
    assert store.publish(tmp_path / "labels") == {"inserted": 0, "updated": 0, "deleted": 1}

    votes.to_csv(tmp_path / "votes.csv", index=False)
    status, _, errors = cli("update", tmp_path / "votes.csv", "--store", tmp_path / "store", "--batch-id", 3)
    assert (status, len(store.labels)) == (0, 20), errors


def test_a_correction_beats_gold_stays_and_can_be_replaced(tmp_path):
    def known(*rows):
        return frame(None, list(rows), "task, label")

    store = store_at(tmp_path)
    store.update(frame(None, "t a:x b:x; u a:x"), "1", gold=known(("t", "x")))
    review = known(("t", "x"), ("u", "x"), ("v", "x")).assign(correction=["y", None, "y"])
    assert store.update(None, "2", corrections=review)["labels_changed"] == 1
    store.update(frame(None, "t c:x; v a:x"), "3", gold=known(("t", "z")))
    assert keyed(store.labels) == {"t": "y", "u": "x", "v": "y"}
    assert (keyed(store.labels, "corrected"), store.labels["gold"].any()) == ({"t": True, "u": False, "v": True}, False)
    store.update(None, "4", corrections=known(("t", "x")))
    votes = dict.fromkeys([("t", "a"), ("t", "b"), ("t", "c"), ("u", "a"), ("v", "a")], "x")
    assert_counts_follow_from(store, votes, {"t": "x", "v": "y"})


@pytest.mark.slow
@pytest.mark.portable
@pytest.mark.parametrize("example", OTHER_KINDS)
def test_spark_continues_the_store_alike(spark, tmp_path, example):
    votes = votes_of(example, tasks=12)
    stores = []
    for session in (None, spark):
        folder = tmp_path / str(len(stores))
        store_at(folder, kind=example.kind, **example.settings).update(votes[:30], "1")
        stores.append(store_at(folder, session))
        stores[-1].update(on(session, votes[30:]), "2")
    assert_same_rows(stores[1].labels, stores[0].labels)
    assert_same_rows(store_at(tmp_path / "1").workers, stores[0].workers, "worker")


def test_marks_that_only_grow_surer_have_not_changed(tmp_path):
    def marking(task, workers, end):
        spans = [{"start": 0, "end": end, "label": 'odd","confidence":1'}]
        return pd.DataFrame({"task": task, "worker": list(workers), "label": [spans] * len(workers)})

    store = store_at(tmp_path / "store", kind="spans")
    store.update(pd.concat([marking("same", "ab", 4), marking("moved", "a", 4)]), "1")
    summary = store.update(pd.concat([marking("same", "c", 4), marking("moved", "bcd", 5)]), "2")
    assert (summary["labels_changed"], list(store.changes()["task"])) == (1, ["moved"])
