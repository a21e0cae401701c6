"""With 100 gold tasks a set, scored on the other truths: `auto` against each method, and calibration."""

import numpy as np
import pandas as pd

from benchmarks.datasets import accuracy_sets, parser_for, print_markdown, shards_of
from spark_lax.core.passes import PassesInMemory, counts_of_workers
from spark_lax.core.probabilities import UNCALIBRATED, probabilities
from spark_lax.methods import AUTO, METHODS, candidates_named, judging

GOLD_TASKS, FEWEST_TRUTHS = 100, 500
# The candidates and the margin of `auto` were chosen on draws below this seed.
FIRST_SEED = 100


def calibration_error(confidence, right):
    """Over ten equal-width bins."""
    return np.abs(np.bincount(np.minimum(confidence * 10, 9).astype(int), confidence - right)).sum() / len(right)


def measure(dataset, truth, seed):
    gold = truth.sample(GOLD_TASKS, random_state=seed)
    (shard,) = shards_of(dataset.votes, seed, gold=gold)
    passes, rest = PassesInMemory([shard]), truth.drop(gold.index).reindex(shard.tasks.to_pylist())
    scored = rest.notna().to_numpy()
    verdicts = {name: judging.judge(passes, method()) for name, method in METHODS.items() if name != "bayes"}
    scores = {}
    for name, verdict in verdicts.items():
        method = verdict.method
        decision = method.decide(shard, counts_of_workers(shard, method.counts_for_deciding(method.fit(passes, None))))
        right = (np.array(shard.vocabulary.classes)[decision.label] == rest.to_numpy())[scored]
        scores[name] = {"accuracy": right.mean()}
        for column, calibration in (("calibration error", verdict.calibration), ("uncalibrated", UNCALIBRATED)):
            confidence = probabilities(decision, shard.vocabulary.class_count, calibration)[0][decision.winner]
            scores[name][column] = calibration_error(confidence[scored], right)
    chosen = judging.choose([verdicts[method.name] for method in candidates_named(AUTO, {})])
    return pd.DataFrame(scores | {AUTO: scores[chosen.method.name]}).T


def main():
    options = parser_for(__doc__, seeds=4).parse_args()
    runs = []
    for dataset in accuracy_sets(options.data):
        truth = dataset.truth[dataset.truth.index.isin(dataset.votes["task"])]
        if len(truth) >= FEWEST_TRUTHS:
            runs += [measure(dataset, truth, FIRST_SEED + seed) for seed in range(options.seeds)]
    print(f"{len(runs) // options.seeds} sets, {options.seeds} draws of gold each\n")
    print_markdown((sum(runs) / len(runs)).rename_axis("method"))


if __name__ == "__main__":
    main()
