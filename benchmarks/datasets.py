"""The public data sets, and the array core run on them without Spark."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.label_rows import final_labels
from spark_lax.core.packing import pack
from spark_lax.core.passes import PassesInMemory, known_to
from spark_lax.core.shard import Space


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


def accuracy_sets(data):
    paths = sorted(Path(data, "accuracy").glob("*/labels.csv"), key=lambda path: path.parent.name.lower())
    if not paths:
        raise SystemExit(f"{data}/accuracy has no data sets. See docs/accuracy.md for where they come from.")
    for path in paths:
        truth = pd.read_csv(path.with_name("truth.csv"), dtype=str).set_index("task")["label"]
        yield Dataset(path.parent.name, pd.read_csv(path, dtype=str), truth)


def shards_of(votes, seed=0, shards=1, gold=None):
    """Shards like the engine's. Seeded random numbers stand in for Spark's hash, unless `key` is given."""
    if "key" not in votes:
        task, names = pd.factorize(votes["task"], sort=True)
        votes = votes.assign(key=np.random.default_rng(seed).integers(2**63, size=len(names))[task])
    if gold is not None:
        votes = votes.assign(gold=votes["task"].map(gold))
    placement = (votes["shard"] if "shard" in votes else votes["key"] % shards).to_numpy()
    rows = pa.Table.from_pandas(votes, preserve_index=False)
    packed = [_pack(rows.filter(placement == shard)) for shard in np.unique(placement)]
    space = Space(()).including(text for shard in packed for text in shard.space.classes)
    return [shard.within(space) for shard in packed]


def _pack(rows):
    return pack(rows, lambda tasks: rows["key"].take(pc.index_in(tasks, rows["task"].cast(pa.string()))).to_numpy())[0]


def labels_of(method, shards, fit=None):
    fit = fit or method.fit(PassesInMemory(shards), None)
    parts = []
    for shard in shards:
        label = final_labels(shard, method.decide(shard, known_to(shard, method.basis(fit))))
        parts.append(pd.Series(np.array(shard.space.classes, dtype=object)[label], shard.tasks.to_pylist()))
    return pd.concat(parts)


def print_markdown(table, digits=4):
    print("| " + " | ".join([table.index.name or "", *map(str, table.columns)]) + " |")
    print("|---" * (len(table.columns) + 1) + "|")
    for name, row in table.iterrows():
        cells = [f"{value:.{digits}f}" if isinstance(value, float) else str(value) for value in row]
        print(f"| {name} | " + " | ".join(cells) + " |")
    print(flush=True)
