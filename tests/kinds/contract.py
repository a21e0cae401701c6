"""What every kind of answer must do, on both engines. A test class inherits `KindContract` and gives an `example`."""

import html
import json
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd
import pyarrow as pa
import pytest

import spark_lax as sl
from spark_lax.kinds.registry import KINDS
from tests.frames import assert_close, crowd, in_order, keyed, records

PLAIN_METHODS = {"majority", "mean", "median"}
EXCLUDED = "w0"
GOLD_TASKS = 40


@dataclass(frozen=True)
class Example:
    """A simulated crowd whose three classes are replaced by three answers of the kind."""

    kind: str
    answers: Sequence
    # The score of `evaluate` that says how good labels are, and whether more of it is better.
    score: str = "accuracy"
    more_is_better: bool = True
    settings: dict = field(default_factory=dict)

    @property
    def options(self):
        return {"kind": self.kind, **self.settings}

    def tables(self):
        """The votes, with a long column that nothing uses, and the truth."""
        votes, truth = crowd(tasks=120, per_task=5)
        votes["comment"] = "The worker's own words, which can be long. " * 5
        return self._answered(votes), self._answered(truth)

    def _answered(self, table):
        return table.assign(label=[self.answers[int(name[1:])] for name in table["label"]])


def on(spark, table):
    """Through Arrow, so that lists and structs have the same types on both engines."""
    if spark is None:
        return table
    from pyspark.sql.pandas.types import from_arrow_schema

    rows = pa.Table.from_pandas(table, preserve_index=False)
    return spark.createDataFrame(rows.to_pylist(), from_arrow_schema(rows.schema))


def assert_same_rows(table, expected):
    assert list(table.columns) == list(expected.columns)
    assert_close(in_order(table), in_order(expected))


