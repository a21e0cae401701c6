"""Crowd-Kit, run for real. It may live in another environment, so this file imports nothing of ours.

python crowd_kit.py accuracy DATA    prints each set's DawidSkene accuracy
python crowd_kit.py speed PARQUET    prints the seconds of MajorityVote and of a DawidSkene iteration
python crowd_kit.py majority PARQUET prints the seconds of MajorityVote on a frame that is already read
python crowd_kit.py mace FOLDER      prints the accuracy and the seconds of MACE on one set; likewise glad
"""

import json
import statistics
import sys
import time
import timeit
from functools import partial
from pathlib import Path

import pandas as pd
from crowdkit.aggregation import GLAD, MACE, DawidSkene, MajorityVote


def scored(method, folder):
    votes, started = pd.read_csv(Path(folder, "labels.csv")), time.perf_counter()
    labels = method().fit_predict(votes)
    seconds = time.perf_counter() - started
    truth = pd.read_csv(Path(folder, "truth.csv")).set_index("task")["label"]
    truth = truth[truth.index.isin(labels.index)]
    return {"accuracy": float((labels[truth.index] == truth).mean()), "seconds": seconds}


def accuracy(data):
    folders = [path.parent for path in Path(data, "accuracy").glob("*/labels.csv")]
    return {folder.name: scored(DawidSkene, folder)["accuracy"] for folder in folders}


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
    jobs = {"accuracy": accuracy, "majority": majority, "speed": speed}
    jobs |= {"mace": partial(scored, MACE), "glad": partial(scored, GLAD)}
    print(json.dumps(jobs[sys.argv[1]](sys.argv[2])))
