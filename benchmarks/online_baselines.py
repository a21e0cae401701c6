"""iCRH (Li et al. 2016) and SBIC (Manino et al. 2019). Yang et al. only outline them, so these are our readings."""

import math
from collections import defaultdict

import numpy as np
import pandas as pd


def icrh(batches):
    """A chunk is decided by the weights so far: −log of a worker's error rate over the largest one."""
    sums, labels = pd.DataFrame({"size": [], "sum": []}), []
    for batch in filter(len, batches):
        rates = ((sums["sum"] + 1) / (sums["size"] + 2)).reindex(batch["worker"].unique(), fill_value=0.5)
        weights = batch["worker"].map(-np.log(rates / rates.max()) + 1e-6)
        scores = weights.groupby([batch["task"], batch["label"]]).sum().sort_values(kind="stable").reset_index()
        labels.append(scores.groupby("task")["label"].last())
        wrong = batch["label"] != batch["task"].map(labels[-1])
        sums = sums.add(wrong.groupby(batch["worker"]).agg(["size", "sum"]), fill_value=0)
    return pd.concat(labels)


def sbic(batches, alpha=2, beta=1):
    """For two classes. Each vote moves its task's log odds by those of its worker being right, as believed so far."""
    votes = pd.concat(batches)
    classes, (task, tasks) = sorted(votes["label"].unique()), pd.factorize(votes["task"])
    log_odds, earlier = np.zeros(len(tasks)), defaultdict(lambda: ([], []))
    for at, worker, sign in zip(task, votes["worker"], np.where(votes["label"] == classes[1], 1, -1), strict=True):
        seen, signs = earlier[worker]
        right = (np.sum(1 + np.tanh(log_odds[seen] * signs / 2)) / 2 + alpha) / (len(seen) + alpha + beta)
        log_odds[at] += sign * math.log(right / (1 - right))
        seen.append(at)
        signs.append(sign)
    return pd.Series(np.where(log_odds > 0, classes[1], classes[0]), tasks)
