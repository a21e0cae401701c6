"""What `aggregate` says about single classes: workers' accuracy, flags, confidence and thresholds."""

from functools import partial

import numpy as np

import spark_lax as sl
from benchmarks.battery.crowds import CROWDS, CROWDS_BY_GOLD, Crowd
from benchmarks.battery.scoring import Promise, Trial, covers
from benchmarks.judges import calibration_error

NO_RANDOM_SAMPLE = "no random sample"
MOST_CALIBRATION_ERROR = 0.1
MOST_EXCESS = 0.07
# A default is clearly worse than the majority if its accuracy is this much lower.
CLEARLY_WORSE = 0.03
WITH_GOLD = CROWDS | CROWDS_BY_GOLD
PANELS = {
    "two workers": Crowd(workers=2, votes_per_task=2),
    "three workers": Crowd(workers=3),
    "thirty classes": Crowd(class_shares=(1 / 30,) * 30, skill=(0.4, 0.9)),
}


def run(crowd, random, *, has_gold=False, **options):
    """The result, the truth of the tasks that are not gold, and the workers' true traits."""
    votes, truth, workers = crowd.draw(random)
    gold = crowd.gold.draw(truth, random) if has_gold else None
    truth = truth.set_index("task")["label"]
    return sl.aggregate(votes, gold=gold, **options), truth.drop(gold["task"]) if has_gold else truth, workers


def worker_accuracy(crowd, random, *, has_gold):
    result, _, true = run(crowd, random, has_gold=has_gold)
    workers = result.workers
    return covers(workers["accuracy_low"], workers["accuracy_high"], true["accuracy"][workers["worker"]])


def flags_spare_the_able(crowd, random):
    """An able worker has three quarters of the average lead over guessing. The cost is the guessers missed."""
    result, _, true = run(crowd, random)
    workers = result.workers.set_index("worker")
    is_flagged = workers[["no_better_than_chance", "always_same_answer", "systematically_wrong"]].any(axis=1)
    lead = true["accuracy"][workers.index] - 1 / len(crowd.class_shares)
    missed = 1 - is_flagged[lead.abs() < 1e-9].mean() if crowd.guessers else np.nan
    return Trial(held=~is_flagged[lead >= 0.75 * lead.mean()], width=missed)


def confidence_is_calibrated(crowd, random, *, has_gold):
    """The cost is the calibration error.

    Without gold, confidence allows for mistakes that workers share, and so is too low where they share none. All that
    is promised then is that it is not too high.
    """
    result, truth, _ = run(crowd, random, has_gold=has_gold)
    labels = result.labels.set_index("task").loc[truth.index]
    confidence = labels["confidence"].to_numpy()
    is_right = (labels["label"] == truth).to_numpy()
    error = calibration_error(confidence, is_right)
    # Over the same bins, the part of that error which is an excess of confidence.
    excess = (error + np.mean(confidence - is_right)) / 2
    return Trial(held=error <= MOST_CALIBRATION_ERROR if has_gold else excess <= MOST_EXCESS, width=error)


def kept_accuracy(crowd, random):
    result, truth, _ = run(crowd, random, has_gold=True)
    threshold = result.threshold(0.9)
    labels = result.labels.set_index("task").loc[truth.index]
    return threshold, (labels["label"] == truth)[labels["confidence"] >= threshold.confidence].mean()


def threshold_is_reached(crowd, random):
    """In place of a width, the share of the labels that is kept."""
    threshold, accuracy = kept_accuracy(crowd, random)
    return Trial(held=not threshold.share or accuracy >= 0.9, width=threshold.share)


def threshold_interval(crowd, random):
    """A run that keeps no label gives no interval, and so no wrong one."""
    threshold, accuracy = kept_accuracy(crowd, random)
    return covers(threshold.accuracy_low, threshold.accuracy_high, accuracy) if threshold.share else Trial(held=True)


def against_the_majority(crowd, random, *, has_gold, method=None):
    """The cost is the majority's accuracy less ours."""
    votes, truth, _ = crowd.draw(random)
    gold = crowd.gold.draw(truth, random) if has_gold else None
    ours = sl.evaluate(sl.aggregate(votes, gold=gold, method=method), truth[["task", "label"]])
    majority = sl.evaluate(sl.aggregate(votes, gold=gold, method="majority"), truth[["task", "label"]])
    loss = majority["accuracy"] - ours["accuracy"]
    return Trial(held=loss <= CLEARLY_WORSE, width=loss)


PROMISES = [
    Promise(
        name="classes: a worker's accuracy",
        trial=partial(worker_accuracy, has_gold=False),
        cases=CROWDS | PANELS,
        runs=40,
        quick_cases=["usual crowd"],
        quick_runs=10,
    ),
    Promise(
        name="classes: a worker's accuracy, with gold",
        trial=partial(worker_accuracy, has_gold=True),
        cases=WITH_GOLD,
        runs=40,
    ),
    Promise(name="classes: flags spare able workers", trial=flags_spare_the_able, cases=CROWDS, target=0.99, runs=40),
    Promise(
        name="classes: confidence is not too high",
        trial=partial(confidence_is_calibrated, has_gold=False),
        cases=CROWDS,
        runs=20,
    ),
    Promise(
        name="classes: confidence is calibrated, with gold",
        trial=partial(confidence_is_calibrated, has_gold=True),
        cases=WITH_GOLD,
        runs=50,
        excused_by=f"{NO_RANDOM_SAMPLE}|calibrated on only",
    ),
    Promise(
        name="classes: threshold(0.9) is reached",
        trial=threshold_is_reached,
        cases=WITH_GOLD,
        runs=50,
        quick_cases=["hard tasks"],
        quick_runs=10,
    ),
    Promise(
        name="classes: the threshold's interval",
        trial=threshold_interval,
        cases=WITH_GOLD,
        runs=50,
        excused_by=NO_RANDOM_SAMPLE,
    ),
    Promise(
        name="classes: no worse than the majority",
        trial=partial(against_the_majority, has_gold=False),
        cases=CROWDS | PANELS,
        runs=20,
        excused_by="With two workers",
    ),
    Promise(
        name="classes: no worse than the majority, with gold",
        trial=partial(against_the_majority, has_gold=True),
        cases=CROWDS_BY_GOLD,
        runs=20,
    ),
    Promise(
        name="classes: auto is no worse than the majority",
        trial=partial(against_the_majority, has_gold=False, method="auto"),
        cases=CROWDS | PANELS,
        runs=20,
    ),
]
