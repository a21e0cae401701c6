import json
from collections import Counter
from pathlib import Path

import pytest

import spark_lax as sl
from tests.frames import keyed, records, triples
from tests.io.files import notes_of, save_text

EXPORTS = Path(__file__).parents[2] / "fixtures" / "exports"
REJECTED = "rejected on the platform"
ENGLISH, GERMAN = '["en","a\\tb"]', '["de","a\\tb"]'


def outcome(votes):
    with sl.aggregate(votes, method="majority") as result:
        assert Counter(row["reason"] for row in records(result.rejected)) == result.summary["rejected_by_reason"]
        return keyed(result.labels), result.summary["rejected_by_reason"]


@pytest.mark.parametrize(
    ("file", "options", "labels", "rejected"),
    [
        ("mturk.csv", {}, {"H1": "cat", "H2": "dog"}, {REJECTED: 1, "repeat": 1}),
        ("toloka.tsv", {}, {ENGLISH: "cat", GERMAN: "dog"}, {REJECTED: 1}),
        ("appen.csv", {"label_col": "animal"}, {"11": "cat", "12": "dog"}, {"tainted": 1}),
        (
            "label-studio.json",
            {"label_col": "animal"},
            {"1": "cat", "2": "dog"},
            {"cancelled": 1, "several choices": 1},
        ),
        ("label-studio.csv", {"label_col": "animal"}, {"1": "cat", "2": "dog"}, {"several choices": 1}),
        ("wide.csv", {}, {"1": "cat", "2": "dog"}, {}),
    ],
)
def test_each_export(file, options, labels, rejected):
    format = Path(file).stem
    assert outcome(sl.read_votes(EXPORTS / file, format, **options)) == (labels, rejected)
    if format != "wide":
        recognised = sl.read_votes(EXPORTS / file, **options)
        assert outcome(recognised) == (labels, rejected)
        assert f"Recognised an export from {format}" in notes_of(recognised)


@pytest.mark.parametrize(
    ("header", "format"),
    [("id,annotator,annotation_id,label", "label-studio"), ("id,text,label,Comments,rater", "doccano")],
)
def test_a_table_that_only_resembles_an_export_is_asked_about(tmp_path, header, format):
    path = save_text(tmp_path, f"{header}\n{','.join('x' * len(header.split(',')))}\n")
    with pytest.raises(sl.InputError, match=f"--format {format}.*--format csv"):
        sl.read_votes(path, task_col="id")
    assert triples(sl.read_votes(path, "csv", task_col="id")) == [("x", "x", "x")]


@pytest.mark.parametrize(
    ("file", "candidates"), [("appen.csv", "animal, text"), ("label-studio.json", "answer.animal, answer.size")]
)
def test_several_label_columns_are_listed(file, candidates):
    with pytest.raises(sl.InputError, match=f"could be the label: {candidates}. Name one"):
        sl.read_votes(EXPORTS / file, Path(file).stem)


def test_mturk_without_a_status_and_with_an_input_as_the_task(tmp_path):
    (tmp_path / "batch.csv").write_text("HITId,WorkerId,Input.a.b,Answer.c.d\nH1,A,one,x\nH2,B,one,x\n")
    votes = sl.read_votes(tmp_path / "batch.csv", "mturk", task_col="Input.a.b")
    assert triples(votes) == [("one", "A", "x"), ("one", "B", "x")]


@pytest.mark.parametrize("suffixes", [("json", "json"), ("JSON", "json"), ("json", "ndjson")])
def test_label_studio_with_a_file_for_each_task(tmp_path, suffixes):
    for task in json.loads((EXPORTS / "label-studio.json").read_text()):
        (tmp_path / f"{task['id']}.{suffixes[task['id'] % 2]}").write_text(json.dumps(task, indent=1))
    assert outcome(sl.read_votes(tmp_path, "label-studio", label_col="animal"))[0] == {"1": "cat", "2": "dog"}


@pytest.mark.portable
def test_sagemaker(session, tmp_path):
    for index, labels in enumerate([["cat", "cat", "dog"], ["dog"]]):
        answers = [
            {"workerId": f"w{at}", "answerContent": {"crowd-classifier": {"label": label}}}
            for at, label in enumerate(labels)
        ]
        (tmp_path / "iteration-1" / str(index)).mkdir(parents=True)
        (tmp_path / "iteration-1" / str(index) / "2026-01-05_10:00:00.json").write_text(
            json.dumps({"answers": answers})
        )
    assert outcome(sl.read_votes(session, tmp_path, "sagemaker")) == ({"0": "cat", "1": "dog"}, {})
    assert triples(sl.read_votes(tmp_path)) == triples(sl.read_votes(tmp_path, "sagemaker"))


