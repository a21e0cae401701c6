"""The calibration error on the crowd sets without gold, with each set's constants picked on the other sets."""

import logging
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.datasets import accuracy_sets, parser_for, print_markdown, shards_of
from benchmarks.judges import calibration_error
from spark_lax.core.passes import PassesInMemory, counts_of_workers
from spark_lax.core.probabilities import Calibration, probabilities
from spark_lax.methods.classes.registry import METHODS

SCALES = (0.6, 0.8, 1, 1.3, 1.6, 2, 2.6)
DOUBTS = (0, 0.05, 0.1, 0.15, 0.2)
OVERLAPS = (0, 0.025, 0.05, 0.1, 0.2, 0.4)
GRID = [Calibration(*constants) for constants in product(SCALES, DOUBTS, OVERLAPS)]


def losses(method, shard, truth):
    """A row for each calibration of the grid, and a last one for the method's own."""
    counts = method.counts_for_deciding(method.fit(PassesInMemory([shard]), None))
    truth = truth.reindex(shard.tasks.to_pylist())
    scored = np.flatnonzero(truth.notna())
    decision = method.decide(shard, counts_of_workers(shard, counts)).of_tasks(scored)
    is_right = np.array(shard.vocabulary.classes, object)[decision.label] == truth.to_numpy()[scored]
    rows = []
    for calibration in [*GRID, method.tempering.crowd]:
        confidence = probabilities(decision, shard.vocabulary.class_count, calibration)[0][decision.winner]
        log_loss = -np.log(np.maximum(np.where(is_right, confidence, 1 - confidence), 1e-9)).mean()
        rows.append([calibration_error(confidence, is_right), log_loss, np.mean((confidence - is_right) ** 2)])
    return np.array(rows)


def main():
    options = parser_for(__doc__).parse_args()
    logging.disable()
    sets = [(shards_of(dataset.votes)[0], dataset.truth) for dataset in accuracy_sets(options.data)]
    rows = {}
    # On these sets auto always chooses la-confusion.
    for name in ("la-confusion", "la-twopass"):
        # [set, calibration, loss]
        table = np.array([losses(METHODS[name](), shard, truth) for shard, truth in sets])
        rows[name] = {"its own constants": table[:, -1, 0].mean()}
        on_other_sets = table[:, :-1].sum(axis=0) - table[:, :-1]
        for loss, criterion in enumerate(("calibration error", "log loss", "Brier score")):
            picked = on_other_sets[:, :, loss].argmin(axis=1)
            rows[name][f"picked by {criterion}"] = table[np.arange(len(sets)), picked, 0].mean()
    print_markdown(pd.DataFrame(rows).T.rename_axis("method"))


if __name__ == "__main__":
    main()
