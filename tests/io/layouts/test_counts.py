"""The layouts follow those of FER+, ChaosNLI, CIFAR-10H and GoEmotions. The values are made up."""

from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spark_lax as sl
from spark_lax.io.layouts import unpacking
from tests.frames import records, triples
from tests.io.files import ON_BOTH_ENGINES, STYLES, majority, notes_of, save_json, save_rows, save_text, tallies

CLASSES = ["calm", "glad", "fâché"]
COUNTS = [[7, 3, 0], [0, 10, 0], [1, 1, 8], [6, 0, 4], [2, 7, 1], [0, 0, 10]]
UNEVEN = [[3, 0, 0], [0, 5, 1], [1, 1, 4], [2, 0, 1], [0, 3, 0], [1, 2, 6]]


def expected(counts, tasks=None, classes=CLASSES):
    tasks = tasks or [f"p{at}" for at in range(len(counts))]
    return {str(task): +Counter(dict(zip(classes, row, strict=True))) for task, row in zip(tasks, counts, strict=True)}


def read(path, **options):
    return tallies(sl.read_votes(path, "counts", **options))


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("task", ["item", "Bild"])
def test_a_column_for_each_class(tmp_path, style, task):
    rows = [[task, *CLASSES], *([f"p{at}", *row] for at, row in enumerate(UNEVEN))]
    assert read(save_rows(tmp_path, rows, style)) == expected(UNEVEN)


@pytest.mark.portable
@ON_BOTH_ENGINES
def test_a_split_before_the_name_of_the_picture(session, tmp_path):
    rows = [
        ["Usage", "Image name", *CLASSES, "NF"],
        *(["Training", f"p{at}", *row, 0] for at, row in enumerate(COUNTS)),
    ]
    votes = sl.read_votes(session, save_rows(tmp_path, [*rows, ["Training", "", 0, 0, 0, 10]]), "counts")
    assert tallies(votes) == expected(COUNTS) | {"None": {"NF": 10}}
    assert {vote["Usage"] for vote in records(votes)} == {"Training"}
    assert "Took 'Image name' for the task; 'calm', 'glad', 'fâché', 'NF' for the counts" in notes_of(votes)


@pytest.mark.parametrize("counts", [COUNTS, UNEVEN])
def test_an_index_a_total_and_the_majoritys_label_are_no_classes(tmp_path, counts):
    rows = [[10 * at, sum(row), *row, int(np.argmax(row)), f"text, {at}"] for at, row in enumerate(counts)]
    path = save_rows(tmp_path, [["", "count", *CLASSES, "class", "tweet"], *rows])
    assert read(path) == expected(counts, range(0, 60, 10))


def test_columns_beside_those_with_a_constant_sum_are_left_out(tmp_path):
    rows = [[101 + 7 * at, 2019, *row, 640 + at % 2, 0.3 + at] for at, row in enumerate(COUNTS)]
    path = save_rows(tmp_path, [["Nr", "Jahr", *CLASSES, "Breite", "Entropie"], *rows])
    assert read(path) == expected(COUNTS, range(101, 143, 7))
    assert "Left out 'Jahr', 'Breite', 'Entropie'" in notes_of(sl.read_votes(path, "counts"))


@pytest.mark.parametrize(
    ("name", "values"), [("year", [2019, 2020] * 3), ("label", [0, 1, 2, 0, 1, 2]), ("v", [2] * 6)]
)
def test_without_a_sum_to_go_by_a_doubtful_column_stops_the_run(tmp_path, name, values):
    rows = [[f"p{at}", *row, value] for at, (row, value) in enumerate(zip(UNEVEN, values, strict=True))]
    path = save_rows(tmp_path, [["item", *CLASSES, name], *rows])
    with pytest.raises(sl.InputError, match=f"whether '{name}' counts.*--class-cols 'calm,glad,fâché'"):
        read(path)
    assert read(path, class_cols=CLASSES) == read(path, class_cols=["calm..fâché"]) == expected(UNEVEN)


