"""Accuracy at half of the votes, and forecast against real gains, replayed on the crowd sets: docs/budget.md."""

import warnings
from itertools import product

import pandas as pd

import spark_lax as sl
from benchmarks.datasets import accuracy_sets, parser_for, print_markdown

FEWEST_VOTES_PER_TASK = 4.5
MOST_VOTES = 110_000


def replay_half(dataset, seed, arguments):
    replayed = sl.replay(
        dataset.votes,
        dataset.truth.reset_index(),
        method=arguments.method,
        shares=[0.5],
        strategies=arguments.strategies.split(","),
        round_share=arguments.round_share,
        max_votes=arguments.max_votes,
        seed=seed,
    )
    start, half = replayed.table.iloc[0], replayed.table.iloc[-1]
    row = {"majority of all": replayed.summary["majority_of_all_votes"], **half.iloc[3:]}
    for strategy, forecasts in replayed.summary["forecast_gain"].items():
        row[f"{strategy} forecast"] = forecasts[-1]
        row[f"{strategy} gain"] = half[strategy] - start[strategy]
    return row


def one_round(dataset, seed):
    """Forecast and real gains in accuracy of a single plan, which buys half a vote a task."""
    votes = dataset.votes.drop_duplicates(["task", "worker"], keep="last").sample(frac=1, random_state=seed)
    turn = votes.groupby("task").cumcount()
    task_count = votes["task"].nunique()
    for method, start in product(("la-confusion", "la-twopass"), (1, 2, 3)):
        before = sl.aggregate(votes[turn < start], method=method)
        plan = before.next_votes(task_count // 2)
        is_held = turn < start + votes["task"].map(plan["task"].value_counts()).fillna(0)
        # A task may have fewer votes left than the plan asks for.
        forecast = votes["task"][is_held & (turn >= start)].map(plan.groupby("task")["expected_gain"].mean()).sum()
        after = sl.aggregate(votes[is_held], method=method)
        first, second = (dataset.accuracy(result.labels.set_index("task")["label"]) for result in (before, after))
        yield {"method": method, "start": start, "forecast": forecast / task_count, "gain": second - first}


def print_single_rounds(datasets, seeds):
    rows = [row for dataset in datasets for seed in range(seeds) for row in one_round(dataset, seed)]
    table = pd.DataFrame(rows).groupby(["method", "start"]).mean()
    table.index = [f"{method}, from {start} a task" for method, start in table.index]
    table.loc["mean"] = table.mean()
    print_markdown(table.assign(ratio=table["forecast"] / table["gain"]).rename_axis("one round"))


def main():
    parser = parser_for(__doc__, seeds=3)
    parser.add_argument("--method", default="la-confusion")
    parser.add_argument("--strategies", default="even,planned,routed")
    parser.add_argument("--round-share", type=float, default=0.05)
    parser.add_argument("--max-votes", type=int, default=MOST_VOTES, help="fewer make a quick trial")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", sl.SparkLaxWarning)
    datasets = [
        dataset
        for dataset in accuracy_sets(arguments.data)
        if FEWEST_VOTES_PER_TASK * dataset.votes["task"].nunique() <= len(dataset.votes) <= MOST_VOTES
    ]
    print_single_rounds(datasets, arguments.seeds)
    rows = {}
    for dataset in datasets:
        runs = [replay_half(dataset, seed, arguments) for seed in range(arguments.seeds)]
        rows[dataset.name] = pd.DataFrame(runs).mean()
    table = pd.DataFrame(rows).T.rename_axis("set")
    table.loc["mean"] = table.mean()
    print_markdown(table)
    for strategy in ("planned", "routed"):
        if strategy in table:
            ratios = table[f"{strategy} forecast"] / table[f"{strategy} gain"]
            by_set = ratios.drop("mean")
            print(
                f"{strategy}: the mean forecast is {ratios['mean']:.2f} of the mean gain. By set the ratio has the "
                f"median {by_set.median():.2f}, and runs from {by_set.min():.2f} to {by_set.max():.2f}."
            )


if __name__ == "__main__":
    main()
