"""`auto` on judge panels and crowd sets, without gold and with 100 gold tasks; calibration; and intervals of rates."""

import json
import logging
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd

import spark_lax as sl
from benchmarks.datasets import accuracy_sets, parser_for, print_markdown
from spark_lax.core.intervals import wilson
from spark_lax.evaluation import ppi
from spark_lax.methods.classes.registry import METHODS

GOLD_TASKS, FEWEST_TRUTHS, RATE_DRAWS = 100, 200, 1000
# The defaults were chosen on draws below this seed.
FIRST_SEED = 100


def calibration_error(confidence, right):
    """Over ten equal-width bins."""
    return np.abs(np.bincount(np.minimum(confidence * 10, 9).astype(int), confidence - right)).sum() / len(right)


def scored(dataset, truth, **options):
    labels = sl.aggregate(dataset.votes, **options).labels.set_index("task").loc[truth.index]
    right = (labels["label"] == truth).to_numpy()
    return {"accuracy": right.mean(), "calibration error": calibration_error(labels["confidence"].to_numpy(), right)}


def with_gold(dataset, truth, seed):
    gold = truth.sample(GOLD_TASKS, random_state=seed)
    rest, known = truth.drop(gold.index), gold.reset_index()
    runs = {name: scored(dataset, rest, method=name, gold=known) for name in ("auto", "la-confusion", "la-twopass")}
    return pd.DataFrame(runs | {"majority": scored(dataset, rest, method="majority")}).T


def rate_draws(dataset, truth):
    """The fit does not see the gold, so one serves all draws; a test holds this equal to `estimate_rates`."""
    labels = sl.aggregate(dataset.votes, method="auto").labels.set_index("task").loc[truth.index]
    predicted, random = pd.DataFrame(list(labels["probabilities"])).fillna(0), np.random.default_rng(FIRST_SEED)
    is_true, covered, widths = truth.to_numpy()[:, None] == predicted.columns.to_numpy(), [], np.zeros(2)
    for _ in range(RATE_DRAWS):
        is_gold = (random.permutation(len(truth)) < GOLD_TASKS)[:, None]
        terms = ppi.Sums.terms(predicted.to_numpy(), is_gold, is_true & is_gold)
        _, low, high = ppi.shares(ppi.Sums(*np.sum(terms, axis=1)))
        covered.append((low <= is_true.mean(axis=0)) & (is_true.mean(axis=0) <= high))
        widths += (high - low).sum(), np.ptp(wilson((is_true & is_gold).sum(axis=0), GOLD_TASKS), axis=0).sum()
    return {"coverage": np.mean(covered), "width against gold alone": widths[0] / widths[1]}


def earlier_auto(python, folder, seeds):
    script = Path(__file__).with_name("release_auto.py")
    draws = [str(FIRST_SEED + seed) for seed in range(seeds)]
    return json.loads(
        subprocess.run([python, "-I", script, folder.resolve(), *draws], stdout=subprocess.PIPE, check=True).stdout
    )


def main():
    parser = parser_for(__doc__, seeds=10)
    parser.add_argument("--earlier", metavar="PYTHON", help="the Python of a checkout of release 0.1")
    options = parser.parse_args()
    logging.disable()
    for kind in ("judges", "accuracy"):
        sets = [
            (each, each.truth[each.truth.index.isin(each.votes["task"])]) for each in accuracy_sets(options.data, kind)
        ]
        large = [pair for pair in sets if len(pair[1]) >= FEWEST_TRUTHS]
        methods = ["auto", *(name for name in METHODS if name != "stacked")]
        plain = [pd.DataFrame({name: scored(*pair, method=name) for name in methods}).T for pair in sets]
        print_markdown((sum(plain) / len(plain)).rename_axis(f"{kind}: {len(sets)} sets, no gold"))
        runs = [with_gold(*pair, FIRST_SEED + seed) for pair in large for seed in range(options.seeds)]
        print_markdown((sum(runs) / len(runs)).rename_axis(f"{kind}: {len(large)} sets, {GOLD_TASKS} gold"))
        if options.earlier:
            print(f"The earlier auto: {earlier_auto(options.earlier, options.data / kind, options.seeds):.4f}\n")
        drawn = pd.DataFrame([rate_draws(*pair) for pair in large])
        print_markdown(drawn.agg(["mean", "min", "max"]).rename_axis(f"{kind}: rates"))


if __name__ == "__main__":
    main()
