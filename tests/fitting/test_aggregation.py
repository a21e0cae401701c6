import datetime
import json
from decimal import Decimal

import pytest
from chispa import assert_df_equality

import spark_lax as sl
from benchmarks.datasets import labels_of, shards_of
from spark_lax import limits
from spark_lax.methods import METHODS
from tests.tables import crowd, frame, in_order, keyed, rows_of, with_spark_keys

pytestmark = pytest.mark.portable


@pytest.mark.parametrize("method", METHODS)
def test_spark_gives_what_the_array_core_gives(spark, method):
    votes, settings = crowd()[0], {"max_iterations": 2} if METHODS[method].iterates else {}
    expected = labels_of(METHODS[method](**settings), shards_of(with_spark_keys(spark, votes, seed=5, shards=2)))
    with sl.aggregate(spark.createDataFrame(votes), method=method, shards=2, seed=5, **settings) as result:
        assert keyed(result.labels) == expected.to_dict()


@pytest.mark.parametrize("method", METHODS)
def test_integers_stay_integers_under_any_column_names(spark, method):
    votes = frame(spark, [(7, 1, 0), (7, 2, 0), (7, 3, 5)], "a long, b int, c int").toDF(
        "votes", "worker `id`", "Answer.label"
    )
    with sl.aggregate(
        votes, method=method, task_col="votes", worker_col="worker `id`", label_col="Answer.label"
    ) as result:
        (row,) = result.labels.collect()
    assert (row["votes"], row["Answer.label"], row["lax_votes"]) == (7, 0, 3)
    assert set(row["probabilities"]) == {0, 5}
    assert result.labels.dtypes[:2] == [("votes", "bigint"), ("Answer.label", "int")]


@pytest.mark.parametrize(
    ("schema", "row"),
    [
        ("task date, worker binary, label boolean", (datetime.date(2026, 1, 2), b"\x00\xff", True)),
        ("task decimal(9,2), worker double, label double", (Decimal("7.50"), 1e22, 0.1)),
    ],
)
def test_other_types_are_kept(spark, schema, row):
    with sl.aggregate(frame(spark, [row], schema)) as result:
        assert keyed(result.labels) == {row[0]: row[2]}
        assert result.workers.first()["worker"] == row[1]


def test_every_row_is_counted_or_rejected(spark):
    rows = [*rows_of("t1 a: b: c:x; t2 a:; t3 a:y; t4 a:x a:x a:x b:y c:y"), (None, "a", "x"), ("t3", " ", "x")]
    with sl.aggregate(frame(spark, rows), shards=3) as result:
        assert keyed(result.labels) == {"t1": "x", "t3": "y", "t4": "y"}
        reasons = {"blank label": 3, "blank task": 1, "blank worker": 1, "repeat": 2}
        assert keyed(result.rejected.groupBy("reason").count(), "count") == reasons
    summary = json.loads(json.dumps(result.summary, allow_nan=False))
    assert summary["rejected_by_reason"] == reasons
    assert (summary["rows_in"], summary["votes_counted"], summary["tasks_without_label"]) == (12, 5, 1)


def test_the_latest_vote_counts(spark):
    rows = [("t", "a", "x", "2026-01-02 10:00:00"), ("t", "a", "y", "2026-01-03"), ("t", "a", "z", None)]
    with sl.aggregate(
        frame(spark, rows, "task string, worker string, label string, at string"), time_col="at"
    ) as result:
        assert keyed(result.labels) == {"t": "y"}
        assert {row["label"] for row in result.rejected.collect()} == {"x", "z"}


def test_the_same_votes_give_the_same_answer(spark):
    votes = crowd()[0]
    repeated = votes.sample(100, random_state=0).assign(label="c0")
    table = spark.createDataFrame(votes).union(spark.createDataFrame(repeated))
    changed = {"spark.sql.execution.arrow.maxRecordsPerBatch": "3", "spark.sql.adaptive.enabled": "false"}
    with sl.aggregate(table.coalesce(1), shards=2) as first:
        expected = first.labels.collect(), in_order(first.workers), in_order(first.rejected)
        schema = first.labels.schema
    try:
        for name, value in changed.items():
            spark.conf.set(name, value)
        with sl.aggregate(table.orderBy("worker", "label").repartition(17), shards=2) as second:
            assert in_order(second.labels) == in_order(spark.createDataFrame(expected[0], schema))
            assert (in_order(second.workers), in_order(second.rejected)) == expected[1:]
    finally:
        for name in changed:
            spark.conf.unset(name)


