"""FairCrowd on the two real sets, beside Post-TD and the authors' code. No method sees any truth."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import spark_lax as sl
from benchmarks.datasets import parser_for, print_markdown

EPSILONS = (0.01, 0.05, 0.1, 0.2)
METHODS = {"majority": {"tie_label": 1}, "la-twopass": {}, "bayes": {}}


def f1(labels, truth):
    return 2 * (labels & truth).sum() / (labels.sum() + truth.sum())


def gap(labels, group):
    return abs(labels[group].mean() - labels[~group].mean())


def post_td(labels, group, epsilon, random):
    """Flips labels chosen at random, equally many in each group, until the gap is ε."""
    high = group if labels[group].mean() > labels[~group].mean() else ~group
    count = max(int(np.ceil((gap(labels, group) - epsilon) / (1 / high.sum() + 1 / (~high).sum()))), 0)
    flipped = labels.copy()
    for pool in (high & labels, ~high & ~labels):
        flipped[random.choice(np.flatnonzero(pool), count, replace=False)] ^= True
    return flipped


def measure(folder):
    tasks = pd.read_csv(folder / "tasks.csv").set_index("task")
    group, truth = tasks["group"].to_numpy() == 1, tasks["truth"].to_numpy() == 1
    votes = pd.read_csv(folder / "labels.csv").join(tasks["group"], "task")

    def positives(labels):
        return labels.set_index("task")["label"][tasks.index].to_numpy() == 1

    for method, settings in METHODS.items():
        with sl.aggregate(votes, method=method, group_col="group", **settings) as result:
            before, random = positives(result.labels), np.random.default_rng(0)
            for epsilon in EPSILONS:
                after = positives(sl.fair_crowd(result.labels, group_col="group", epsilon=epsilon, positive=1).labels)
                baseline = np.mean([f1(post_td(before, group, epsilon, random), truth) for _ in range(50)])
                scores = {"gap": gap(after, group), "F1": f1(after, truth), "Post-TD F1": baseline}
                yield {"set": folder.name, "method": method, "ε": epsilon, **scores}


def plot(runs, reference, path):
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for ax, (name, of_set) in zip(figure.subplots(1, 2), runs.groupby("set"), strict=True):
        for colour, (method, rows) in enumerate(of_set.groupby("method")):
            ax.plot(rows["gap"], rows["F1"], "o-", color=f"C{colour}", label=method)
            ax.plot(rows["gap"], rows["Post-TD F1"], ":", color=f"C{colour}", label=f"{method}, Post-TD")
        theirs = reference[reference["dataset"] == name]
        ax.plot(theirs["dp_gap"], theirs["f1"], "kx", label="authors' FairCrowd")
        ax.set(title=name, xlabel="gap", ylabel="F1")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside right", frameon=False)
    figure.savefig(path, dpi=100)


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--plot", type=Path, help="where to save the plot of F1 against the gap")
    options = parser.parse_args()
    folders = sorted(path.parent for path in options.data.glob("fairness/*/tasks.csv"))
    runs = pd.DataFrame([run for folder in folders for run in measure(folder)])
    reference = pd.read_csv(options.data / "fairness" / "reference.csv")
    fair_td = reference[reference["method"] == "fairtd"]
    is_fair_crowd = reference["method"].str.lower().str.replace(r"\W|_", "", regex=True) == "faircrowd"
    reference = reference[is_fair_crowd & ~reference["uses_gold"].isin([True, 1, "yes"])]
    print_markdown(runs.set_index("set"))
    print_markdown(pd.concat([reference, fair_td]).set_index("dataset")[["aggregator", "epsilon", "dp_gap", "f1"]])
    print(f"runs over ε: {(runs['gap'] > runs['ε'] + 1e-12).sum()} of {len(runs)}")
    if options.plot:
        plot(runs, reference, options.plot)


if __name__ == "__main__":
    main()
