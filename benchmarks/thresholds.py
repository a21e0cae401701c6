"""How often `threshold(0.9)` from 100 gold tasks misses, on the crowd sets and the judge panels."""

import logging
import warnings

import pandas as pd

import spark_lax as sl
from benchmarks.datasets import accuracy_sets, parser_for, print_markdown
from benchmarks.judges import FEWEST_TRUTHS, FIRST_SEED, GOLD_TASKS

ACCURACY = 0.9


def outcome(votes, truth, seed):
    gold = truth.sample(GOLD_TASKS, random_state=FIRST_SEED + seed)
    rest = truth.drop(gold.index)
    result = sl.aggregate(votes, gold=gold.reset_index())
    threshold = result.threshold(ACCURACY)
    labels = result.labels.set_index("task").loc[rest.index]
    accuracy = (labels["label"] == rest)[labels["confidence"] >= threshold.confidence].mean()
    return {
        "share": threshold.share,
        "accuracy": accuracy,
        "covered": bool(threshold.share) and threshold.accuracy_low <= accuracy <= threshold.accuracy_high,
        "warned": any("no random sample" in text for text in result.summary["warnings"]),
    }


def figures(runs):
    given = runs[runs["share"] > 0]
    return {
        "runs": str(len(runs)),
        "give a threshold": str(len(given)),
        "miss": str((given["accuracy"] < ACCURACY).sum()),
        "lowest accuracy": given["accuracy"].min(),
        "share kept": given["share"].mean(),
        "interval covers": given["covered"].mean(),
        "called no random sample": str(runs["warned"].sum()),
    }


def main():
    options = parser_for(__doc__, seeds=10).parse_args()
    logging.disable()
    warnings.simplefilter("ignore", sl.SparkLaxWarning)
    rows = {}
    for name, folder in (("crowds", "accuracy"), ("panels", "judges")):
        runs = []
        for dataset in accuracy_sets(options.data, folder):
            truth = dataset.truth[dataset.truth.index.isin(dataset.votes["task"])]
            if len(truth) >= FEWEST_TRUTHS:
                runs += [outcome(dataset.votes, truth, seed) for seed in range(options.seeds)]
        rows[name] = figures(pd.DataFrame(runs))
    print_markdown(pd.DataFrame(rows).T.rename_axis("sets"), 2)


if __name__ == "__main__":
    main()
