"""A small sample of a store's tasks with all their votes, which shows how stale its labels are."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from spark_lax.answers.single import pack
from spark_lax.core.arrays import NONE, positions, whole
from spark_lax.core.counts import Counts
from spark_lax.core.hashing import task_keys, text_keys
from spark_lax.core.passes import PassesInMemory, counts_of_workers
from spark_lax.core.vote import final_labels
from spark_lax.engines.base import Parts
from spark_lax.engines.files import Location
from spark_lax.fitting.fitted import Fitted
from spark_lax.store.question_keys import id_in, of_question, with_column

_VOTE = ["task", "worker", "label", "gold"]
# A vote's row has its task's lot, and its task's label as `decided`.
EMPTY = pa.table(
    {name: pa.array([], pa.int64() if name == "lot" else pa.string()) for name in (*_VOTE, "lot", "decided")}
)
_MOST_VOTES = 10_000


def renewed(sample: pa.Table, votes: Parts[pa.Table], labels: Parts[pa.Table]) -> pa.Table:
    """The tasks with the lowest lots, after some have got these votes and labels."""
    new = votes.map(
        lambda rows: _lowest(
            [rows.select(_VOTE).append_column("lot", pa.array(text_keys(whole(rows["task"]), "sample")))]
        )
    ).total(_lowest)
    new = EMPTY.drop_columns("decided") if new is None else new
    wanted = pa.concat_arrays([whole(sample["task"]), whole(new["task"])]).unique()
    found = labels.map(partial(_labels_of, wanted)).total(pa.concat_tables)
    if found is None:
        return sample
    new = new.append_column("decided", found["label"].take(positions(new["task"], found["task"])))
    return _lowest([sample.filter(positions(sample["task"], found["task"]) == NONE), new])


def would_change(sample: pa.Table, fits: Mapping[str, Fitted], tasks: int, seed: int) -> int | None:
    """How many of the store's tasks would get another label from the qualities as they stand now; or, if
    the sample is the whole store, from a new fit.
    """
    changed, checked, is_all = 0, 0, len(sample["task"].unique()) == tasks
    for question, fitted in fits.items():
        counts, rows = fitted.solution.fit.counts, of_question(question, "task", sample)
        if isinstance(counts, Counts) and len(rows):
            rows = with_column(rows, "task", id_in(rows["task"])) if question else rows
            shard = pack(rows.select(_VOTE), partial(task_keys, seed=seed))[0].within(fitted.shards.vocabulary)
            method = fitted.solution.method
            if is_all:
                known = counts_of_workers(shard, method.counts_for_deciding(method.fit(PassesInMemory([shard]), None)))
            decision = (
                method.decide(shard, known) if is_all else method.predict(shard, counts_of_workers(shard, counts))
            )
            label = final_labels(shard, decision)
            stored = positions(
                rows["decided"].take(positions(shard.tasks, rows["task"])), pa.array(shard.vocabulary.classes)
            )
            changed, checked = changed + int(np.count_nonzero(label != stored)), checked + len(label)
    return round(tasks * changed / checked) if checked else None


def read_sample(file: Location) -> pa.Table | None:
    try:
        return parquet.read_table(pa.BufferReader(file.read_bytes()), use_threads=False).cast(EMPTY.schema)
    except (OSError, ValueError, pa.ArrowException):
        return None


def write_sample(sample: pa.Table, file: Location) -> None:
    parquet.write_table(sample, stream := pa.BufferOutputStream())
    file.write_bytes(stream.getvalue().to_pybytes())


def _labels_of(tasks: pa.Array, labels: pa.Table) -> pa.Table:
    return labels.select(["task", "label"]).filter(pc.is_in(labels["task"], tasks))


def _lowest(parts: list[pa.Table]) -> pa.Table:
    """Whole tasks only."""
    rows = pa.concat_tables(parts)
    if len(rows) <= _MOST_VOTES:
        return rows
    lots = rows["lot"].to_numpy()
    return rows.filter(lots < np.partition(lots, _MOST_VOTES)[_MOST_VOTES]).combine_chunks()
