"""An expected gap in error rates either is confirmed by known labels, or warns."""

from dataclasses import replace

import numpy as np
import pytest

import spark_lax as sl
from benchmarks.battery.promises.fairness import MISSED

OPTIONS = {"group_col": "group", "positive": 1, "epsilon": 0.03, "criterion": "opportunity"}


@pytest.fixture(scope="module")
def crowd():
    """Workers are right on 62% of one group's positives, and on 85% of all other tasks."""
    votes, truth = replace(MISSED, tasks=8000).draw(np.random.default_rng(0))
    return sl.aggregate(votes, group_col="group"), truth[["task", "label", "group"]]


def true_gap(labels, truth):
    return np.ptp(labels[truth["label"] == 1].groupby("group")["label"].mean().to_numpy())


def test_without_known_labels_the_warning_names_the_remedies(crowd):
    result, truth = crowd
    with pytest.warns(sl.ReliabilityWarning, match="expected one.*method='bayes'.*truth="):
        fair = sl.fair_crowd(result.labels, **OPTIONS)
    assert fair.summary["gap_after"] <= 0.03 < 0.13 < true_gap(fair.labels, truth)
    assert repr(fair).startswith("<FairResult: expected gap")


def test_a_truth_that_refutes_the_limit_gives_the_true_gap(crowd):
    result, truth = crowd
    with pytest.warns(sl.ReliabilityWarning, match="above the limit of 0.03.*higher in group '0' than in '1'"):
        fair = sl.fair_crowd(result.labels, truth=truth, **OPTIONS)
    assert fair.summary["on_gold"]["measured_gap"]["gap"] == pytest.approx(true_gap(fair.labels, truth))
    assert repr(fair).startswith("<FairResult: measured gap")


def test_enough_known_labels_confirm_a_limit_and_a_few_cannot():
    votes, truth = replace(MISSED, tasks=6000, sensitivity=(0.85, 0.85)).draw(np.random.default_rng(0))
    labels = sl.aggregate(votes, method="bayes", group_col="group").labels
    assert sl.fair_crowd(labels, truth=truth[:3000], **OPTIONS).summary["warnings"] == []
    with pytest.warns(sl.ReliabilityWarning, match="On 60 known labels.*may be as large as"):
        sl.fair_crowd(labels, truth=truth[:60], **OPTIONS)
    with pytest.warns(sl.ReliabilityWarning, match="lack known labels of a class: 1"):
        sl.fair_crowd(labels, truth=truth[truth["group"] == 0], **OPTIONS)


def test_the_truth_of_doubtful_tasks_is_called_no_random_sample(crowd):
    result, truth = crowd
    parity = OPTIONS | {"criterion": "parity"}
    reviewed = truth.loc[result.labels["confidence"].nsmallest(200).index]
    with pytest.warns(sl.ReliabilityWarning, match="more doubtful than the others"):
        sl.fair_crowd(result.labels, truth=reviewed, **parity)
    with pytest.warns(sl.ReliabilityWarning, match="no random sample"):
        sl.audit(result.labels, truth=reviewed, group_col="group", positive=1, epsilons=[], epsilon=1)
    # Drawing more from one group is fine.
    uneven = truth[(truth["group"] == 1) | (truth["task"] < 200)]
    assert sl.fair_crowd(result.labels, truth=uneven, **parity).summary["warnings"] == []


def test_an_argument_that_all_classes_does_not_use_warns(crowd):
    result, _ = crowd
    with pytest.warns(sl.ArgumentWarning, match=r"positive= \(--positive\) has no effect on all-classes"):
        sl.fair_crowd(result.labels[:500], **OPTIONS | {"criterion": "all-classes"})
