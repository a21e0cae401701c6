"""Prints the mean accuracy of release 0.1's `auto` with 100 gold tasks, on that checkout's array core.

python release_auto.py FOLDER SEED...
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import spark_lax

if __name__ == "__main__":
    sys.path.insert(0, str(Path(spark_lax.__file__).parent.parent))
    from benchmarks.datasets import labels_of, shards_of
    from spark_lax.core.passes import PassesInMemory
    from spark_lax.methods import candidates_named, judging

    scores = []
    for path in Path(sys.argv[1]).glob("*/labels.csv"):
        votes, truth = (pd.read_csv(each, dtype=str) for each in (path, path.with_name("truth.csv")))
        truth = truth[truth["task"].isin(votes["task"])].set_index("task")["label"]
        for seed in sys.argv[2:] if len(truth) >= 200 else ():
            gold = truth.sample(100, random_state=int(seed))
            shards, rest = shards_of(votes, gold=gold), truth.drop(gold.index)
            solution = judging.solve(PassesInMemory(shards), candidates_named("auto", {}), None, True)
            scores.append((labels_of(solution.method, shards, solution.fit)[rest.index] == rest).mean())
    print(json.dumps(np.mean(scores)))
