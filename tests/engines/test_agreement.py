"""Both engines give one answer."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import spark_lax as sl
from spark_lax.methods.classes.registry import METHODS
from tests.frames import assert_close, crowd, frame, in_order, keyed, on, records

SCHEMA = "task string, worker string, label string, at long, group string"


def some(*values):
    return st.sampled_from([*values, *values, *values, None, " "])


row = st.tuples(some(*"0123456789é"), some(*"abcde"), some(*"xyz"), st.integers(0, 2))
tables = st.lists(row, min_size=30, max_size=80).map(
    lambda rows: [(*each, "gh"[(each[0] or "") < "5"]) for each in [*rows, ("0", "a", "x", 0)]]
)


def without_run(summary):
    return {name: value for name, value in summary.items() if name not in ("timings", "engine", "warnings")}


def marks_of(method):
    return pytest.mark.portable if method in ("la-twopass", "bayes") else pytest.mark.slow


@pytest.mark.parametrize("method", [pytest.param(name, marks=marks_of(name)) for name in METHODS])
@settings(max_examples=2, phases=[Phase.generate])
@given(rows=tables, shards=st.sampled_from([2, 1, 3]), seed=st.integers(-5, 5), has_gold=st.booleans())
def test_any_table_method_and_number_of_shards(spark, method, rows, shards, seed, has_gold):
    options = {"method": method, "shards": shards, "seed": seed, "time_col": "at", "group_col": "group"}
    options |= {"max_iterations": 2} if METHODS[method].iterates else {}
    options |= {"gold": frame(None, [("0", "y")], "task string, label string")} if has_gold else {}
    expected = sl.aggregate(frame(None, rows, SCHEMA), **options)
    with sl.aggregate(frame(spark, rows, SCHEMA), **options) as found:
        assert (found.summary["engine"], expected.summary["engine"]) == ("spark", "memory")
        assert without_run(found.summary) == without_run(expected.summary)
        assert in_order(found.labels) == in_order(expected.labels)


@pytest.mark.parametrize("method", ["majority", "la-twopass", "bwa", pytest.param("bayes", marks=pytest.mark.portable)])
def test_the_native_vote_is_the_vote_on_shards(spark, method, tmp_path):
    votes = crowd()[0]
    sl.aggregate(votes, method=method, group_col="group").model.save(tmp_path)
    later = [
        *votes[:40].itertuples(index=False),
        ("p", "new", "fresh", "g0"),
        ("p", "new", "c1", "g0"),
        ("q", "w1", "", None),
        ("r", "w1", "novel", None),
    ]
    labels = [
        sl.load_model(each, tmp_path).predict(frame(each, later, SCHEMA.replace("at long, ", "")))
        for each in (spark, None)
    ]
    assert_close(*map(in_order, labels))


@pytest.mark.slow
@pytest.mark.serverless
@pytest.mark.portable
def test_fairness_the_audit_evaluation_and_the_report(spark, tmp_path):
    votes, truth = crowd(tasks=300)
    votes.loc[:5, "label"], votes.loc[20:30, "worker"] = None, "w0"
    options = {"group_col": "group", "positive": "c1"}

    def outcome(session):
        table = on(session, votes)
        scratch = tmp_path if session else None
        with sl.aggregate(
            table, method="la-confusion", max_iterations=1, group_col="group", shards=2, scratch=scratch
        ) as result:
            fair = sl.fair_crowd(result.labels, epsilon=0.02, **options)
            audit = sl.audit(result.labels, votes=table, truth=on(session, truth), **options)
            tables = [result.workers, result.rejected, result.confusion, fair.labels, audit.workers]
            summaries = [without_run(each.summary) for each in (fair, audit)]
            scores, report = sl.evaluate(fair.labels, truth), result.report(fair)
            return [list(map(in_order, tables)), records(result.review(5)), summaries, scores, report.html]

    assert_close(outcome(spark), outcome(None))


def test_a_model_saved_by_spark_is_continued_in_memory(spark, tmp_path):
    votes = crowd()[0]
    with sl.aggregate(on(spark, votes[:400])) as first:
        first.model.save(tmp_path)
    models = sl.load_model(tmp_path), sl.aggregate(votes[:400]).model
    found, expected = (keyed(sl.aggregate(votes[400:], prior=model).workers, "quality") for model in models)
    assert found == expected