class KindContract:
    @pytest.fixture(
        scope="class", params=["memory", pytest.param("spark", marks=[pytest.mark.spark, pytest.mark.slow])]
    )
    @classmethod
    def session(cls, request):
        return request.getfixturevalue("spark") if request.param == "spark" else None

    @pytest.fixture(scope="class")
    @classmethod
    def votes(cls, example):
        return example.tables()[0]

    @pytest.fixture(scope="class")
    @classmethod
    def truth(cls, example):
        return example.tables()[1]

    @pytest.fixture(scope="class")
    @classmethod
    def expected(cls, example, votes, truth):
        """In memory, from the votes in their first order, and with the excluded worker's rows taken out."""
        return sl.aggregate(votes[votes["worker"] != EXCLUDED], gold=truth[:GOLD_TASKS], **example.options)

    @pytest.fixture(scope="class")
    @classmethod
    def result(cls, example, session, votes, truth):
        shuffled = on(session, votes.sample(frac=1, random_state=1))
        gold = on(session, truth[:GOLD_TASKS])
        with sl.aggregate(shuffled, gold=gold, exclude=[EXCLUDED], **example.options) as result:
            yield result

    def test_the_answers_are_equal_on_each_engine_and_in_any_row_order(self, result, expected):
        assert_same_rows(result.labels, expected.labels)
        assert_same_rows(result.workers, expected.workers)
        assert result.summary["krippendorff_alpha"] == pytest.approx(expected.summary["krippendorff_alpha"])

    def test_a_result_knows_its_kind_and_columns(self, example, result):
        assert result.kind == result.model.kind == result.summary["kind"] == example.kind
        assert result.columns == ("task", "worker", "label", None, None)
        assert json.loads(json.dumps(result.summary, allow_nan=False))["tasks"] == 120

    def test_gold_is_kept_and_marked(self, example, result, truth):
        labels = pd.DataFrame(records(result.labels))
        assert set(labels["task"][labels["gold"]]) == set(truth["task"][:GOLD_TASKS])
        of_gold = labels[labels["gold"]].drop(columns="gold")
        score = sl.evaluate(of_gold[["task", "label"]], truth, **example.options)[example.score]
        assert score == (1 if example.more_is_better else 0)

    def test_an_excluded_worker_is_rejected(self, result, votes):
        rejected = records(result.rejected)
        assert {(row["worker"], row["reason"]) for row in rejected} == {(EXCLUDED, "excluded worker")}
        assert len(rejected) == (votes["worker"] == EXCLUDED).sum() == result.summary["rows_rejected"]

    def test_better_workers_get_a_higher_quality(self, result):
        quality = keyed(result.workers, "quality")
        assert min(quality["w10"], quality["w11"]) > max(quality["w1"], quality["w2"])

    def test_each_question_is_fitted_alone(self, example, session, votes):
        asked = {"first": votes[:200], "second": votes[100:]}
        both = pd.concat(part.assign(asked=question) for question, part in asked.items())
        with sl.aggregate(on(session, both), question_col="asked", **example.options) as result:
            labels = records(result.labels)
            assert {row["asked"] for row in records(result.explain("t30"))} == set(asked)
            assert "second" in result.report().html
        for question, part in asked.items():
            alone = records(sl.aggregate(part, **example.options).labels)
            theirs = [{name: row[name] for name in alone[0]} for row in labels if row["asked"] == question]
            assert_close(sorted(theirs, key=lambda row: row["task"]), alone)

    def test_several_columns_can_name_a_task(self, example, session, votes, truth, expected):
        def split(table):
            number = table["task"].str[1:].astype(int)
            return table.drop(columns="task").assign(
                prompt=number // 2, system=["2 × 3" * (n % 2) + "." for n in number]
            )

        task_col = ["prompt", "system"]
        with sl.aggregate(on(session, split(votes)), task_col=task_col, **example.options) as result:
            assert result.columns.task == list(result.labels.columns)[:2] == task_col
            keys = {(row["prompt"], row["system"]) for row in records(result.labels)}
            assert keys == set(split(truth)[task_col].itertuples(index=False, name=None))
            assert len(records(result.explain((3, "2 × 3.")))) == 5
            assert sl.evaluate(result, on(session, split(truth)))["tasks"] == 120

    def test_explain_shows_each_vote_with_its_weight(self, result, expected, votes):
        explained = records(result.explain("t70"))
        voters = set(votes["worker"][votes["task"] == "t70"]) - {EXCLUDED}
        assert sorted(row["worker"] for row in explained) == sorted(voters)
        weights = [row["weight"] for row in explained]
        assert weights == sorted(weights, reverse=True)
        assert_close(explained, records(expected.explain("t70")))
        with pytest.raises(sl.InputError, match="has no vote that counts"):
            result.explain("no such task")

    def test_review_lists_the_tasks_with_most_to_gain(self, result, expected, truth):
        if not {"confidence", "low"} & set(expected.labels.columns):
            with pytest.raises(sl.InputError, match="has no confidence"):
                result.review(3)
            return
        reviewed = records(result.review(3))
        gains = [row["expected_gain"] for row in reviewed]
        assert gains == sorted(gains, reverse=True)
        assert min(gains) > 0
        assert not {row["task"] for row in reviewed} & set(truth["task"][:GOLD_TASKS])
        assert_close(reviewed, records(expected.review(3)))

    def test_a_threshold_keeps_the_share_that_it_says(self, result, expected):
        if "confidence" not in expected.labels.columns:
            with pytest.raises(sl.InputError, match="no confidence"):
                result.threshold(0.5)
            return
        confidence, share = result.threshold(0.5)
        labels = expected.labels[~expected.labels["gold"]]
        assert 0 < share == pytest.approx((labels["confidence"] >= confidence).mean())

    def test_a_saved_model_predicts_the_same_on_either_engine(self, session, result, expected, votes, tmp_path):
        result.model.save(tmp_path / "model")
        loaded = sl.load_model(session, tmp_path / "model")
        assert (loaded.kind, loaded.method, loaded.settings) == (
            result.kind,
            expected.model.method,
            expected.model.settings,
        )
        predicted = expected.model.predict(votes[votes["worker"] != EXCLUDED])
        assert_same_rows(loaded.predict(on(session, votes)), predicted)
        assert_same_rows(sl.load_model(tmp_path / "model").predict(votes), predicted)

    def test_evaluate_takes_the_result_and_leaves_gold_out(self, example, session, result, expected, truth):
        scores = sl.evaluate(result, on(session, truth))
        assert (scores["tasks"], scores["gold_left_out"]) == (120 - GOLD_TASKS, GOLD_TASKS)
        assert_close(scores, sl.evaluate(expected.labels, truth, **example.options))
        against_others = sl.evaluate(expected, truth.assign(label=list(truth["label"][::-1])))
        assert (scores[example.score] > against_others[example.score]) == example.more_is_better

    def test_the_report_is_the_same_on_each_engine(self, session, result, expected, truth):
        report = result.report(truth=on(session, truth))
        assert report.findings[0].split(".")[0] in html.unescape(report.html)
        against_truth = [finding for finding in report.findings if "against the truth" in finding]
        assert against_truth
        assert set(against_truth) <= set(expected.report(truth=truth).findings)

    def test_save_writes_the_tables_the_model_and_the_summary(self, result, tmp_path):
        result.save(tmp_path / "out", report=False)
        assert len(pd.read_parquet(tmp_path / "out" / "labels", columns=["task"])) == 120
        assert sl.load_model(tmp_path / "out" / "model").kind == result.kind

    def test_it_has_a_plain_method_whose_model_repeats_its_labels(self, example, votes, tmp_path):
        names = [method.name for method in KINDS[example.kind].methods]
        assert PLAIN_METHODS & set(names)
        for name in PLAIN_METHODS & set(names):
            result = sl.aggregate(votes, method=name, **example.options)
            result.model.save(tmp_path / name)
            assert result.summary["method"] == name
            assert_same_rows(sl.load_model(tmp_path / name).predict(votes), result.labels)
            assert_close(
                keyed(sl.aggregate(votes, method=name, shards=3, **example.options).labels), keyed(result.labels)
            )

    @pytest.mark.slow
    def test_the_pipeline_stage_gives_the_same_labels(self, example, spark, votes, truth, expected, tmp_path):
        from spark_lax.ml import LabelAggregator, LabelAggregatorModel

        gold = on(spark, truth[:GOLD_TASKS])
        stage = LabelAggregator(kind=example.kind, settings=example.settings, gold=gold, exclude=[EXCLUDED])
        stage.fit(on(spark, votes)).save(str(tmp_path / "stage"))
        labels = LabelAggregatorModel.load(str(tmp_path / "stage")).transform(on(spark, votes))
        assert_same_rows(labels, expected.model.predict(votes[votes["worker"] != EXCLUDED]))
