"""Accuracy on the nineteen sets beside the paper's Table 4 and Crowd-Kit, and the cost of the merge."""

import numpy as np
import pandas as pd

from benchmarks import rival
from benchmarks.datasets import accuracy_sets, labels_of, parser_for, print_markdown, shards_of
from spark_lax.methods.classes.registry import method_named

# Each of our methods, its settings, and its column in the paper.
COLUMNS = {
    "majority": ("majority", {}, "MV"),
    "la-onepass": ("la-onepass", {}, "LA-onepass"),
    "la-twopass": ("la-twopass", {}, "LA-twopass"),
    "la-confusion": ("la-confusion", {}, None),
    "dawid-skene": ("dawid-skene", {}, "DS"),
    "dawid-skene, smoothing=1": ("dawid-skene", {"smoothing": 1}, "LFC"),
    "one-coin": ("one-coin", {}, "ZC"),
    "iwmv": ("iwmv", {}, "IWMV"),
    "bwa": ("bwa", {}, "BWA"),
}
SHARD_COUNTS = (4, 16, 64)
# Only ties depend on the seed in methods that iterate.
SEEDS_FOR_TIES = 3


def measure(dataset, seeds):
    scores = {}
    for seed in range(seeds):
        whole = shards_of(dataset.votes, seed)
        for column, (name, settings, _) in COLUMNS.items():
            method = method_named(name, settings)
            if seed < SEEDS_FOR_TIES or not method.iterates:
                scores.setdefault(column, []).append(dataset.accuracy(labels_of(method, whole)))
        for count in SHARD_COUNTS:
            shards = shards_of(dataset.votes, seed, count)
            for name in ("la-onepass", "la-twopass"):
                accuracy = dataset.accuracy(labels_of(method_named(name, {}), shards))
                scores.setdefault(f"{name} {count}", []).append(accuracy)
    return {column: np.mean(values) for column, values in scores.items()}


def main():
    parser = parser_for(__doc__, seeds=20)
    rival.add_option(parser)
    options = parser.parse_args()
    ours = pd.DataFrame({each.name: measure(each, options.seeds) for each in accuracy_sets(options.data)}).T
    paper = pd.read_csv(options.data / "accuracy" / "published.csv", index_col="dataset").loc[ours.index]
    ours["Crowd-Kit"] = pd.Series(rival.crowd_kit(options.crowd_kit, "accuracy", options.data))

    shown = ours[["majority", "la-onepass", "la-twopass", "la-confusion", "Crowd-Kit"]].copy()
    shown.insert(2, "paper's onepass", paper["LA-onepass"])
    shown.insert(4, "paper's twopass", paper["LA-twopass"])
    shown.loc["mean"] = shown.mean()
    print_markdown(shown.rename_axis("set"))

    means = {
        column: {
            "ours": ours[column].mean(),
            "paper": paper[theirs].mean() if theirs else "",
            "largest difference on a set": (ours[column] - paper[theirs]).abs().max() if theirs else "",
            "worst against majority": (ours[column] - ours["majority"]).min(),
        }
        for column, (_, _, theirs) in COLUMNS.items()
    }
    print_markdown(pd.DataFrame(means).T.rename_axis("method"))
    merge = {
        name: {1: ours[name].mean(), **{count: ours[f"{name} {count}"].mean() for count in SHARD_COUNTS}}
        for name in ("la-onepass", "la-twopass")
    }
    print_markdown(pd.DataFrame(merge).T.rename_axis("shards"))


if __name__ == "__main__":
    main()
