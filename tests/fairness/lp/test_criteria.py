"""Equal opportunity, equal odds, and parity on all classes."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyspark.ml import Pipeline, PipelineModel

import spark_lax as sl
from spark_lax.ml import FairCrowd, LabelAggregator
from tests.fairness.reference import best_objective, chances_in, outcome
from tests.frames import assert_close, in_order, keyed, on
from tests.simulated import uneven_groups
from tests.store.stores import store_at

CRITERIA = ["opportunity", "odds", "all-classes"]
GROUPS = {"group_col": "group", "positive": 1}


def labelled(method="bayes", **shape):
    return sl.aggregate(uneven_groups(**shape)[0], method=method, group_col="group").labels


def gain_and_gap(criterion, fair):
    return outcome(criterion, chances_in(fair), fair["group"].to_numpy(), fair["label"].to_numpy())


@pytest.mark.slow
@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=4)
@given(
    st.sampled_from(["bayes", "majority"]),
    st.sampled_from([0.02, 0.05]),
    st.sampled_from([(5, 4), (2, 2)]),
    st.integers(0, 9),
)
def test_the_limit_holds_at_the_cost_of_the_linear_programme(criterion, method, epsilon, shape, seed):
    labels = labelled(method, tasks=1500, groups=shape[0], classes=shape[1], seed=seed)
    fair = sl.fair_crowd(labels, epsilon=epsilon, criterion=criterion, **GROUPS)
    gain, gap = gain_and_gap(criterion, fair.labels)
    assert epsilon >= gap == pytest.approx(fair.summary["gap_after"], abs=1e-7)
    assert fair.summary["flips"] == fair.labels["flipped"].sum()
    if fair.summary["flips"]:
        assert gain >= best_objective(criterion, chances_in(labels), labels["group"].to_numpy(), epsilon) - np.prod(
            shape
        )


@pytest.mark.slow
@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_saved_rule_nearly_holds_on_new_tasks(criterion, tmp_path):
    labels = labelled(tasks=30_000, groups=2)
    fair = sl.fair_crowd(labels[:15_000], epsilon=0.02, criterion=criterion, **GROUPS)
    fair.rule.save(tmp_path / "rule.json")
    rule = sl.load_rule(tmp_path / "rule.json")
    assert keyed(rule.apply(labels[:15_000])) == keyed(fair.labels)
    # Two groups in two samples: a standard error of about 0.02.
    assert gain_and_gap(criterion, rule.apply(labels[15_000:]))[1] < 0.02 + 3 * 0.02 < fair.summary["gap_before"]
    assert len(rule.apply(labels[:3].assign(group=77)).query("flipped")) == 0


def test_the_true_gap_follows_and_gold_measures_it():
    votes, truth = uneven_groups(tasks=30_000, groups=2, classes=2)
    labels = sl.aggregate(votes, method="bayes", group_col="group", gold=truth[:1000]).labels
    fair = sl.fair_crowd(labels, epsilon=0.03, criterion="opportunity", **GROUPS)

    def rates(found):
        return found[(truth["label"] == 1) & ~found["gold"]].groupby("group")["label"].mean()

    assert np.ptp(rates(fair.labels)) < 0.05 < 0.08 < np.ptp(rates(labels))
    for name, found in fair.summary["on_gold"]["groups"].items():
        assert found["true_positive_rate_low"] < rates(fair.labels)[int(name)] < found["true_positive_rate_high"]
    assert "expected error rates" in fair.summary["notes"][0]


def test_the_true_gap_follows_without_gold():
    votes, truth = uneven_groups(tasks=30_000)
    labels = sl.aggregate(votes, method="bayes", group_col="group").labels
    fair = sl.fair_crowd(labels, epsilon=0.02, criterion="opportunity", **GROUPS).labels
    assert np.ptp((fair["label"] == 1)[truth["label"] == 1].groupby(fair["group"]).mean()) < 0.04


def test_labels_within_the_limit_stay_and_a_tiny_group_is_named():
    labels = labelled(tasks=600, groups=2)
    assert not sl.fair_crowd(labels, epsilon=0.9, criterion="odds", **GROUPS).labels["flipped"].any()
    labels.loc[0, "group"] = 9
    summary = sl.fair_crowd(labels, group_col="group", epsilon=0.05, criterion="all-classes").summary
    assert (summary["small_groups"], summary["gap_of_large_groups"] <= 0.05) == (["9"], True)


def test_crossed_groups(tmp_path):
    votes = uneven_groups(tasks=1200, groups=2)[0].assign(
        region=lambda rows: np.where(rows["task"] < 20, "far", "near")
    )
    both = {"group_col": ["group", "region"]}
    labels = sl.aggregate(votes, **both).labels
    fair = sl.fair_crowd(labels.drop(columns="group × region"), epsilon=0.2, positive=1, **both)
    assert np.ptp((fair.labels["label"] == 1).groupby([labels["group"], labels["region"]]).mean()) <= 0.2
    assert fair.summary["too_small_to_measure"] == ["0 × far", "1 × far"]
    store = store_at(tmp_path, epsilon=0.2, positive=1, **both)
    store.update(votes, "1")
    assert keyed(store.labels) == keyed(fair.labels)


@pytest.mark.slow
@pytest.mark.parametrize("criterion", CRITERIA)
def test_in_a_store(criterion, tmp_path):
    votes, store = (
        uneven_groups(tasks=800, groups=2)[0],
        store_at(tmp_path, epsilon=0.03, criterion=criterion, **GROUPS),
    )
    for name, part in (("1", votes[:2000]), ("2", votes[2000:])):
        summary = store.update(part, name)
    assert gain_and_gap(criterion, store.labels)[1] <= 0.03
    assert (summary["labels_changed"], "Fairness changed" in store.report().html) == (
        len(store.changes().dropna()),
        True,
    )


def test_the_commands(cli, tmp_path):
    votes, truth = uneven_groups(tasks=600, groups=2)
    votes.to_csv(source := tmp_path / "votes.csv", index=False)
    truth.assign(shift=truth["task"] % 2).to_csv(known := tmp_path / "truth.csv", index=False)
    common = ["--group-cols", "group,shift", "--positive", 1, "--truth", known]
    status, _, errors = cli(
        "aggregate",
        source,
        *common,
        "--tasks",
        known,
        "--epsilon",
        0.1,
        "--criterion",
        "odds",
        "--output",
        tmp_path / "out",
    )
    assert status == 0, errors
    page = (tmp_path / "out" / "report.html").read_text()
    assert ("Accuracy against the truth" in page, "Error rates on known labels" in page) == (True, True)
    status, printed, errors = cli("audit", tmp_path / "out", *common, "--votes", source, "--output", tmp_path / "audit")
    assert (status, "small-crowd bound" in printed, "measured accuracy cost" in printed) == (0, True, True), errors
    assert len(json.loads((tmp_path / "audit" / "summary.json").read_text())["groups"]) == 4
    assert "Fairness audit" in (tmp_path / "audit" / "report.html").read_text()


@pytest.mark.portable
def test_spark_agrees(spark):
    labels = labelled(tasks=400, groups=2, classes=2)
    scores = pd.DataFrame({"task": labels["task"], "group": labels["group"], "score": chances_in(labels)[:, 1]})
    found, expected = (
        sl.fair_crowd(each, epsilon=0.02, criterion="odds", **GROUPS)
        for each in (on(spark, scores).repartition(2), scores)
    )
    assert_close(in_order(found.labels), in_order(expected.labels))


@pytest.mark.slow
def test_in_a_saved_pipeline(spark, tmp_path):
    votes = uneven_groups(tasks=300, groups=2)[0]
    stages = [LabelAggregator(groupCol="group"), FairCrowd(epsilon=0.05, criterion="all-classes")]
    Pipeline(stages=stages).fit(on(spark, votes)).save(str(tmp_path / "fitted"))
    labels = (
        PipelineModel.load(str(tmp_path / "fitted")).transform(on(spark, votes)).select("group", "label").toPandas()
    )
    assert np.ptp(pd.crosstab(labels["group"], labels["label"], normalize="index"), axis=0).max() <= 0.05
