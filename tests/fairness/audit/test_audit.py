"""The audit."""

import json

import numpy as np
import pandas as pd
import pytest

import spark_lax as sl
from spark_lax.fairness.audit.diagnostics import Crowd, diagnose
from tests.frames import assert_close, crowd, in_order, keyed, on
from tests.simulated import uneven_groups

CRITERIA = ["opportunity", "odds", "all-classes"]
GROUPS = {"group_col": "group", "positive": 1}


def test_diagnostics_by_hand():
    crowd = Crowd(np.array([0.9]), np.array([1.0]), {3: 10}, vote_variance=0.25)
    found = diagnose({"a": crowd, "b": crowd}, mean_worker_gap=0.1, margin=0.1)
    # Both exponents are −ln 2√(0.9·0.1) = −ln 0.6.
    assert found["large_crowd_bound"] == pytest.approx({"majority": 2 * 0.6**3, "bayes": 2 * 0.6**3}, rel=1e-4)
    assert found["small_crowd_bound"] == pytest.approx(0.4688 / 0.75**0.5 * 0.3)
    assert found["majority_condition"]["a"] == {"value": 1.2, "holds": True}
    assert found["bayes_condition"]["a"]["value"] == pytest.approx(0.16)


def test_a_bound_above_one_is_called_uninformative():
    votes = uneven_groups(tasks=600, groups=2, classes=2)[0][::5]
    votes = pd.concat([votes.assign(worker=at, label=votes["group"] ^ (votes["task"] % 7 == at)) for at in range(5)])
    page = sl.audit(sl.aggregate(votes, group_col="group").labels, votes=votes, **GROUPS).report().html
    assert "small-crowd bound: uninformative" in page


def test_the_audit_measures_each_criterion_against_the_truth():
    votes, truth = uneven_groups(groups=2)
    labels = sl.aggregate(votes, method="bayes", group_col="group").labels
    audit = sl.audit(labels, truth=truth, votes=votes, epsilons=[0.01, 0.5], **GROUPS)
    assert list(audit.summary["criteria"]) == ["parity", *CRITERIA]
    for name, found in audit.summary["criteria"].items():
        fair = sl.fair_crowd(labels, epsilon=0.05, criterion=name, **GROUPS)
        assert found["gap_low"] < found["gap"] == pytest.approx(fair.summary["gap_before"])
        assert found["flips"] == fair.summary["flips"]
    fair = sl.fair_crowd(labels, epsilon=0.01, **GROUPS).labels
    was_right, is_right = ((each["label"] == 1) == (truth["label"] == 1) for each in (labels, fair))
    point = audit.summary["trade_off"][0]
    assert point["measured_accuracy_cost"] == pytest.approx(was_right.mean() - is_right.mean())
    assert (
        point["groups"]["0"]["true_positive_rate"]
        == (fair["label"][(truth["label"] == 1) & (truth["group"] == 0)] == 1).mean()
    )
    assert "small-crowd bound" in audit.report().html


def test_the_audit_finds_who_drives_the_gap():
    votes, truth = crowd(tasks=600, classes=2, per_task=6)
    votes.loc[(votes["worker"] == "w5") & (votes["group"] == "g1"), "label"] = "c1"
    table = votes
    with sl.aggregate(table, group_col="group") as result:
        found = sl.audit(result.labels, group_col="group", positive="c1", votes=table, truth=truth)
        labels = result.labels[["task", "label", "group"]].merge(truth, on="task", suffixes=("", "_true"))
        excess = keyed(found.workers, "excess_gap")
    summary, (given, true) = (
        json.loads(json.dumps(found.summary)),
        (labels[name] == "c1" for name in ("label", "label_true")),
    )
    in_one = labels["group"] == "g1"
    assert summary["gap"] == pytest.approx(given[in_one].mean() - given[~in_one].mean())
    assert summary["gap_high"] - summary["gap_low"] == pytest.approx(0.15, abs=0.02)
    assert summary["groups"]["g1"]["false_positive_rate"] == pytest.approx(given[in_one & ~true].mean())
    assert summary["overall"]["f1"] == pytest.approx(2 * (given & true).sum() / (given.sum() + true.sum()))
    assert max(excess, key=excess.get) == "w5"
    costs = [point["expected_accuracy_cost"] for point in summary["trade_off"]]
    assert costs == sorted(costs, reverse=True)
    assert costs[0] > costs[-1] == 0
    assert summary["diagnostics"]["majority_condition"]["g0"]["holds"]


