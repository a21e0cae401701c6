"""The criteria beyond parity: the limit, the distance from the optimum, the true gap, and the cost of a fit."""

import logging
import tempfile
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

import spark_lax as sl
from benchmarks.datasets import parser_for, print_markdown
from benchmarks.harness import header, medians, report, session
from tests.fairness.reference import best_objective, chances_in, outcome
from tests.simulated import uneven_groups

CRITERIA, EPSILONS = ("opportunity", "odds", "all-classes"), (0.01, 0.05, 0.1)
fair_crowd = partial(sl.fair_crowd, group_col="group", positive=1)


def limits(data):
    tables = {f"simulated {seed}": uneven_groups(tasks=5000, seed=seed)[0] for seed in range(2)}
    for path in sorted(data.glob("fairness/*/tasks.csv")):
        groups = pd.read_csv(path).set_index("task")["group"]
        tables[path.parent.name] = pd.read_csv(path.with_name("labels.csv")).join(groups, "task")
    runs = []
    for votes, method in product(tables.values(), ("majority", "la-twopass", "bayes")):
        labels = sl.aggregate(votes, method=method, group_col="group").labels
        chances, group = chances_in(labels), labels["group"].to_numpy()
        for criterion, epsilon in product(CRITERIA, EPSILONS):
            fair = fair_crowd(labels, epsilon=epsilon, criterion=criterion)
            gain, gap = outcome(criterion, chances, group, fair.labels["label"].to_numpy())
            short = best_objective(criterion, chances, group, epsilon) - gain
            runs.append((criterion, gap > epsilon, short / (len(set(group)) * chances.shape[1])))
    found = pd.DataFrame(runs, columns=["criterion", "over", "short"]).groupby("criterion")
    short = {"most tasks below the optimum, a group and class": ("short", "max")}
    print_markdown(found.agg(runs=("over", "size"), **{"over ε": ("over", "sum")}, **short), 3)


def true_gaps(_):
    runs = []
    for (groups, classes), seed in product(((2, 2), (5, 4)), range(3)):
        votes, truth = uneven_groups(100_000, groups, classes, seed)
        ways = {"bayes": {"method": "bayes"}, "bayes, 1,000 gold": {"method": "bayes", "gold": truth[:1000]}}
        for way, settings in (ways | {"la-twopass": {}}).items():
            labels = sl.aggregate(votes, group_col="group", **settings).labels
            for criterion, epsilon in product(CRITERIA[:2], EPSILONS):
                says = fair_crowd(labels, epsilon=epsilon, criterion=criterion).labels["label"] == 1
                runs.append((way, np.ptp(says[truth["label"] == 1].groupby(truth["group"]).mean()) - epsilon))
    found = pd.DataFrame(runs, columns=["labels", "the most by which the true gap passes ε"])
    print_markdown(found.groupby("labels").max(), 3)


def cost(_):
    spark, votes = session(), uneven_groups(2_000_000)[0]
    labels = sl.aggregate(spark.createDataFrame(votes), method="la-confusion", group_col="group").labels
    with tempfile.TemporaryDirectory() as folder:
        labels.write.mode("overwrite").parquet(folder)
        fit = partial(fair_crowd, spark.read.parquet(folder), epsilon=0.02)
        times = medians({name: partial(fit, criterion=name) for name in ("parity", *CRITERIA)}, 3)
    header()
    for name in CRITERIA:
        report(f"`{name}` on 2M tasks on Spark, against parity", times[name], times["parity"])


def main():
    parts = {each.__name__: each for each in (limits, true_gaps, cost)}
    parser = parser_for(__doc__)
    parser.add_argument("--only", nargs="*", choices=parts, default=parts)
    options = parser.parse_args()
    logging.disable()
    for name in options.only:
        parts[name](options.data)


if __name__ == "__main__":
    main()
