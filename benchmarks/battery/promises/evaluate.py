"""The interval of the accuracy that `evaluate` measures on a sample of the truth."""

import spark_lax as sl
from benchmarks.battery.crowds import CROWDS, CROWDS_BY_GOLD, Crowd
from benchmarks.battery.scoring import Promise, covers


def accuracy_covers(crowd, random):
    votes, truth, _ = crowd.draw(random)
    labels = sl.aggregate(votes, method="majority").labels
    scores = sl.evaluate(labels, crowd.gold.draw(truth, random))
    accuracy = (labels["label"] == truth["label"].to_numpy()[labels["task"]]).mean()
    return covers(scores["accuracy_low"], scores["accuracy_high"], accuracy)


CASES = {name: CROWDS[name] for name in ("usual crowd", "rare class", "shared mistakes")} | CROWDS_BY_GOLD
CASES["nearly all right"] = Crowd(skill=(0.9, 0.99))

PROMISES = [
    Promise(
        name="evaluate: accuracy",
        trial=accuracy_covers,
        cases=CASES,
        runs=150,
        excused_by="no random sample",
        quick_cases=["gold picked for being hard"],
    )
]
