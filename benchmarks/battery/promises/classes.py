"""What `aggregate` says about single classes: workers' accuracy, flags, confidence and thresholds."""

from functools import partial

import numpy as np

import spark_lax as sl
from benchmarks.battery.crowds import CROWDS, CROWDS_BY_GOLD, Crowd
from benchmarks.battery.scoring import Promise, Trial, covers

NO_RANDOM_SAMPLE = "no random sample"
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
]
