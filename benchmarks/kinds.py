"""Sets, numbers and rankings on real data, beside plain baselines and Crowd-Kit."""

import json
import logging
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd

import spark_lax as sl
from benchmarks.datasets import parser_for, print_markdown

MOST_GOLD = 100


def sets_in(folder):
    for path in sorted(folder.glob("*/labels.csv")):
        yield (
            path.parent.name,
            *(pd.read_csv(each, dtype=str, keep_default_na=False) for each in (path, path.with_name("truth.csv"))),
        )


def of_sets(name, votes, truth):
    ticks = votes.assign(label=votes["label"].str.split("|")).explode("label").query("label != ''")
    shares = ticks.value_counts(["task", "label"]).div(votes["task"].value_counts(), level="task")
    chosen = shares[shares > 0.5].reset_index().groupby("task")["label"].agg("|".join)
    majority = chosen.reindex(votes["task"].unique(), fill_value="").rename_axis("task").reset_index()
    ours = sl.aggregate(votes, kind="multi", max_labels=1 if name == "animals" else None).labels
    return {
        method: sl.evaluate(labels, truth, kind="multi")["micro_f1"]
        for method, labels in (("ours", ours), ("per-class majority", majority))
    }


def of_numbers(votes, truth, seeds):
    votes, truth = (each.astype({"label": float}) for each in (votes, truth))
    mean = votes.groupby("task")["label"].mean().reset_index()

    def against_the_mean(gold):
        rest = truth if gold is None else truth.drop(gold.index)
        ours, plain = (
            sl.evaluate(each, rest, kind="numeric")
            for each in (sl.aggregate(votes, kind="numeric", gold=gold).labels, mean)
        )
        return [
            *(ours[name] / plain[name] for name in ("mean_absolute_error", "root_mean_square_error")),
            ours["coverage"],
        ]

    drawn = [
        against_the_mean(truth.sample(min(len(truth) // 2, MOST_GOLD), random_state=100 + seed))
        for seed in range(seeds)
    ]
    names = [f"{name}{gold}" for gold in ("", ", gold") for name in ("MAE", "RMSE", "coverage")]
    return dict(zip(names, [*against_the_mean(None), *np.mean(drawn, axis=0)], strict=True))


def bradley_terry(votes):
    """By minorisation, with a tie as half a win."""
    codes, items = pd.factorize(pd.concat([votes["left"], votes["right"]]))
    (left, right), strength = np.split(codes, 2), np.ones(len(items))
    won = np.where(votes["label"] == "tie", 0.5, votes["label"] == votes["left"])
    for _ in range(300):
        strength = (np.bincount(codes, np.append(won, 1 - won)) + 1e-3) / np.bincount(
            codes, np.tile(1 / (strength[left] + strength[right]), 2)
        )
    return pd.DataFrame({"item": items, "score": np.log(strength)})


def main():
    parser = parser_for(__doc__, seeds=10)
    parser.add_argument("--crowd-kit", metavar="PYTHON", help="a Python that has crowd-kit")
    options = parser.parse_args()
    logging.disable()
    rival = {}
    if options.crowd_kit:
        command = [options.crowd_kit, "-I", Path(__file__).with_name("rival_kinds.py"), options.data]
        rival = {name: {"Crowd-Kit": score} for name, score in json.loads(subprocess.check_output(command)).items()}

    def show(title, rows, averaged=None):
        table = pd.DataFrame({name: row | rival.get(name, {}) for name, row in rows.items()}).T
        table.loc["mean" if averaged is None else f"mean of the first {averaged}"] = table[:averaged].mean()
        print_markdown(table.rename_axis(title), 3)

    sets = sorted(sets_in(options.data / "multilabel"), key=lambda each: each[0] == "animals")
    show("micro-F1", {each[0]: of_sets(*each) for each in sets}, len(sets) - 1)
    show(
        "error over the mean's",
        {name: of_numbers(*rest, options.seeds) for name, *rest in sets_in(options.data / "ratings")},
    )
    show(
        "Spearman",
        {
            name: {
                method: sl.evaluate(items, truth, kind="pairwise")["spearman"]
                for method, items in (("ours", sl.rank(votes).items), ("Bradley-Terry", bradley_terry(votes)))
            }
            for name, votes, truth in sets_in(options.data / "pairwise")
        },
    )


if __name__ == "__main__":
    main()
