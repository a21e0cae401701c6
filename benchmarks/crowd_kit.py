"""Crowd-Kit, run for real. It may live in another environment, so this file imports nothing of ours.

python crowd_kit.py accuracy DATA    prints each set's DawidSkene accuracy
python crowd_kit.py speed PARQUET    prints the seconds of MajorityVote and of a DawidSkene iteration
python crowd_kit.py majority PARQUET prints the seconds of MajorityVote on a frame that is already read
"""

import json
import statistics
import sys
import time
import timeit
from pathlib import Path

import pandas as pd
from crowdkit.aggregation import DawidSkene, MajorityVote


def accuracy(data):
    scores = {}
    for path in Path(data, "accuracy").glob("*/labels.csv"):
        labels = DawidSkene().fit_predict(pd.read_csv(path))
        truth = pd.read_csv(path.with_name("truth.csv")).set_index("task")["label"]
        truth = truth[truth.index.isin(labels.index)]
        scores[path.parent.name] = float((labels[truth.index] == truth).mean())
    return scores


def majority(path):
    votes = pd.read_parquet(path)
    return {"seconds": statistics.median(timeit.repeat(lambda: MajorityVote().fit_predict(votes), number=1, repeat=3))}


def speed(path):
    started = time.perf_counter()
    votes = pd.read_parquet(path)
    MajorityVote().fit_predict(votes)
    majority = time.perf_counter() - started
    iterations = []

    class Timed(DawidSkene):
        def _e_step(self, *arguments):
            iterations.append(time.perf_counter())
            return super()._e_step(*arguments)

    # From the start of one E step to the start of the next is one whole iteration, without set-up.
    Timed(n_iter=2, tol=-float("inf")).fit(votes)
    return {"majority": majority, "iteration": iterations[1] - iterations[0]}


if __name__ == "__main__":
    print(json.dumps({"accuracy": accuracy, "majority": majority, "speed": speed}[sys.argv[1]](sys.argv[2])))