def test_workers_that_do_not_fit_on_the_driver_give_the_same_answer(spark, monkeypatch, tmp_path):
    votes, truth = map(spark.createDataFrame, crowd(workers=40))
    options = {"shards": 2, "gold": truth.where("task < 't11'"), "scratch": tmp_path / "scratch"}
    with sl.aggregate(votes, **options) as usual:
        expected = in_order(usual.labels)
    monkeypatch.setattr(limits, "DRIVER_WORKERS", 5)
    with sl.aggregate(votes, **options) as spread:
        assert type(spread.model._learnt.counts).__name__ == "Spread"
        assert in_order(spread.labels) == expected
        spread.model.save(tmp_path / "model")
    assert not list((tmp_path / "scratch").iterdir())
    loaded = sl.load_model(spark, tmp_path / "model")
    assert_df_equality(
        *(model.predict(votes).select("task", "label") for model in (loaded, usual.model)), ignore_row_order=True
    )


def test_a_prior_whose_workers_do_not_fit_on_the_driver_gives_the_same_answer(spark, monkeypatch):
    votes = spark.createDataFrame(crowd(workers=40)[0])

    def continued():
        with (
            sl.aggregate(votes.where("task < 't3'"), shards=2) as first,
            sl.aggregate(votes.where("task >= 't3'"), shards=3, prior=first.model) as second,
        ):
            return in_order(second.labels), in_order(second.workers.select("worker", "quality"))

    expected = continued()
    monkeypatch.setattr(limits, "DRIVER_WORKERS", 5)
    assert continued() == expected


@pytest.mark.classic
def test_shards_that_lost_their_cache_are_sent_their_own_workers(spark, monkeypatch):
    votes = spark.createDataFrame(crowd(workers=40)[0])
    monkeypatch.setattr(limits, "DRIVER_WORKERS", 5)
    with sl.aggregate(votes, shards=2) as first:
        with sl.aggregate(votes, shards=3, method="la-onepass", prior=first.model) as second:
            expected = in_order(second.labels)
        with sl.aggregate(votes, shards=3, method="la-onepass", prior=first.model) as second:
            spark.catalog.clearCache()
            assert in_order(second.labels) == expected


def test_gold_matches_across_types_and_keeps_its_label(spark):
    rows = [(task, worker, (task + (worker != "a")) % 2) for task in range(21) for worker in "abc"]
    gold = frame(spark, [(str(task), f"{task % 2}.0") for task in range(20)], "task string, label string")
    with sl.aggregate(frame(spark, rows, "task int, worker string, label int"), gold=gold) as result:
        assert keyed(result.labels) == {task: task % 2 for task in range(21)}
        assert keyed(result.workers, "systematically_wrong") == {"a": False, "b": True, "c": True}


def test_a_prior_carries_qualities_over(spark):
    history = [(f"t{task}", worker, "xy"[worker == "c"]) for task in range(10) for worker in "abc"]
    with (
        sl.aggregate(frame(spark, history)) as first,
        sl.aggregate(frame(spark, "q a:z c:y"), prior=first.model) as second,
    ):
        assert keyed(second.labels) == {"q": "z"}
        assert keyed(second.workers, "quality") == pytest.approx({"a": 12 / 13, "b": 11 / 12, "c": 1 / 13})


def test_one_class_has_undefined_agreement_and_near_spellings_get_a_warning(spark):
    with sl.aggregate(frame(spark, "t1 a:x b:x")) as same, sl.aggregate(frame(spark, "t1 a:x b:X")) as near:
        assert same.summary["krippendorff_alpha"] is None
        assert "'X' and 'x' are counted as different classes" in near.summary["warnings"][0]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (
            "t a:x",
            {"worker_col": "rater"},
            r"Column 'rater' not found. The table has: task, worker, label. Name it with worker_col=",
        ),
        ([], {}, "has no rows"),
        ("t a:", {}, r"No row is a usable vote \(blank label: 1\)"),
        ("t a:x", {"label_col": "task"}, "named as both"),
        ("t a:x", {"shards": 0}, "shards is 0"),
        ("t a:x", {"prior": "path"}, "prior is a str"),
        ("t a:x b:y", {"method": "majority", "tie_label": "z"}, "Name one of: x, y"),
        ([(f"t{at % 9}", f"w{at}", f"text {at}") for at in range(50)], {}, "looks like an id or free text"),
        (
            [(f"t{at}", w, f"c{at}") for at in range(201) for w in "ab"],
            {"method": "dawid-skene"},
            "too large .* Use la-twopass",
        ),
    ],
)
def test_bad_input_gets_a_cause_and_a_remedy(spark, rows, options, message):
    with pytest.raises(sl.InputError, match=message):
        sl.aggregate(frame(spark, rows), **options)


def test_gold_that_matches_nothing_is_refused(spark):
    with pytest.raises(sl.InputError, match="None of the 1 gold task has a vote"):
        sl.aggregate(frame(spark, "t a:x"), gold=frame(spark, [("other", "x")], "task string, label string"))
