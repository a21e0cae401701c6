"""What earlier releases stored still opens. The fixtures are never written again; a new version adds its own.

Version 1 was made from the votes "t1 a:x b:x c:y; t2 a:y b:y c:x; t3 a:x b:x c:y; t4 a:y b:y", with t1 and t3
in group g and the rest in h. The store has a batch for t1 and t2, a quiet one, one for the rest, and a clean-up.
Version 2 has the same votes. Its model has gold x for t1, and the abstention "refused". Its store has groups
and ε = 0.5, gold x for t1 and y for t5, which has no vote, and no clean-up;
the vote t4 b:y was withdrawn by a last batch. Its models of other kinds were fitted on four tasks each, and the tests
hold what that release predicted with them.

Version 3's models were fitted on 30 tasks of each kind's example in the contract test. The one with features has all
tasks, whose `size` is near 0 for a cat and near 2 for a bird. Its pipeline is not fitted, and has gold y for t1.
"""

import shutil

import pandas as pd
import pytest
from pyspark.ml import Pipeline, PipelineModel

import spark_lax as sl
from tests.frames import frame, keyed, rows_of
from tests.kinds.test_contract import EXAMPLES
from tests.sessions import ROOT
from tests.store.stores import store_at

pytestmark = pytest.mark.portable
VERSION_1 = ROOT / "tests" / "fixtures" / "formats" / "1"
VERSION_2 = VERSION_1.with_name("2")
VERSION_3 = VERSION_1.with_name("3")


def grouped(spark, text):
    rows = [(*row, "g" if row[0] in ("t1", "t3") else "h") for row in rows_of(text)]
    return frame(spark, rows, "task string, worker string, label string, group string")


@pytest.mark.parametrize("method", ["la-twopass", "bayes"])
def test_models(session, method):
    model = sl.load_model(session, VERSION_1 / f"model-{method}")
    assert (model.method, model.classes) == (method, ["x", "y"])
    assert keyed(model.predict(frame(session, "p a:x c:y; q b:y c:x"))) == {"p": "x", "q": "y"}


def test_a_model_of_version_2():
    model = sl.load_model(VERSION_2 / "model-stacked")
    assert keyed(model.predict(frame(None, "p a:x b:refused c:refused; q b:y c:x"))) == {"p": "x", "q": "y"}


NEW_NUMBERS = "p a:1 b:2 c:4; q b:5 c:4 d:4"


@pytest.mark.parametrize(
    ("kind", "votes", "labels", "column", "values"),
    [
        ("multi", "p a:x|y b:x|y c:z; q b:z c:z d:x", [["x", "y"], ["z"]], "confidence", [0.94526389, 0.41786759]),
        ("numeric", NEW_NUMBERS, pytest.approx([2.35225106, 4.38758393]), "low", [0.67091867, 3.04347671]),
        ("ordinal", NEW_NUMBERS, ["2", "4"], "score", [2.28502083, 4.31254214]),
    ],
)
def test_models_of_other_kinds_of_version_2_predict_as_they_did(kind, votes, labels, column, values):
    model = sl.load_model(VERSION_2 / f"model-{kind}")
    predicted = model.predict(frame(None, votes))
    assert (model.kind, model.method) == (kind, kind)
    assert list(keyed(predicted).values()) == labels
    assert list(predicted[column]) == pytest.approx(values)


def test_a_model_with_questions_of_version_2():
    model = sl.load_model(VERSION_2 / "model-questions")
    predicted = model.predict(frame(None, NEW_NUMBERS).assign(question="u"))
    assert (list(model.questions), keyed(predicted)) == (["u", "v"], {"p": "1", "q": "4"})
    assert list(predicted["confidence"]) == pytest.approx([0.29104093, 0.35933965])


