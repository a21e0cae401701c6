"""Exports with several questions, sets, ratings and preferences. The text is made up."""

import json

import pandas as pd
import pytest

import spark_lax as sl
from tests.exports import HTML, PROSE
from tests.frames import keyed, records, triples

SETS = {"a": ["cat", "big, red dog"], "b": ["big, red dog", "cat"], "c": ["bird"]}


def saved(path, rows, **options):
    if path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    elif path.suffix == ".json":
        path.write_text(json.dumps(rows))
    else:
        pd.DataFrame(rows).to_csv(path, index=False, **options)
    return path


def mturk(folder):
    ticks = {
        worker: {name: name in chosen for name in ("cat", "big, red dog", "bird")} for worker, chosen in SETS.items()
    }
    rows = [
        {"HITId": 1, "WorkerId": worker, "Input.html": HTML, "Answer.taskAnswers": json.dumps([{"pets": each}])}
        for worker, each in ticks.items()
    ]
    return saved(folder / "batch.csv", rows)


def toloka(folder):
    rows = [
        {"INPUT:id": 1, "OUTPUT:pets": json.dumps(each), "ASSIGNMENT:worker_id": worker}
        for worker, each in SETS.items()
    ]
    return saved(folder / "pool.tsv", rows, sep="\t")


def appen(folder):
    rows = [
        {"_unit_id": 1, "_worker_id": worker, "_id": worker, "pets": "\n".join(each), "orig_text": PROSE}
        for worker, each in SETS.items()
    ]
    return saved(folder / "full.csv", rows)


def label_studio(folder):
    done = [
        {"completed_by": worker, "result": [{"from_name": "pets", "value": {"choices": each}}]}
        for worker, each in SETS.items()
    ]
    return saved(folder / "tasks.json", [{"id": 1, "data": {"text": PROSE}, "annotations": done}])


def sagemaker(folder):
    (inner := folder / "iteration-1" / "1").mkdir(parents=True)
    answers = [{"workerId": worker, "answerContent": {"pets": {"labels": each}}} for worker, each in SETS.items()]
    saved(inner / "response.json", {"answers": answers})
    return folder


def classification(worker, subject, values, workflow=7, version="3.12"):
    steps = [{"task": task, "task_label": "What is it?", "value": value} for task, value in values.items()]
    own = {"classification_id": 1, "user_name": worker, "workflow_id": workflow, "workflow_version": version}
    own |= {"created_at": "2026-01-05 10:00:00 UTC", "gold_standard": "", "metadata": json.dumps({"user_agent": PROSE})}
    return own | {"annotations": json.dumps(steps), "subject_ids": subject}


def zooniverse(folder):
    return saved(
        folder / "classifications.csv", [classification(worker, 1, {"T0": each}) for worker, each in SETS.items()]
    )


def prodigy(folder):
    rows = [
        {"text": PROSE, "_task_hash": 1, "options": [], "accept": each, "answer": "accept", "_session_id": worker}
        for worker, each in SETS.items()
    ]
    return saved(folder / "out.jsonl", rows)


def doccano(folder):
    for worker, each in SETS.items():
        saved(folder / f"{worker}.jsonl", [{"id": 1, "text": PROSE, "label": each, "Comments": []}])
    return folder


def survey(folder):
    return saved(
        folder / "form.csv",
        [{"Timestamp": f"2026/01/05 10:0{at}:00", "1": ";".join(each)} for at, each in enumerate(SETS.values())],
    )


@pytest.mark.parametrize("told", [{}, {"kind": "multi"}])
@pytest.mark.parametrize(
    "export", [mturk, toloka, appen, label_studio, sagemaker, zooniverse, prodigy, doccano, survey]
)
def test_sets(tmp_path, export, told):
    votes = sl.read_votes(export(tmp_path), export.__name__.replace("_", "-"), **told)
    result = sl.aggregate(votes, kind="multi")
    assert (keyed(result.labels), result.summary["workers"]) == ({"1": ["big, red dog", "cat"]}, 3)
    assert "kind='multi'" in " ".join(sl.aggregate(votes).summary["warnings"])


@pytest.mark.slow
@pytest.mark.parametrize("export", [zooniverse, doccano, survey])
def test_sets_on_spark(spark, tmp_path, export):
    with sl.aggregate(sl.read_votes(spark, export(tmp_path), export.__name__, kind="multi"), kind="multi") as result:
        assert keyed(result.labels) == {"1": ["big, red dog", "cat"]}


