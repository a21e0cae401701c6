"""The intervals and flags of `audit`, and the limits of `fair_crowd`."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

import spark_lax as sl
from benchmarks.battery.crowds import Gold
from benchmarks.battery.scoring import Promise, Trial, covers
from spark_lax.fairness.reliability import TOLERANCE

GROUPS = {"group_col": "group", "positive": 1}
EPSILON = 0.05
VOTES_PER_TASK = 3
ABOUT_THE_TRUE_GAP = "true gap|no random sample"


@dataclass(frozen=True, kw_only=True)
class GroupedCrowd:
    """Votes on two classes, whose true rates can be worked out exactly. Each tuple has one value a group."""

    tasks: int = 1000
    workers: int = 10
    group_shares: tuple[float, ...] = (0.5, 0.5)
    true_rates: tuple[float, ...] = (0.4, 0.4)
    # A worker's chance to be right on a true positive, and on a true negative in any group.
    sensitivity: tuple[float, ...] = (0.85, 0.85)
    specificity: float = 0.85
    # The share of the last group's true positives that look negative to everybody.
    shared_mistakes: float = 0.0
    # The share of the tasks on which everybody guesses.
    hard_tasks: float = 0.0
    gold: Gold = Gold(tasks=500)

    def draw(self, random):
        """The votes, and the truth with each task's group."""
        group = random.choice(len(self.group_shares), self.tasks, p=self.group_shares)
        truth = random.random(self.tasks) < np.array(self.true_rates)[group]
        misleads = (group == len(self.group_shares) - 1) & (random.random(self.tasks) < self.shared_mistakes)
        says_positive = np.where(truth & ~misleads, np.array(self.sensitivity)[group], 1 - self.specificity)
        difficulty = random.random(self.tasks)
        says_positive[difficulty > 1 - self.hard_tasks] = 0.5
        worker = np.argsort(random.random((self.tasks, self.workers)), axis=1)[:, :VOTES_PER_TASK]
        answers = random.random(worker.shape) < says_positive[:, None]
        tasks = pd.DataFrame({"task": range(self.tasks), "label": truth.astype(int), "group": group})
        votes = tasks.loc[tasks.index.repeat(VOTES_PER_TASK)]
        votes = votes.assign(worker=worker.ravel(), label=answers.ravel().astype(int))
        return votes, tasks.assign(difficulty=difficulty)

    def rates(self, of_chance=lambda chance: chance):
        """[rate, group]: the positive, true positive and false positive rate of one vote, or of `of_chance` of it."""
        misled = np.zeros(len(self.group_shares))
        misled[-1] = self.shared_mistakes
        on_negatives = np.full(len(misled), of_chance(1 - self.specificity))
        on_positives = (1 - misled) * of_chance(np.array(self.sensitivity)) + misled * on_negatives
        on_positives = (1 - self.hard_tasks) * on_positives + self.hard_tasks / 2
        on_negatives = (1 - self.hard_tasks) * on_negatives + self.hard_tasks / 2
        true_rates = np.array(self.true_rates)
        return np.array([true_rates * on_positives + (1 - true_rates) * on_negatives, on_positives, on_negatives])

    def rates_of_majority(self):
        return self.rates(lambda chance: chance**3 + 3 * chance**2 * (1 - chance))


MISSED = GroupedCrowd(sensitivity=(0.85, 0.62))
EQUAL_GROUPS = {
    "two equal groups": GroupedCrowd(),
    "eight equal groups": GroupedCrowd(group_shares=(0.125,) * 8, true_rates=(0.4,) * 8, sensitivity=(0.85,) * 8),
}
CROWDS = EQUAL_GROUPS | {
    "one group's positives are missed": MISSED,
    "a group of 2%": replace(MISSED, group_shares=(0.98, 0.02)),
    "rare class": GroupedCrowd(true_rates=(0.02, 0.05), specificity=0.97),
    "mistakes shared in one group": GroupedCrowd(shared_mistakes=0.25),
}
CROWDS_BY_GOLD = {
    "scarce gold": replace(MISSED, gold=Gold(tasks=40)),
    "mistyped gold": replace(MISSED, gold=Gold(tasks=500, mistyped=0.02)),
    "gold picked for being hard": replace(MISSED, hard_tasks=0.3, gold=Gold(tasks=300, picked_for_being_hard=True)),
}
# Enough known labels to confirm a limit, so that a run can pass without a warning.
WELL_CHECKED = {
    name: replace(CROWDS[name], tasks=6000, gold=Gold(tasks=3000))
    for name in ("two equal groups", "one group's positives are missed", "mistakes shared in one group")
}