@pytest.mark.parametrize(
    ("kind", "column", "value"),
    [
        ("single", "confidence", 0.82854653),
        ("multi", "confidence", 0.99372136),
        ("ordinal", "score", 0.77714047),
        ("numeric", "label", 11.69469689),
        ("spans", "confidence", 0.97697950),
        ("boxes", "confidence", 0.97697950),
        ("text", "confidence", 0.89043840),
        ("path", "confidence", 0.83240621),
    ],
)
def test_models_of_version_3_predict_as_they_did(kind, column, value):
    (answers,) = [example.answers for example in EXAMPLES if example.kind == kind]
    votes = pd.DataFrame({"task": "p", "worker": ["w11", "w10", "w1"], "label": [answers[1], answers[1], answers[0]]})
    assert sl.load_model(VERSION_3 / f"model-{kind}").predict(votes)[column][0] == pytest.approx(value)


def test_a_model_of_version_3_with_features():
    tasks = pd.DataFrame({"task": ["p", "q"], "size": [0.0, 2.0]})
    votes = frame(None, "p w5:cat w6:bird; q w5:cat w6:bird")
    assert keyed(sl.load_model(VERSION_3 / "model-features").predict(votes, tasks=tasks)) == {"p": "cat", "q": "bird"}


def test_a_stage_of_version_2_has_its_gold(spark):
    (stage,) = Pipeline.load(str(VERSION_3 / "pipeline")).getStages()
    assert keyed(stage.getOrDefault("gold")) == {"t1": "y"}


def test_a_rule(session):
    rule = sl.load_rule(session, VERSION_1 / "rule.json")
    rows = [("p", "x", "g", 0.8), ("q", "x", "g", 0.78), ("r", "y", "h", 0.22), ("s", "y", "h", 0.2)]
    labels = frame(session, rows, "task string, label string, group string, score double")
    assert keyed(rule.apply(labels, score_col="score")) == {"p": "x", "q": "y", "r": "x", "s": "y"}


def test_a_pipeline(spark):
    pipeline = PipelineModel.load(str(VERSION_1 / "pipeline"))
    assert keyed(pipeline.transform(grouped(spark, "t1 a:x c:y; t2 b:y c:x"))) == {"t1": "x", "t2": "y"}


def test_a_rule_of_version_2_gives_soft_labels():
    votes = grouped(None, "t1 a:x b:x c:y; t2 a:y b:y c:x; t3 a:x b:x c:y; t4 a:y b:y")
    fair = sl.load_rule(VERSION_2 / "rule.json").apply(sl.aggregate(votes, group_col="group").labels)
    soft = [each["x"] for each in fair["fair_probabilities"]]
    assert (sum(soft), any(0 < each < 1 for each in soft)) == (pytest.approx((fair["label"] == "x").sum()), True)


def test_a_store_of_version_2(tmp_path):
    store = store_at(shutil.copytree(VERSION_2 / "store", tmp_path / "store"))
    assert keyed(store.labels, "votes") == {"t1": 3, "t2": 3, "t3": 3, "t4": 1}
    store.update(grouped(None, "t5 a:x"), "new")
    assert keyed(store.labels, "original_label") == {"t1": "x", "t2": "y", "t3": "x", "t4": "y", "t5": "y"}


@pytest.mark.parametrize("spark_or_not", [None, pytest.param("spark", marks=[pytest.mark.slow, pytest.mark.spark])])
def test_a_store(request, spark_or_not, tmp_path):
    spark = spark_or_not and request.getfixturevalue("spark")
    store = store_at(shutil.copytree(VERSION_1 / "store", tmp_path / "store"), spark)
    assert [entry["batch_id"] for entry in store.history] == ["1", "quiet", "2", None]
    assert keyed(store.labels) == {"t1": "x", "t2": "y", "t3": "x", "t4": "y"}
    assert store.update(frame(spark, "t1 a:x b:x c:y; t2 a:y b:y c:x"), "1")["replayed"]
    assert store.update(frame(spark, "t1 a:y b:y; t4 a:y"), "3")["votes_already_stored"] == 1
    assert keyed(store.labels)["t1"] == "y"
    assert keyed(store.workers, "agreed") == {"a": 4, "b": 4, "c": 1}
