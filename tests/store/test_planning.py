"""The next votes of a store, and an expert's file."""

import pandas as pd
import pytest

import spark_lax as sl
from tests.frames import crowd, frame, keyed, on, records

pytestmark = pytest.mark.filterwarnings("ignore::spark_lax.BudgetWarning")


def pairs(table):
    return [(row["task"], row["worker"]) for row in records(table)]


@pytest.mark.parametrize("kind", ["single", "multi", "numeric"])
def test_a_store_plans_as_a_result_on_the_same_votes_does(tmp_path, kind):
    votes = sl.simulate(tasks=300, workers=12, votes_per_task=3).votes
    store = sl.LabelStore(tmp_path, kind=kind)
    store.update(votes, "monday")
    of_store, of_result = (source.plan(40) for source in (store, sl.aggregate(votes, kind=kind)))
    assert len(set(of_store.votes["task"]) & set(of_result.votes["task"])) >= 0.8 * of_result.summary["tasks_planned"]
    assert of_store.summary["expected_gain"] == pytest.approx(of_result.summary["expected_gain"], rel=0.1)


@pytest.mark.slow
def test_nobody_is_asked_who_voted_in_any_batch_or_was_excluded_or_erased(session, tmp_path):
    store = sl.LabelStore(session, tmp_path) if session else sl.LabelStore(tmp_path)
    store.update(frame(session, "t1 a:x b:y; t2 e:x f:x a:x"), "monday")
    if session is None:
        store.exclude("e", "exclusion")
        store.erase("f", "erasure")
    store.update(frame(session, "t1 c:x g:y"), "tuesday")
    workers = pd.DataFrame({"worker": list("abcd" if session else "abcdef")})
    tasks = pd.DataFrame({"task": ["t1", "new"], "text": ["Old", "New"]})
    plan = store.next_votes(50, on(session, workers), tasks=on(session, tasks), keep="text", min_gain=0)
    assert records(plan)[0]["text"] == "New"
    assert [worker for task, worker in pairs(plan) if task == "t1"] == ["d"]
    assert {worker for _, worker in pairs(plan)} == set("abcd")


def test_a_store_with_questions_plans_each(tmp_path):
    rows = [("t", "a", "x", "size"), ("t", "b", "y", "size"), ("t", "c", "p", "hue"), ("t", "b", "q", "hue")]
    store = sl.LabelStore(tmp_path, question_col="topic")
    store.update(pd.DataFrame(rows, columns=["task", "worker", "label", "topic"]), "monday")
    plan = store.next_votes(9, pd.DataFrame({"worker": ["a", "c"]}))
    assert set(zip(plan["topic"], plan["worker"], strict=True)) == {("size", "c"), ("hue", "a")}


def test_a_store_without_its_votes_names_tasks_but_no_workers(tmp_path):
    store = sl.LabelStore(tmp_path, keep_votes=False)
    store.update(crowd()[0], "monday")
    assert len(store.next_votes(5)) == 5
    with pytest.raises(sl.InputError, match="A plan that names workers"):
        store.next_votes(5, pd.DataFrame({"worker": ["w1"]}))


def test_a_filled_in_review_goes_into_a_store_and_its_tasks_are_done(tmp_path):
    votes = crowd()[0]
    store = sl.LabelStore(tmp_path / "store")
    store.update(votes, "monday")
    path = tmp_path / "review.csv"
    sl.aggregate(votes).save_review(path, 10)
    review = pd.read_csv(path).assign(correction=["C1"] * 9 + [None])
    review.to_csv(path, index=False)
    store.update(None, "expert", corrections=path)
    assert keyed(store.labels.query("corrected")) == dict.fromkeys(review["task"][:9], "c1")
    assert not set(store.next_votes(100)["task"]) & set(review["task"][:9])