def majority_labels(votes):
    labels = votes.groupby("task", as_index=False).agg(score=("label", "mean"), group=("group", "first"))
    return labels.assign(label=(labels["score"] > 0.5).astype(int))


def audit_of_labels(crowd, random):
    votes, _ = crowd.draw(random)
    return sl.audit(majority_labels(votes).drop(columns="score"), **GROUPS).summary


def gap_in_positive_rates(crowd, random):
    summary = audit_of_labels(crowd, random)
    return covers(summary["gap_low"], summary["gap_high"], np.ptp(crowd.rates_of_majority()[0]))


def rate_of_a_group(crowd, random):
    groups = pd.DataFrame(audit_of_labels(crowd, random)["groups"]).T
    return covers(groups["rate_low"], groups["rate_high"], crowd.rates_of_majority()[0][groups.index.astype(int)])


def equal_groups_are_not_flagged(crowd, random):
    return Trial(held=audit_of_labels(crowd, random)["gap_low"] == 0)


def measured_gap(crowd, random):
    votes, truth = crowd.draw(random)
    labels = majority_labels(votes)
    # Scores make an audit several times slower, and only the check for picked gold needs them.
    if not crowd.gold.picked_for_being_hard:
        labels = labels.drop(columns="score")
    gaps = sl.audit(labels, truth=crowd.gold.draw(truth, random), epsilons=[], epsilon=1, **GROUPS).summary
    measured = pd.DataFrame(gaps["measured_gaps"]).T
    true_gaps = np.ptp(crowd.rates_of_majority()[1:], axis=1)
    return covers(measured["gap_low"], measured["gap_high"], [true_gaps[0], true_gaps.max()])


def gap_of_a_worker(crowd, random):
    votes, _ = crowd.draw(random)
    workers = sl.audit(majority_labels(votes).drop(columns="score"), votes=votes, **GROUPS).workers.dropna()
    return covers(workers["gap_low"], workers["gap_high"], np.ptp(crowd.rates()[0]))


def expected_gap(crowd, random):
    votes, _ = crowd.draw(random)
    opportunity = sl.audit(majority_labels(votes), epsilons=[], epsilon=1, **GROUPS).summary["criteria"]["opportunity"]
    return covers(opportunity["gap_low"], opportunity["gap_high"], np.ptp(crowd.rates_of_majority()[1]))


def limit_of_parity(crowd, random):
    votes, _ = crowd.draw(random)
    fair = sl.fair_crowd(majority_labels(votes), epsilon=EPSILON, **GROUPS).labels
    return Trial(held=np.ptp(fair.groupby("group")["label"].mean().to_numpy()) <= EPSILON + 1e-12)


def true_gap_after_opportunity(crowd, random):
    """The width is the true gap."""
    votes, truth = crowd.draw(random)
    labels = sl.aggregate(votes, method="bayes", group_col="group").labels
    known = crowd.gold.draw(truth, random)
    fair = sl.fair_crowd(labels, epsilon=EPSILON, criterion="opportunity", truth=known, **GROUPS).labels
    true_gap = np.ptp(fair[truth["label"] == 1].groupby("group")["label"].mean().to_numpy())
    return Trial(held=true_gap <= EPSILON + TOLERANCE, width=true_gap)


PROMISES = [
    Promise(name="audit: gap in positive rates", trial=gap_in_positive_rates, cases=CROWDS),
    Promise(name="audit: a group's rate", trial=rate_of_a_group, cases=CROWDS, runs=100),
    Promise(name="audit: equal groups are not told apart", trial=equal_groups_are_not_flagged, cases=EQUAL_GROUPS),
    Promise(
        name="audit: measured gap in error rates",
        trial=measured_gap,
        cases=CROWDS | CROWDS_BY_GOLD,
        runs=100,
        excused_by=ABOUT_THE_TRUE_GAP,
        quick_cases=["mistakes shared in one group"],
    ),
    Promise(name="audit: a worker's gap", trial=gap_of_a_worker, cases=CROWDS, runs=40),
    Promise(
        name="audit: expected gap, against the true one",
        trial=expected_gap,
        cases={name: CROWDS[name] for name in ("two equal groups", "mistakes shared in one group")},
        runs=50,
        excused_by=ABOUT_THE_TRUE_GAP,
    ),
    Promise(
        name="fair_crowd: parity is within the limit",
        trial=limit_of_parity,
        cases=CROWDS,
        target=1.0,
        runs=30,
        excused_by="finer than one task",
    ),
    Promise(
        name="fair_crowd: true gap of opportunity within 0.1 of the limit",
        trial=true_gap_after_opportunity,
        cases=WELL_CHECKED,
        runs=30,
        excused_by=ABOUT_THE_TRUE_GAP,
    ),
]
