"""Labels to train on."""

import numpy as np
import pandas as pd
import pytest

import spark_lax as sl
from tests.frames import crowd, keyed, on


def test_weights_and_soft_labels_are_those_of_the_result_in_the_order_of_the_values():
    votes, _ = crowd()
    result = sl.aggregate(votes.assign(label=votes["label"].map({"c0": 10, "c1": 2, "c2": -1.5})))
    table = result.training_set()
    soft = table[["probability__1_5", "probability_2", "probability_10"]].to_numpy()
    assert list(table.columns[:4]) == ["task", "label", "weight", "label_index"]
    assert keyed(table, "weight") == keyed(result.labels, "confidence")
    assert list(np.array([-1.5, 2, 10])[table["label_index"]]) == list(result.labels["label"])
    assert soft.sum(axis=1) == pytest.approx(1)
    assert soft[np.arange(len(soft)), table["label_index"]] == pytest.approx(table["weight"])


def test_soft_labels_sum_to_one_among_many_classes():
    table = sl.aggregate(sl.simulate(tasks=300, classes=40).votes).training_set()
    assert table.filter(like="probability_").sum(axis=1).to_numpy() == pytest.approx(1)


def test_fair_labels_stay_fair_under_their_weights():
    result = sl.aggregate(sl.simulate(tasks=2000, classes=2, groups=2).votes, group_col="group")
    fair = sl.fair_crowd(result, group_col="group", epsilon=0.02, positive=1)
    table = result.training_set(fair).merge(result.labels[["task", "group"]])
    assert keyed(table) == keyed(fair.labels) != keyed(result.labels)
    for column in ("label", "probability_1"):
        rates = [np.average(rows[column], weights=rows["weight"]) for _, rows in table.groupby("group")]
        assert abs(rates[0] - rates[1]) <= 0.021


def test_a_precise_number_weighs_more():
    rows = [(1, "a", 5.0), (1, "b", 5.1), (1, "c", 5.0), (2, "a", 3.0), (2, "b", 4.0), (3, "a", 1.0)]
    votes = pd.DataFrame(rows, columns=["task", "worker", "label"])
    gold = pd.DataFrame({"task": [3], "label": [1.0]})
    weight = keyed(sl.aggregate(votes, kind="numeric", method="mean", gold=gold).training_set(), "weight")
    assert 0 < weight[2] < weight[1] < weight[3] == 1


def featured_crowd():
    votes, truth = crowd(tasks=300)
    number = truth["label"].str[1].astype(int)
    return votes, truth[["task"]].assign(x=number + np.linspace(-0.3, 0.3, 300), y=number % 2 * 1.0), truth


def test_scikit_learn_takes_it():
    linear_model = pytest.importorskip("sklearn.linear_model")
    votes, tasks, truth = featured_crowd()
    table = sl.aggregate(votes, tasks=tasks, keep=["x", "y"]).training_set()
    model = linear_model.LogisticRegression().fit(table[["x", "y"]], table["label"], sample_weight=table["weight"])
    assert [f"probability_{name}" for name in model.classes_] == list(table.filter(like="probability_"))
    assert model.score(tasks[["x", "y"]], truth["label"]) > 0.95


@pytest.mark.slow
@pytest.mark.classic
def test_spark_ml_takes_it_and_its_vectors_are_features(spark):
    from pyspark.ml.classification import LogisticRegression
    from pyspark.ml.feature import VectorAssembler

    votes, tasks, _ = featured_crowd()
    vectors = VectorAssembler(inputCols=["x", "y"], outputCol="features").transform(on(spark, tasks))
    with sl.aggregate(on(spark, votes), tasks=vectors, features="features") as result:
        assert result.summary["features"]["used"]
        model = LogisticRegression(labelCol="label_index", weightCol="weight", maxIter=5).fit(result.training_set())
        assert model.summary.accuracy > 0.9