def quoted(cell):
    return '"' + json.dumps(cell).replace('"', '""') + '"'


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Answer.taskAnswers", quoted([{"q": {"pro": True, "con": False}, "note": "hm"}])),
        ("Answer.taskAnswers", quoted([{"stance": {"label": "pro"}}])),
        ("Answer.taskAnswers", quoted([{"pro": {"on": True}, "con": {"on": False}}])),
        ("Answer.taskAnswers", quoted([{"stance": "pro"}])),
        ("Answer.q.con,Answer.q.pro,Answer.note", "false,true,hm"),
        ("Answer.con.on,Answer.pro.on", "FALSE,TRUE"),
    ],
)
def test_mturks_forms(tmp_path, header, cells):
    (tmp_path / "batch.csv").write_text(f"HITId,WorkerId,{header}\nH,A,{cells}\n")
    assert outcome(sl.read_votes(tmp_path / "batch.csv", "mturk")) == ({"H": "pro"}, {})


def test_a_form_with_several_questions_or_ticks(tmp_path):
    forms = [{"q": {"a": True, "b": ticked}, "r": {"c": True, "d": False}} for ticked in (True, False)]
    (tmp_path / "batch.csv").write_text(
        f"HITId,WorkerId,Answer.taskAnswers\nH,A,{quoted(forms[:1])}\nH,B,{quoted(forms[1:])}\n"
    )
    with pytest.raises(sl.InputError, match=r"could be the label: Answer\.q, Answer\.r"):
        sl.read_votes(tmp_path / "batch.csv", "mturk")
    assert outcome(sl.read_votes(tmp_path / "batch.csv", "mturk", label_col="q")) == (
        {"H": "a"},
        {"several choices": 1},
    )


def test_two_sagemaker_jobs_under_one_prefix(tmp_path):
    for job in ("cats", "dogs"):
        folder = tmp_path / job / "annotations" / "worker-response" / "iteration-1" / "0"
        folder.mkdir(parents=True)
        (folder / "a.json").write_text(
            json.dumps({"answers": [{"workerId": "w", "answerContent": {"q": {"label": job}}}]})
        )
    assert outcome(sl.read_votes(tmp_path, "sagemaker")) == ({"cats/0": "cats", "dogs/0": "dogs"}, {})


def test_a_taxonomy_is_a_question(tmp_path):
    values = {"topic": {"taxonomy": [["animal", "cat"]]}, "side": {"choices": ["blurry"]}}
    result = [{"from_name": name, "value": value} for name, value in values.items()]
    (tmp_path / "all.json").write_text(json.dumps([{"id": 1, "annotations": [{"completed_by": 2, "result": result}]}]))
    with pytest.raises(sl.InputError, match=r"could be the label: answer\.side, answer\.topic"):
        sl.read_votes(tmp_path / "all.json", "label-studio")
    assert triples(sl.read_votes(tmp_path / "all.json", "label-studio", label_col="topic")) == [
        ("1", "2", "animal > cat")
    ]


@pytest.mark.parametrize("name", ["export.csv", "min.json"])
def test_a_label_studio_rating_in_csv_and_json_min(tmp_path, name):
    row = {"id": 1, "annotator": 2, "annotation_id": 3, "stars": [{"rating": 4}]}
    text = json.dumps([row]) if name == "min.json" else f"{','.join(row)}\n1,2,3,{quoted(row['stars'])}\n"
    (tmp_path / name).write_text(text)
    assert triples(sl.read_votes(tmp_path / name, "label-studio")) == [("1", "2", "4")]
    with pytest.raises(sl.InputError, match="--format label-studio"):
        sl.read_votes(tmp_path / name)


@pytest.mark.parametrize("labels", ["xy", "yx"])
def test_toloka_without_a_time_of_submission(tmp_path, labels):
    rows = [f"t\t{label}\tw\t2026-01-0{day}T10:00:00" for day, label in enumerate(labels, 1)]
    (tmp_path / "pool.tsv").write_text(
        "\n".join(["INPUT:a\tOUTPUT:b\tASSIGNMENT:worker_id\tASSIGNMENT:started", *rows])
    )
    assert outcome(sl.read_votes(tmp_path / "pool.tsv", "toloka"))[0] == {"t": labels[-1]}