def test_several_questions_of_an_export_each_with_its_gold(tmp_path):
    row = {"INPUT:id": 1, "OUTPUT:ok": "yes", "OUTPUT:stars": 4, "GOLDEN:stars": 5, "ASSIGNMENT:worker_id": "a"}
    path = saved(tmp_path / "pool.tsv", [row], sep="\t")
    with pytest.raises(sl.InputError, match="--label-cols"):
        sl.read_votes(path, "toloka")
    labels = sl.aggregate(sl.read_votes(path, "toloka", label_cols=["ok", "stars"])).labels
    assert keyed(labels, key="question") == {"ok": "yes", "stars": "5"}


def test_zooniverse_tasks_and_workflows(tmp_path):
    rows = [
        classification("ann", 1, {"T0": "Yes", "T9": [{"task": "T1", "value": [{"choice": "FOX", "answers": {}}]}]}),
        classification("not-logged-in-1a2b", 1, {"T0": "No"}, version="4.1"),
        classification("bob", 1, {"T0": "Blue"}, workflow=8),
    ]
    path = saved(tmp_path / "classifications.csv", rows)
    with pytest.raises(sl.InputError, match="several workflows"):
        sl.read_votes(path)
    with pytest.raises(sl.InputError, match=r"several workflows.*7:3, 7:4, 8:3"):
        sl.read_votes(path, "zooniverse", label_col="T0")
    summary = sl.aggregate(sl.read_votes(path, "zooniverse", label_cols=["T0", "T1"], workflow=7)).summary
    assert {name: each["classes"] for name, each in summary["questions"].items()} == {
        "T0": ["No", "Yes"],
        "T1": ["FOX"],
    }
    assert "changed between its versions" in summary["warnings"][0]
    assert sl.aggregate(sl.read_votes(path, "zooniverse", label_col="T0", workflow="7:3")).summary["classes"] == ["Yes"]


def test_the_verdict_of_a_binary_prodigy_task_is_its_label(tmp_path):
    rows = [
        {"_task_hash": -5, "label": "SPAM", "answer": answer, "_annotator_id": worker, "_timestamp": 1767600000 + at}
        for at, (worker, answer) in enumerate([("a", "accept"), ("b", "ignore"), ("a", "reject")])
    ]
    result = sl.aggregate(sl.read_votes(saved(tmp_path / "out.jsonl", rows), "prodigy"))
    assert (keyed(result.labels), result.summary["rejected_by_reason"]) == (
        {"-5": "reject"},
        {"ignored": 1, "repeat": 1},
    )


def test_a_prodigy_verdict_is_never_taken_for_an_option(tmp_path):
    def read(*verdicts):
        rows = [{"_task_hash": 1, "accept": ["cat"], "answer": each, "_session_id": str(each)} for each in verdicts]
        return sl.read_votes(saved(tmp_path / "out.jsonl", rows), "prodigy")

    result = sl.aggregate(read("accept", " ACCEPT", "Reject", None, ""))
    assert result.summary["votes_by_class"] == {"cat": 2}
    with pytest.raises(sl.InputError, match="the answer 'maybe'"):
        read("accept", "maybe")
    with pytest.raises(sl.InputError, match="the answer 'true'"):
        read("accept", True)


def test_any_format_with_a_file_for_each_worker(tmp_path):
    for worker in ("ann.lee", "bob"):
        saved(tmp_path / f"{worker}.csv", [{"id": 1, "annotator": 1, "annotation_id": 1, "tone": worker[0]}])
    assert triples(sl.read_votes(tmp_path, "label-studio", worker_from_file=True)) == [
        ("1", "ann.lee", "a"),
        ("1", "bob", "b"),
    ]


def test_ratings_and_preferences_from_label_studio(tmp_path):
    results = [{"from_name": "stars", "value": {"rating": 4}}, {"from_name": "better", "value": {"selected": "right"}}]
    path = saved(
        tmp_path / "tasks.json",
        [{"id": 1, "data": {"a": "x", "b": "y"}, "annotations": [{"completed_by": 1, "result": results}]}],
    )
    assert keyed(sl.aggregate(sl.read_votes(path, "label-studio", label_col="stars"), kind="numeric").labels) == {
        "1": 4
    }
    ranking = sl.rank(sl.read_votes(path, "label-studio", label_col="better"), left_col="data.a", right_col="data.b")
    assert [row["item"] for row in records(ranking.items)] == ["y", "x"]
