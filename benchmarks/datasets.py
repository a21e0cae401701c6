"""The public data sets, and the array core run on them without Spark."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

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


def accuracy_sets(folder):
    for path in sorted(Path(folder).glob("*/labels.csv"), key=lambda path: path.parent.name.lower()):
        truth = pd.read_csv(path.with_name("truth.csv"), dtype=str).set_index("task")["label"]
        yield Dataset(path.parent.name, pd.read_csv(path, dtype=str), truth)


def shards_of(votes, seed=0, shards=1, gold=None):
    """Shards like the engine's. Seeded random numbers stand in for Spark's hash, unless `key` is given."""
    if "key" not in votes:
        task, names = pd.factorize(votes["task"], sort=True)
        votes = votes.assign(key=np.random.default_rng(seed).integers(2**63, size=len(names))[task])
    if gold is not None:
        votes = votes.assign(gold=votes["task"].map(gold))
    placement = votes["shard"] if "shard" in votes else votes["key"] % shards
    packed = [
        pack(pa.Table.from_pandas(part, preserve_index=False))[0] for _, part in votes.groupby(placement)
    ]
    space = Space(()).including(text for shard in packed for text in shard.space.classes)
    return [shard.within(space) for shard in packed]


def labels_of(method, shards, fit=None):
    fit = fit or method.fit(PassesInMemory(shards), None)
    parts = []
    for shard in shards:
        label = final_labels(shard, method.decide(shard, known_to(shard, method.basis(fit))))
        parts.append(pd.Series(np.array(shard.space.classes, dtype=object)[label], shard.tasks.to_pylist()))
    return pd.concat(parts)
