"""Workers' `accuracy` and `quality` against the truth on the crowd sets, cut to three votes a task."""

import logging
import warnings

import numpy as np
import pandas as pd

import spark_lax as sl
from benchmarks.datasets import accuracy_sets, parser_for, print_markdown
from spark_lax.kinds.classes.workers import FLAGS

VOTES_PER_TASK = 3
GOLD_TASKS = 100
# A worker is scored if this many of their votes, kept or not, are on tasks with a truth.
FEWEST_TRUTHS = 20


def true_accuracies(dataset):
    votes = dataset.votes[dataset.votes["task"].isin(dataset.truth.index)]
    is_right = (votes["label"] == votes["task"].map(dataset.truth)).groupby(votes["worker"])
    return is_right.mean()[is_right.size() >= FEWEST_TRUTHS]


def scores(dataset, seed, has_gold):
    votes = dataset.votes.drop_duplicates(["task", "worker"]).sample(frac=1, random_state=seed)
    votes = votes.groupby("task").head(VOTES_PER_TASK)
    truth = dataset.truth[dataset.truth.index.isin(votes["task"])]
    gold = truth.sample(min(GOLD_TASKS, len(truth) // 2), random_state=seed).reset_index() if has_gold else None
    workers = sl.aggregate(votes, gold=gold).workers.set_index("worker")
    workers = workers.join(true_accuracies(dataset).rename("true"), how="inner").dropna(subset="accuracy")
    figures = {}
    for name in ("quality", "accuracy"):
        error = workers[name] - workers["true"]
        figures[name] = {
            "mean absolute error": error.abs().mean(),
            "bias": error.mean(),
            "interval covers": workers["true"].between(workers[f"{name}_low"], workers[f"{name}_high"]).mean(),
            "width": (workers[f"{name}_high"] - workers[f"{name}_low"]).mean(),
        }
    is_flagged = workers[list(FLAGS)].any(axis=1)
    is_better_half = workers["true"] > workers["true"].median()
    return pd.DataFrame(figures).T, np.array([is_flagged.sum(), (is_flagged & is_better_half).sum()])


def main():
    options = parser_for(__doc__, seeds=3).parse_args()
    logging.disable()
    warnings.simplefilter("ignore", sl.SparkLaxWarning)
    sets = list(accuracy_sets(options.data))
    for has_gold in (False, True):
        tables, flags = zip(
            *(scores(dataset, seed, has_gold) for dataset in sets for seed in range(options.seeds)), strict=True
        )
        title = f"{len(sets)} sets, {'with' if has_gold else 'no'} gold"
        print_markdown(pd.concat(tables).groupby(level=0).mean().rename_axis(title), 3)
        print("Of {} flagged workers, {} are in the better half of their set.\n".format(*sum(flags)))


if __name__ == "__main__":
    main()
