"""The layouts follow those of SNLI, LeWiDi and HateXplain. The values are made up."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import spark_lax as sl
from tests.frames import frame, records, triples
from tests.io.files import ON_BOTH_ENGINES, STYLES, majority, notes_of, save_json, save_rows, save_text, tallies

ANSWERS = {"t1": ["oui", "oui", "pas sûr"], "t2": ["non", "oui", "non", "non"], "t3": ["pas sûr"]}
WORKERS = {"t1": ["A1", "A2", "A3"], "t2": ["A4", "A2", "A1", "A3"], "t3": ["A2"]}
TALLIES = {task: Counter(answers) for task, answers in ANSWERS.items()}
VOTES = sorted((task, *vote) for task in ANSWERS for vote in zip(WORKERS[task], ANSWERS[task], strict=True))
SPELLINGS = {
    "json": json.dumps,
    "python": repr,
    "tuple": lambda entries: repr(tuple(entries)),
    "numpy": lambda entries: str(np.array(entries)),
    "spark": lambda entries: f"[{', '.join(entries)}]",
    "commas": ",".join,
    "commas and spaces": ", ".join,
    "semicolons": ";".join,
    "bars": " | ".join,
    "lines": "\n".join,
    "hashes": "#".join,
}


def read(source, **options):
    return sl.read_votes(source, "lists", **options)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_spellings_of_a_list(tmp_path, spelling):
    spell = SPELLINGS[spelling]
    rows = [[task, f"Well, so; text {task}", spell(WORKERS[task]), spell(ANSWERS[task])] for task in ANSWERS]
    assert triples(read(save_rows(tmp_path, [["id", "text", "annotators", "annotations"], *rows]))) == VOTES


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("header", [["id", "labels"], ["Satz", "Urteile"]])
def test_the_ways_to_save_the_file(tmp_path, style, header):
    rows = [[task, ",".join(answers * 2)] for task, answers in ANSWERS.items()]
    votes = read(save_rows(tmp_path, [header, *rows], style))
    assert tallies(votes) == {task: tally + tally for task, tally in TALLIES.items()}


def test_spaces_split_numbers_but_not_the_name_of_a_class(tmp_path):
    assert tallies(read(save_text(tmp_path, "id,votes\n1,0 0 1\n2,1\n"))) == {"1": {"0": 2, "1": 1}, "2": {"1": 1}}
    assert tallies(read(save_text(tmp_path, "id,label\n1,very good\n1,very good\n"))) == {"1": {"very good": 2}}


def test_a_separator_can_be_named(tmp_path):
    path = save_text(tmp_path, 'id,votes\n1,"a;b,a;b,c"\n')
    assert tallies(read(path, list_separator=",")) == {"1": {"a;b": 2, "c": 1}}


@pytest.mark.portable
@ON_BOTH_ENGINES
def test_a_list_of_labels_beside_two_ids_and_a_gold_label(session, tmp_path):
    lines = [
        {"annotator_labels": [*answers, ""], "captionID": task[1], "gold_label": "-", "pairID": task, "s1": "A, b."}
        for task, answers in ANSWERS.items()
    ]
    votes = sl.read_votes(session, save_json(tmp_path, lines, "nli.jsonl"), "lists")
    assert tallies(votes) == TALLIES
    assert all(vote["lax_anonymous"] for vote in records(votes))
    assert "Took 'pairID' for the task; 'annotator_labels' for the answers. Left out 'captionID'" in notes_of(votes)


def shared_task(task, annotations):
    return {
        "text": "So, well, so",
        "annotation task": "irony",
        "number of annotations": len(WORKERS[task]),
        "annotators": ",".join(WORKERS[task]),
        "annotations": annotations,
        "hard_label": "oui",
        "soft_label": {"oui": 0.67, "non": 0.33},
        "other_info": {"group": "a,a,b"},
    }


def by_worker(task):
    return dict(zip(WORKERS[task], ANSWERS[task], strict=True))


KEYED = {
    "two texts": lambda task: shared_task(task, ",".join(ANSWERS[task])),
    "answers by worker": lambda task: shared_task(task, by_worker(task)),
    "a record for each vote": lambda task: {
        "post_id": task,
        "annotators": [
            {"label": label, "annotator_id": name, "target": ["x"]} for name, label in by_worker(task).items()
        ],
        "post_tokens": ["so", "so"],
    },
    "a record of lists": lambda task: {"annotators": {"label": ANSWERS[task], "annotator_id": WORKERS[task]}},
    "workers by class": lambda task: {
        "label_distribution": {
            label: [name for name in WORKERS[task] if by_worker(task)[name] == label]
            for label in ("oui", "non", "pas sûr")
        }
    },
    "only records": lambda task: [{"worker": name, "answer": label} for name, label in by_worker(task).items()],
}


@pytest.mark.parametrize("layout", KEYED)
@pytest.mark.parametrize("indent", [None, 2])
def test_json_that_is_keyed_by_id(tmp_path, layout, indent):
    path = save_text(tmp_path, json.dumps({task: KEYED[layout](task) for task in ANSWERS}, indent=indent), "all.json")
    votes = read(path)
    assert triples(votes) == VOTES
    assert "lax_anonymous" not in votes.columns


def test_records_in_a_wrapper(tmp_path):
    records = [{"id": task, "labels": answers} for task, answers in ANSWERS.items()]
    assert tallies(read(save_json(tmp_path, {"version": "1.0", "data": records}))) == TALLIES


@pytest.mark.slow
def test_keyed_json_on_spark(spark, tmp_path):
    path = save_json(tmp_path, {task: KEYED["answers by worker"](task) for task in ANSWERS})
    assert triples(sl.read_votes(spark, path, "lists")) == VOTES


def test_more_keys_than_a_table_may_have_columns(tmp_path):
    votes = read(save_json(tmp_path, {f"t{at}": ["a", "b", "a"] for at in range(2500)}))
    assert Counter(majority(votes).values()) == {"a": 2500}


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_typed_lists_keep_their_type(make):
    votes = read(make({"id": [7, 8, 9], "raters": [[1, 2, 3], [2], None], "ratings": [[5, None, 4], [1], None]}))
    assert triples(votes) == [(7, "1", 5), (7, "3", 4), (8, "2", 1)]


@pytest.mark.slow
def test_arrays_of_a_spark_frame(spark):
    table = frame(spark, [(7, [5, 5, 4], "g"), (8, [1], "h")], "id int, ratings array<int>, topic string")
    votes = sl.read_votes(spark, table, "lists", group_col="topic")
    assert majority(votes) == {7: 5, 8: 1}
    assert {(vote["task"], vote["topic"]) for vote in records(votes)} == {(7, "g"), (8, "h")}


def test_a_number_of_annotators_is_no_list_of_them(tmp_path):
    assert tallies(read(save_text(tmp_path, "id,annotators,labels\n1,2,a|a\n"))) == {"1": {"a": 2}}


def test_sets_and_several_questions(tmp_path):
    path = save_json(tmp_path, [{"id": 1, "labels": [["a", "b"], ["a", "b"], []], "tone": ["x", "x", "y"]}])
    with pytest.raises(sl.InputError, match="--kind multi"):
        read(path)
    assert majority(read(path, kind="multi"), kind="multi") == {1: ["a", "b"]}
    path = save_json(tmp_path, [{"id": 1, "raters": ["p", "q"], "size": ["s", "s"], "tone": ["x", "y"]}])
    votes = read(path, label_cols=["size", "tone"])
    assert sorted(zip(votes["question"], votes["worker"], votes["label"], strict=True)) == [
        ("size", "p", "s"),
        ("size", "q", "s"),
        ("tone", "p", "x"),
        ("tone", "q", "y"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,raters,labels\n1,a|b,x|y\n2,a|b|c,x|y\n", "Task '2' has 2 answers in 'labels', but 3 workers"),
        ("id,raters,labels\n1,a|b,x|y\n2,,x|y\n", "Task '2' has 2 answers in 'labels', but 0 workers"),
        ("id,labels,votes\n1,x|y,x|x\n", "could be the label: labels, votes"),
        ("id,text\n1,Hello\n", "no column with a list of answers"),
        ("id,labels\n1,\"['a', 'b'\"\n", "opens a list and never closes it"),
        ('id,labels\n1,"[[0, 4, ""ORG""]]"\n', "spans or regions"),
        ("id,labels\n1,[]\n", "hold no vote"),
        ("id,votes\n" + "".join(f"{at},\"{{'a': {at}, 'b': {9 - at}}}\"\n" for at in range(4)), "--format counts"),
    ],
)
def test_what_cannot_be_read_as_lists_is_refused(tmp_path, text, message):
    with pytest.raises(sl.InputError, match=message):
        read(save_text(tmp_path, text))
