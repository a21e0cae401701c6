"""Accuracy at half of the votes, and forecast against real gains, replayed on the crowd sets: docs/budget.md."""

import warnings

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
        max_votes=arguments.max_votes,
        seed=seed,
    )
    start, half = replayed.table.iloc[0], replayed.table.iloc[-1]
    row = {"majority of all": replayed.summary["majority_of_all_votes"], **half.iloc[3:]}
    for strategy, forecasts in replayed.summary["forecast_gain"].items():
        row[f"{strategy} forecast"] = forecasts[-1]
        row[f"{strategy} gain"] = half[strategy] - start[strategy]
    return row


def main():
    parser = parser_for(__doc__, seeds=3)
    parser.add_argument("--method", default="la-confusion")
    parser.add_argument("--strategies", default="even,planned,routed")
    parser.add_argument("--max-votes", type=int, default=MOST_VOTES, help="fewer make a quick trial")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", sl.SparkLaxWarning)
    rows = {}
    for dataset in accuracy_sets(arguments.data):
        votes = dataset.votes
        if FEWEST_VOTES_PER_TASK * votes["task"].nunique() <= len(votes) <= MOST_VOTES:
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
