"""The intervals of `estimate_rates`."""

import spark_lax as sl
from benchmarks.battery.crowds import CROWDS
from benchmarks.battery.scoring import Promise, covers


def class_shares(crowd, random):
    votes, truth, _ = crowd.draw(random)
    rates = sl.estimate_rates(votes, crowd.gold.draw(truth, random))
    true_shares = truth["label"].value_counts(normalize=True)
    return covers(rates["low"], rates["high"], true_shares[rates["label"]])


PROMISES = [Promise(name="rates: a class's share", trial=class_shares, cases=CROWDS, quick_cases=["shared mistakes"])]
