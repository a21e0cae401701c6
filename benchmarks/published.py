"""EBCC beside its published accuracy, and MACE and GLAD beside Crowd-Kit's, in accuracy and in time."""

import time

import pandas as pd

import spark_lax as sl
from benchmarks import rival
from benchmarks.datasets import accuracy_sets, parser_for, print_markdown


def ours(dataset, method):
    started = time.perf_counter()
    labels = sl.aggregate(dataset.votes, method=method).labels
    seconds = time.perf_counter() - started
    return {"accuracy": dataset.accuracy(labels.set_index("task")["label"]), "seconds": seconds}


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--most-votes", type=int, default=30_000, help="Crowd-Kit is run on the sets up to this size")
    rival.add_option(parser)
    options, runs = parser.parse_args(), {}
    for dataset in accuracy_sets(options.data):
        runs |= {(dataset.name, method): ours(dataset, method) for method in ("ebcc", "mace", "glad")}
        for method in ("mace", "glad") * (len(dataset.votes) <= options.most_votes):
            theirs = rival.crowd_kit(options.crowd_kit, method, options.data / "accuracy" / dataset.name)
            runs[dataset.name, f"Crowd-Kit {method}"] = theirs
    found = pd.DataFrame(runs).T
    accuracy, seconds = found["accuracy"].unstack(), found["seconds"].unstack()
    paper = pd.read_csv(options.data / "accuracy" / "published.csv", index_col="dataset")
    accuracy["paper's ebcc"] = paper["EBCC"]
    shared = accuracy.dropna().index
    means = {"mean": accuracy.mean(skipna=False), f"mean of {len(shared)}": accuracy.loc[shared].mean()}
    print_markdown(pd.concat([accuracy, pd.DataFrame(means).T]).rename_axis("set"))
    print_markdown(seconds.loc[shared].sum().to_frame(f"seconds on the {len(shared)}").rename_axis("method"), 1)


if __name__ == "__main__":
    main()