@pytest.mark.parametrize("spelled", ["{}", "{:.1f}", "{:.18e}"])
def test_without_ids_the_rows_are_numbered(tmp_path, spelled):
    path = save_rows(tmp_path, [[0, 1, 2], *([spelled.format(count) for count in row] for row in UNEVEN)])
    assert read(path) == expected(UNEVEN, range(6), "012")


@pytest.mark.slow
def test_spark_numbers_the_rows_of_one_file_and_refuses_to_number_partitions(spark, tmp_path):
    path = save_rows(tmp_path, [CLASSES, *UNEVEN])
    assert triples(sl.read_votes(spark, path, "counts")) == triples(sl.read_votes(path, "counts"))
    with pytest.raises(sl.InputError, match="No column tells the tasks apart"):
        sl.read_votes(spark, spark.createDataFrame(pd.DataFrame(UNEVEN, columns=CLASSES)).repartition(2), "counts")


def test_a_row_of_totals_is_no_task(tmp_path):
    rows = [["item", *CLASSES], *([f"p{at}", *row] for at, row in enumerate(COUNTS)), ["Summe", *np.sum(COUNTS, 0)]]
    assert read(save_rows(tmp_path, rows)) == expected(COUNTS)


def nli(at, row):
    counter = {name: count for name, count in zip(CLASSES, row, strict=True) if count}
    shares = [count / sum(row) for count in row]
    record = {"uid": f"p{at}", "label_counter": counter, "majority_label": int(np.argmax(row)), "label_dist": shares}
    return record | {"label_count": row, "entropy": 0.1 * at, "example": {"premise": "A, b."}, "old_labels": ["calm"]}


@pytest.mark.portable
@ON_BOTH_ENGINES
def test_all_counts_in_one_cell(session, tmp_path):
    path = save_json(tmp_path, [nli(*numbered) for numbered in enumerate(COUNTS)], "nli.jsonl")
    assert tallies(sl.read_votes(session, path, "counts")) == expected(COUNTS)


def test_counts_in_a_cell_as_pandas_holds_and_saves_them(tmp_path):
    table = pd.DataFrame([nli(*numbered) for numbered in enumerate(COUNTS)])
    table.to_csv(tmp_path / "nli.csv")
    for source in (table, tmp_path / "nli.csv"):
        assert read(source) == read(source, label_col="label_count", class_cols=CLASSES) == expected(COUNTS)
        assert read(source, label_col="label_count") == expected(COUNTS, classes="012")
        with pytest.raises(sl.InputError, match=r"'0\.7', which is no count"):
            read(source, label_col="label_dist")


def test_json_that_is_keyed_by_id_or_by_column(tmp_path):
    by_id = {f"p{at}": dict(zip(CLASSES, row, strict=True)) for at, row in enumerate(UNEVEN)}
    assert read(save_json(tmp_path, by_id)) == expected(UNEVEN)
    pd.DataFrame(UNEVEN, columns=CLASSES).assign(item=list(by_id)).to_json(tmp_path / "columns.json")
    assert read(tmp_path / "columns.json") == expected(UNEVEN)


@ON_BOTH_ENGINES
def test_a_row_for_each_task_and_class(session, tmp_path):
    rows = [[task, label, count] for task, tally in expected(UNEVEN).items() for label, count in tally.items()]
    votes = sl.read_votes(session, save_rows(tmp_path, [["item", "label", "n"], *rows]), "counts")
    assert tallies(votes) == expected(UNEVEN)
    assert len({vote[:2] for vote in triples(votes)}) == np.sum(UNEVEN)


def test_two_rows_of_one_task_add_up_with_a_warning(tmp_path):
    path = save_text(tmp_path, "item,cat,dog\np,2,0\nq,0,1\np,1,4\n")
    with pytest.warns(sl.InputWarning, match="Several rows have the same 'item'"):
        votes = sl.read_votes(path, "counts")
    assert majority(votes) == {"p": "dog", "q": "dog"}
    assert sl.aggregate(votes).summary["votes_counted"] == 8


