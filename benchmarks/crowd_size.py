"""The poster's result, simulated: as the crowd grows, the gap of a vote approaches that of the truth."""

import numpy as np
import pandas as pd

from benchmarks.datasets import labels_of, print_markdown, shards_of
from spark_lax.methods.classes.bayes import Bayes
from spark_lax.methods.classes.majority import Majority


def gaps(workers, tasks=20_000, seed=0):
    """The truth is positive in 30% of one group and 60% of the other; workers are right 55% to 75% of the time."""
    random = np.random.default_rng(seed)
    group = np.arange(tasks) % 2
    truth = random.random(tasks) < np.where(group, 0.6, 0.3)
    answers = truth[:, None] ^ (random.random((tasks, workers)) > np.linspace(0.55, 0.75, workers + 2)[1:-1])
    task, worker = np.indices(answers.shape).reshape(2, -1)
    columns = {"task": task, "worker": worker, "label": answers.ravel().astype(int), "group": group[task]}
    (shard,) = shards_of(pd.DataFrame(columns))

    def gap(positive):
        return abs(positive[group == 1].mean() - positive[group == 0].mean())

    def voted(method, groups):
        labels = labels_of(method, [shard.with_vocabulary(shard.vocabulary.including([], groups))])
        return gap(labels[np.arange(tasks).astype(str)].to_numpy() == "1")

    return {"truth": gap(truth), "majority": voted(Majority(tie_label=1), []), "bayes": voted(Bayes(), ["0", "1"])}


if __name__ == "__main__":
    print_markdown(pd.DataFrame({size: gaps(size) for size in (1, 3, 9, 27, 81)}).rename_axis("workers"), digits=3)