def missed_in_one_group():
    """Of 200 true positives in each group, the labels find 180 in `north` and 140 in `south`."""
    group = np.repeat(["north", "south"], 400)
    place = np.tile(np.arange(400), 2)
    label = (place < np.where(group == "north", 180, 140)).astype(int)
    labels = pd.DataFrame({"task": range(800), "label": label, "group": group, "score": np.where(label, 0.99, 0.01)})
    return labels, pd.DataFrame({"task": range(800), "label": (place < 200).astype(int)})


@pytest.mark.parametrize("columns", [["task", "label", "group", "score"], ["task", "label", "group"]])
def test_the_measured_gap_leads_and_names_the_higher_group(columns, cli, tmp_path):
    labels, truth = missed_in_one_group()
    audit = sl.audit(labels[columns], truth=truth, **GROUPS)
    measured = audit.summary["measured_gaps"]["opportunity"]
    assert (measured["gap"], measured["highest_group"]) == (pytest.approx(0.2), "north")
    # Wilson's intervals are 0.8506 to 0.9343 around 0.9, and 0.6332 to 0.7593 around 0.7.
    newcombe = (0.2 - np.hypot(0.0494, 0.0593), 0.2 + np.hypot(0.0343, 0.0668))
    assert (measured["gap_low"], measured["gap_high"]) == pytest.approx(newcombe, abs=2e-4)
    assert audit.summary["warnings"] == []

    labels[columns].to_csv(tmp_path / "labels.csv", index=False)
    truth.to_csv(tmp_path / "truth.csv", index=False)
    _, printed, _ = cli(
        "audit", tmp_path / "labels.csv", "--group-col", "group", "--positive", 1, "--truth", tmp_path / "truth.csv"
    )
    findings = audit.report().findings
    for opening in (findings[0], repr(audit), printed.splitlines()[0]):
        assert "true positive rate is 0.200 higher in group 'north' than in 'south'" in opening
    assert not any("expected true" in finding for finding in findings)


def test_an_expected_gap_warns_and_is_never_called_good():
    labels, _ = missed_in_one_group()
    with pytest.warns(sl.ReliabilityWarning, match="true gap can be several times larger.*truth="):
        audit = sl.audit(labels, **GROUPS)
    assert audit.summary["criteria"]["opportunity"]["gap_high"] < 0.05
    assert 'class="good"' not in audit.report().html


def test_a_group_without_known_labels_is_named():
    labels, truth = missed_in_one_group()
    with pytest.warns(sl.ReliabilityWarning, match="lack known labels of a class: south"):
        audit = sl.audit(labels, truth=truth[:400], **GROUPS)
    assert audit.summary["measured_gaps"]["odds"]["gap"] is None
    assert "positive rates differ" in audit.report().findings[0]


def test_a_workers_interval_allows_for_picking_the_two_furthest_groups():
    random = np.random.RandomState(0)
    tasks = np.arange(400)
    labels = pd.DataFrame({"task": tasks, "label": tasks // 8 % 2, "group": tasks % 8})
    votes = pd.DataFrame({"task": np.tile(tasks, 100), "worker": np.arange(100).repeat(400)})
    votes["label"] = random.randint(2, size=len(votes))
    workers = sl.audit(labels, votes=votes, **GROUPS).workers
    assert (workers["gap_low"] > 0).mean() <= 0.1


@pytest.mark.portable
@pytest.mark.slow
def test_spark_agrees(spark):
    votes, truth = uneven_groups(tasks=300, groups=2, classes=3)

    def audit_on(session):
        with sl.aggregate(on(session, votes), group_col="group") as result:
            audit = sl.audit(result.labels, votes=on(session, votes), truth=truth, epsilons=[0.05], **GROUPS)
            return audit.summary | {"engine": None}, in_order(audit.workers)

    assert_close(list(audit_on(spark)), list(audit_on(None)))
