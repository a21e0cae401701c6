"""What `aggregate` says about numbers and ratings: the labels' intervals, and their error beside the plain rules'."""

from dataclasses import replace
from functools import partial

import numpy as np

import spark_lax as sl
from benchmarks.battery.crowds import MEASUREMENTS, MEASUREMENTS_BY_GOLD, Gold, Measurements
from benchmarks.battery.scoring import Promise, Trial, covers

WITH_GOLD = MEASUREMENTS | MEASUREMENTS_BY_GOLD
WITH_GOLD["mistyped gold, proportional noise"] = Measurements(noise="proportional", gold=Gold(tasks=50, mistyped=0.02))
# The edges between five levels, for true values around 50 with a standard deviation of 3.
EDGES = (46, 48.7, 51.3, 54)
# Each is the noise behind the ratings, and the five levels' values.
RATINGS = {name: (design, (1, 2, 3, 4, 5)) for name, design in WITH_GOLD.items() if design.noise != "proportional"} | {
    "uneven levels": (Measurements(), (1, 10, 100, 1000, 10_000))
}
RATINGS_WITHOUT_GOLD = {name: case for name, case in RATINGS.items() if name not in MEASUREMENTS_BY_GOLD}
# A default is clearly worse than a plain rule if its error is this many times as large.
CLEARLY_WORSE = 1.1


def draw(case, random, has_gold):
    """The votes, the keywords of `aggregate`, and the truth of the tasks that are not gold."""
    design, levels = case if isinstance(case, tuple) else (case, None)
    votes, truth, _ = design.draw(random)
    if levels:
        votes = votes.assign(label=np.array(levels, float)[np.digitize(votes["label"], EDGES)])
        truth = truth.assign(label=np.array(levels, float)[np.digitize(truth["label"], EDGES)])
    gold = design.gold.draw(truth, random) if has_gold else None
    truth = truth.set_index("task")["label"]
    return (
        votes,
        {"kind": "ordinal" if levels else "numeric", "gold": gold},
        truth.drop(gold["task"]) if has_gold else truth,
    )


def label_intervals(case, random, *, has_gold):
    votes, options, truth = draw(case, random, has_gold)
    labels = sl.aggregate(votes, **options).labels.set_index("task").loc[truth.index]
    # The mean width would say little where values span orders of size.
    width = float((labels["high"] - labels["low"]).median())
    return replace(covers(labels["low"], labels["high"], truth), width=width)


def against_the_plain_rules(case, random, *, has_gold):
    """The cost is the mean absolute error, over the lesser of the mean's and the median's."""
    votes, options, truth = draw(case, random, has_gold)
    labels = sl.aggregate(votes, **options).labels.set_index("task")["label"]
    plain = votes.groupby("task")["label"].agg(["median"] if options["kind"] == "ordinal" else ["mean", "median"])
    # Relative errors, so that a few large values do not decide it.
    errors = plain.assign(ours=labels).loc[truth.index].apply(lambda values: np.abs(np.log(values / truth)).mean())
    ratio = errors["ours"] / errors.drop("ours").min()
    return Trial(held=ratio <= CLEARLY_WORSE, width=ratio)


def promises_of(kind, without_gold, with_gold):
    return [
        Promise(
            name=f"{kind}: a label's interval",
            trial=partial(label_intervals, has_gold=False),
            cases=without_gold,
            runs=20,
            excused_by="only the workers' own scatter",
        ),
        Promise(
            name=f"{kind}: a label's interval, with gold",
            trial=partial(label_intervals, has_gold=True),
            cases=with_gold,
            runs=40,
            excused_by="no random sample",
            quick_cases=["mistyped gold"],
            quick_runs=5,
        ),
        Promise(
            name=f"{kind}: no worse than the plain rules",
            trial=partial(against_the_plain_rules, has_gold=False),
            cases=without_gold,
            runs=20,
        ),
        Promise(
            name=f"{kind}: no worse than the plain rules, with gold",
            trial=partial(against_the_plain_rules, has_gold=True),
            cases=with_gold,
            runs=40,
            quick_cases=["mistyped gold"],
            quick_runs=5,
        ),
    ]


PROMISES = [*promises_of("numbers", MEASUREMENTS, WITH_GOLD), *promises_of("ratings", RATINGS_WITHOUT_GOLD, RATINGS)]