def test_a_row_for_each_worker_with_ticks(tmp_path):
    ticks = {"r1": [1, 1, 0], "r2": [1, 1, 0], "r3": [1, 0, 0], "r4": [0, 0, 0]}
    rows = [["So, well", "e1", "t3_x", 1548381039.0, rater, False, *row] for rater, row in ticks.items()]
    path = save_rows(tmp_path, [["text", "id", "link_id", "created", "rater_id", "unclear", *CLASSES], *rows])
    assert triples(sl.read_votes(path, "counts", kind="multi")) == [
        ("e1", "r1", '["calm","glad"]'),
        ("e1", "r2", '["calm","glad"]'),
        ("e1", "r3", '["calm"]'),
        ("e1", "r4", "[]"),
    ]
    summary = sl.aggregate(sl.read_votes(path, "counts")).summary
    assert summary["rejected_by_reason"] == {"several choices": 2, "blank label": 1}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("item,a,b\np,0.7,0.3\nq,0.1,0.9\n", {}, "Shares, such as 0.7"),
        ("item,a,b\np,1,2\nq,-1,2\nr,3,0\n", {}, "task 'q', 'a' holds '-1'"),
        ("item,a,b\np,1,2\nq,n/a,2\nr,3,0\n", {}, "task 'q', 'a' holds 'n/a'"),
        ("item;a;b\np;1;2\nq;1.000;2\nr;3;0\n", {}, "holds '1.000', which is no count"),
        ("item,a,b\np,1,99999999999\n", {}, "the limit for one row is 1,000,000"),
        ("item,n,a,b\np,3,3,0\nq,5,1,4\n", {}, "whether 'n' counts"),
        ("item,answer,refusal\np,3,0\nq,1,2\n", {}, "whether 'answer' counts"),
        ("item,a,b\np,0,0\n", {}, "hold no vote"),
        ("0,0,48\n1,50,0\n", {}, "The first row holds counts"),
        ("1,2,48\n1,50,0\n49,0,0\n1,1,50\n", {}, "The first row holds counts"),
        ("Nr,a,b\n17,3,0\n5,1,1\n", {}, "whether 'Nr' identifies the tasks"),
        ("item,a,b\np,1,2\n", {"kind": "multi"}, "give no sets"),
        ("item,a,b\np,1,2\n", {"class_cols": ["a", "c"]}, "Column 'c' not found"),
        ("item,worker,a,b\np,w,1,2\n", {"class_cols": ["a", "b"]}, "'b' holds 2, but 'worker' makes each row"),
    ],
)
def test_what_is_no_table_of_counts_is_refused(tmp_path, text, options, message):
    with pytest.raises(sl.InputError, match=message):
        read(save_text(tmp_path, text), **options)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_every_kind_of_frame_is_marked_as_anonymous(make):
    votes = sl.read_votes(make({"item": [4, 5], "cat": [2, 0], "dog": [1, 1]}), "counts")
    assert {(vote["task"], vote["lax_anonymous"]) for vote in records(votes)} == {(4, True), (5, True)}


def test_the_number_of_an_anonymous_worker_says_nothing_of_their_answer():
    votes = sl.read_votes(pd.DataFrame({"item": range(2000), "cat": 2, "dog": 2}), "counts", class_cols=["cat", "dog"])
    shares = (votes["label"] == "cat").groupby(votes["worker"]).mean()
    assert len(shares) == 4
    assert shares.between(0.45, 0.55).all()


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from("pqrstu"), st.integers(1, 9), st.integers(0, 9)), min_size=1, max_size=3))
def test_the_votes_follow_from_the_counts_alone(rows):
    table = pd.DataFrame(rows, columns=["item", "a", "b"])
    votes = sl.read_votes(table, "counts", class_cols=["a", "b"])
    assert tallies(votes) == {task: +Counter(dict(sums)) for task, sums in table.groupby("item").sum().iterrows()}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(unpacking, "ROWS_AT_ONCE", 3)
        assert triples(sl.read_votes(table[::-1], "counts", class_cols=["b", "a"])) == triples(votes)
