"""The public data sets, and the array core run on them without Spark."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from spark_lax.core.passes import PassesInMemory, counts_of_workers
from spark_lax.core.shard import Vocabulary
from spark_lax.core.vote import final_labels
from spark_lax.sharding.opening import VoteOptions, open_votes
from spark_lax.sharding.shuffle import NO_QUESTION, shuffle_votes


@dataclass(frozen=True)
class Dataset:
    name: str
    votes: pd.DataFrame
    truth: pd.Series

    def accuracy(self, labels):
        """Over the tasks that have both a truth and a label."""
        truth = self.truth[self.truth.index.isin(labels.index)]
        return float((labels[truth.index] == truth).mean())


def parser_for(description, seeds=None):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds accuracy/ and fairness/")
    if seeds:
        parser.add_argument("--seeds", type=int, default=seeds)
    return parser


def accuracy_sets(data, kind="accuracy"):
    paths = sorted(Path(data, kind).glob("*/labels.csv"), key=lambda path: path.parent.name.lower())
    if not paths:
        raise SystemExit(f"{data}/{kind} has no data sets. See docs/accuracy.md for where they come from.")
    for path in paths:
        truth = pd.read_csv(path.with_name("truth.csv"), dtype=str).set_index("task")["label"]
        yield Dataset(path.parent.name, pd.read_csv(path, dtype=str), truth)


def shards_of(votes, seed=0, shards=1, gold=None):
    """The shards that `aggregate` would make, for benchmarks that run many methods on them."""
    columns = {f"{name}_col": name for name in ("time", "group") if name in votes}
    opened = open_votes(votes, VoteOptions(**columns))
    if gold is not None:
        gold = opened.known_labels(pd.Series(gold).rename_axis("task").reset_index(name="label"), "gold")
    cache = opened.new_cache()
    shuffled = shuffle_votes(opened.table, opened.rows, shard_count=shards, seed=seed, cache=cache, gold=gold)
    summary = shuffled[NO_QUESTION].summary
    vocabulary = Vocabulary(()).including([*summary.class_votes, *summary.gold_classes])
    return [shard.with_vocabulary(vocabulary) for _, shard in shuffled[NO_QUESTION].shards.run()]


def labels_of(method, shards, fit=None):
    fit = fit or method.fit(PassesInMemory(shards), None)
    parts = []
    for shard in shards:
        label = final_labels(shard, method.decide(shard, counts_of_workers(shard, method.counts_for_deciding(fit))))
        parts.append(pd.Series(np.array(shard.vocabulary.classes, dtype=object)[label], shard.tasks.to_pylist()))
    return pd.concat(parts)


def print_markdown(table, digits=4):
    print("| " + " | ".join([table.index.name or "", *map(str, table.columns)]) + " |")
    print("|---" * (len(table.columns) + 1) + "|")
    for name, row in table.iterrows():
        cells = [f"{value:.{digits}f}" if isinstance(value, float) else str(value) for value in row]
        print(f"| {name} | " + " | ".join(cells) + " |")
    print(flush=True)
