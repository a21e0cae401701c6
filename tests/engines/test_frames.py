"""pandas, Polars and pyarrow in, and the same kind out."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import spark_lax as sl
from tests.frames import crowd, frame, in_order, keyed, on

KINDS = {
    "pandas": lambda table: table,
    "pyarrow": pa.Table.from_pandas,
    "polars": lambda table: pytest.importorskip("polars").from_pandas(table),
}
NUMBERS = pd.DataFrame({"task": [1, 1, 1, 2, 2], "worker": [1, 2, 3, 1, 2], "label": [0, 0, 1, 1, 1]})


@pytest.mark.parametrize("kind", KINDS)
def test_every_table_is_of_the_kind_that_came_in(kind):
    votes, truth = crowd()
    votes.loc[0, "label"] = None

    def tables(votes):
        result = sl.aggregate(votes, method="la-confusion", group_col="group", gold=truth[:5])
        options = {"group_col": "group", "positive": "c1"}
        fair, audit = (
            sl.fair_crowd(result.labels, epsilon=0.02, **options),
            sl.audit(result.labels, votes=votes, **options),
        )
        own = [result.labels, result.workers, result.rejected, result.confusion, result.review(3)]
        return [
            *own,
            fair.labels,
            fair.rule.apply(result.labels),
            audit.workers,
            result.model.predict(votes),
            sl.read_votes(votes),
        ]

    given = KINDS[kind](votes)
    for found, expected in zip(tables(given), tables(votes), strict=True):
        assert type(found) is type(given)
        assert in_order(found) == in_order(expected)


@pytest.mark.portable
@pytest.mark.parametrize(
    "dtype",
    ["int8", "uint64", "Int64", "float32", "Float64", "category", "string", "string[pyarrow]", "int32[pyarrow]", "str"],
)
def test_pandas_types_are_kept(dtype):
    votes = NUMBERS.astype(dtype)
    result = sl.aggregate(votes)
    assert result.labels.dtypes[:2].tolist() == [votes["task"].dtype, votes["label"].dtype]
    assert result.workers["worker"].dtype == votes["worker"].dtype
    assert result.labels["label"].tolist() == votes["label"][[0, 4]].tolist()


@pytest.mark.portable
def test_an_ordered_categorical_keeps_its_order_and_gains_golds_class():
    votes = frame(None, "t a:low b:low; u a:high").astype(
        {"label": pd.CategoricalDtype(["low", "mid", "high"], ordered=True)}
    )
    labels = sl.aggregate(votes, gold=frame(None, [("u", "top")], "task, label")).labels["label"]
    assert (labels.tolist(), labels.dtype) == (
        ["low", "top"],
        pd.CategoricalDtype(["low", "mid", "high", "top"], ordered=True),
    )


def test_polars_and_arrow_types_are_kept():
    pl = pytest.importorskip("polars")
    kinds = {"task": pl.UInt16, "worker": pl.Categorical, "label": pl.Enum(["1", "0"])}
    result = sl.aggregate(pl.from_pandas(NUMBERS.astype(str)).cast(kinds))
    assert (result.labels.dtypes[:2], result.workers.dtypes[0]) == ([kinds["task"], kinds["label"]], pl.Categorical)
    schema = pa.schema({"task": pa.large_string(), "worker": pa.int8(), "label": pa.dictionary(pa.int8(), pa.string())})
    labels = sl.aggregate(pa.table([["t"], [1], ["x"]], schema=schema)).labels
    assert labels.schema.types[:2] == [schema.types[0], schema.types[2]]


@pytest.mark.portable
def test_rejected_rows_keep_their_index_and_columns_of_any_content():
    votes = frame(None, "t a:x b: c:x").set_axis([7, 8, 9]).assign(odd=[{1}, object, [1, "a"]], mixed=[1, "a", 2.5])
    result = sl.aggregate(votes)
    expected = votes.loc[[8]].assign(reason="blank label")
    votes.loc[8, "label"] = "corrected"
    pd.testing.assert_frame_equal(result.rejected, expected)


@pytest.mark.portable
def test_a_column_of_mixed_values_is_text_and_dates_stay_dates():
    day = datetime.datetime(2026, 1, 2, 3)
    votes = pd.DataFrame({"task": [day] * 4, "worker": [1, "1b", 2.0, 3], "label": [1, "1", "x", np.nan]})
    result = sl.aggregate(votes)
    assert keyed(result.labels) == {day: "1"}
    assert list(result.workers["worker"]) == ["1", "1b", "2"]


@pytest.mark.portable
def test_probabilities_read_as_dicts_and_survive_what_users_do_with_frames(tmp_path):
    labels = sl.aggregate(NUMBERS.assign(group=NUMBERS["task"]), method="majority", group_col="group").labels
    expected = [{0: 2 / 3, 1: 1 / 3}, {1: 1.0}]
    assert labels["probabilities"].tolist() == labels["probabilities"].apply(dict).tolist() == expected
    assert pd.concat([labels, labels]).sort_values("task").iloc[2]["probabilities"] == expected[1]
    assert NUMBERS.assign(task=[1, 3, 3, 3, 3]).merge(labels, on="task", how="left")["probabilities"].isna().sum() == 4
    assert "{1: 1.0}" in labels.to_csv()
    assert "{1: 1.0}" in labels._repr_html_()
    assert '{"1":1.0}' in labels.to_json()
    pd.testing.assert_frame_equal(labels, labels.copy())
    labels.loc[0, "confidence"] = 0.5
    labels.to_parquet(tmp_path / "labels.parquet")
    for table in (pd.read_parquet(tmp_path / "labels.parquet"), labels.assign(probabilities=expected)):
        assert sl.fair_crowd(table, group_col="group", epsilon=1, positive=1).summary["gap_after"] == 1


@pytest.mark.parametrize(
    ("votes", "message"),
    [
        ([("t", "a", "x")], "votes is a list, not a Spark, pandas or Polars"),
        (pd.DataFrame(), "Column 'task' not found"),
    ],
)
def test_what_is_no_table_of_votes_is_refused(votes, message):
    with pytest.raises(sl.InputError, match=message):
        sl.aggregate(votes)


@pytest.mark.portable
def test_a_long_text_column_may_turn_to_other_values_anywhere():
    labels = np.array(["x"] * 20_000 + [1, None, "half \ud83d"], object)
    votes = pd.DataFrame({"task": np.arange(len(labels)), "worker": "a", "label": labels})
    assert sl.aggregate(votes).summary["votes_by_class"] == {"1": 1, "half \\ud83d": 1, "x": 20_000}


class OneShotStream:
    """A table of some other library, which gives its rows only once."""

    def __init__(self, frame):
        self.unread = [pa.Table.from_pandas(frame)]

    def __arrow_c_stream__(self, requested_schema=None):
        return self.unread.pop().__arrow_c_stream__(requested_schema)


@pytest.mark.portable
def test_every_argument_may_be_a_stream_that_is_read_once():
    votes, truth = crowd()
    votes.loc[0, "label"] = None
    options = {"group_col": "group", "positive": "c1"}
    labels = sl.aggregate(votes, group_col="group").labels[["task", "label", "group"]].assign(score=0.5)

    def outputs(given):
        result = sl.aggregate(given(votes), gold=given(truth[:5]), group_col="group")
        audit = sl.audit(given(labels), votes=given(votes), truth=given(truth), **options)
        fair = sl.fair_crowd(given(labels), epsilon=0.02, truth=given(truth), **options)
        tables = [result.labels, result.rejected, result.model.predict(given(votes)), sl.read_votes(given(votes))]
        tables += [audit.workers, fair.labels, fair.rule.apply(given(labels))]
        tables += [sl.agreement(given(votes)).workers, sl.estimate_rates(given(votes), given(truth[:50]))]
        return tables, sl.evaluate(given(labels), given(truth))["accuracy"]

    tables, accuracy = outputs(OneShotStream)
    expected_tables, expected_accuracy = outputs(pa.Table.from_pandas)
    assert accuracy == expected_accuracy
    for table, expected in zip(tables, expected_tables, strict=True):
        assert isinstance(table, pa.Table)
        assert in_order(table) == in_order(expected)


def test_gold_may_be_a_stream_beside_votes_on_spark(spark):
    gold = OneShotStream(pd.DataFrame({"task": [1], "label": [1]}))
    with sl.aggregate(on(spark, NUMBERS), gold=gold) as result:
        assert keyed(result.labels) == {1: 1, 2: 1}


@pytest.mark.parametrize("settings", ["", "SET arrow_output_version = '1.4'; SET produce_arrow_string_view = true"])
def test_a_duckdb_relation_with_its_own_types(settings):
    if settings:
        pytest.importorskip("pyarrow", minversion="18")
    connection = pytest.importorskip("duckdb").connect()
    connection.execute(settings)
    votes = connection.sql("""
        SELECT (2::HUGEINT << 100) + task AS task, worker, label::ENUM('cat', 'dog') AS label,
               uuid() AS vote_id, 'a comment that is too long to be inlined' AS note, {'seconds': 3} AS details
        FROM (VALUES (1, 'a', 'cat'), (1, 'b', 'cat'), (2, 'a', 'dog'), (2, 'b', NULL)) AS t(task, worker, label)
    """)
    result = sl.aggregate(votes)
    assert keyed(result.labels) == {2**101 + 1: "cat", 2**101 + 2: "dog"}
    assert result.rejected.select(["worker", "details"]).to_pylist() == [{"worker": "b", "details": {"seconds": 3}}]


def test_a_stream_that_is_used_up_or_is_no_table_is_refused():
    reader = pa.Table.from_pandas(NUMBERS).to_reader()
    assert keyed(sl.aggregate(reader).labels) == {1: 0, 2: 1}
    with pytest.raises(sl.InputError, match="can be read only once"):
        sl.aggregate(reader)
    with pytest.raises(sl.InputError, match="votes is a ChunkedArray"):
        sl.aggregate(pa.chunked_array([[1, 2]]))


@pytest.mark.parametrize("dtype", ["Int128", "UInt128"])
@pytest.mark.parametrize("first_id", [9, 2**126])
def test_polars_integers_of_128_bits_stay_exact(dtype, first_id):
    pl = pytest.importorskip("polars")
    wide = getattr(pl, dtype)
    votes = pl.DataFrame(
        {
            "task": pl.Series([first_id, first_id, first_id + 1, first_id + 1], dtype=wide),
            "worker": pl.Series([1, 2, 1, 2], dtype=wide),
            "label": pl.Series([7, 7, 8, None], dtype=wide),
        }
    ).with_columns(unused=pl.struct("task"), ticked=pl.concat_list("worker"))
    result = sl.aggregate(votes)
    assert result.labels.dtypes[:2] == [wide, wide]
    assert result.labels.select("task", "label").rows() == [(first_id, 7), (first_id + 1, 8)]
    assert result.rejected.drop("reason").equals(votes[3:])
    assert sl.read_votes(votes)["task"].equals(votes["task"])
    assert sl.aggregate(votes, kind="numeric").labels["label"].to_list() == pytest.approx([7, 8], abs=0.2)
    assert len(sl.aggregate(votes, kind="multi", label_col="ticked").labels) == 2
