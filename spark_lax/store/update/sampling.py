"""A small sample of a store's tasks with all their votes, which shows how stale its labels are.

Each task draws a lot, which is a hash of its id, and those with the lowest lots are in the sample.
"""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from spark_lax.core.arrays import NONE, combine_chunks, index_in, take_or_null
from spark_lax.core.counts import Counts
from spark_lax.core.hashing import task_keys, text_keys
from spark_lax.core.passes import PassesInMemory, counts_of_workers
from spark_lax.core.vote import final_labels
from spark_lax.engines.base import Parts
from spark_lax.engines.files import Location
from spark_lax.store.question_keys import id_in, of_question, with_column
from spark_lax.store.tallies import with_known_labels
from spark_lax.store.update.question_fit import QuestionFit
from spark_lax.votes.packing import pack

_VOTE = ["task", "worker", "label", "gold"]
# A vote's row has its task's lot, and its task's label as `decided`.
EMPTY = pa.schema({**dict.fromkeys(_VOTE, pa.string()), "lot": pa.int64(), "decided": pa.string()}).empty_table()
_MOST_VOTES = 10_000


def renew(sample: pa.Table, drawn: Parts[pa.Table], labels: Parts[pa.Table]) -> pa.Table:
    """The sample after some tasks have got new votes and these labels. `drawn` is `draw_lots` of those votes."""
    new_votes = drawn.reduce(_lowest_lots)
    if new_votes is None:
        new_votes = EMPTY.drop_columns("decided")
    tasks = pa.concat_arrays([combine_chunks(sample["task"]), combine_chunks(new_votes["task"])]).unique()
    new_labels = labels.map(partial(_labels_of, tasks)).reduce(pa.concat_tables)
    if new_labels is None:
        return sample
    decided = take_or_null(new_labels["label"], index_in(new_votes["task"], new_labels["task"]))
    unchanged = sample.filter(index_in(sample["task"], new_labels["task"]) == NONE)
    return _lowest_lots([unchanged, new_votes.append_column("decided", decided).filter(decided.is_valid())])


def estimate_stale_labels(sample: pa.Table, fits: list[QuestionFit], store_tasks: int, seed: int) -> int | None:
    """How many of the store's tasks would get another label from the qualities as they stand now.

    If the sample is the whole store, the method is fitted to it anew, as a refresh would do.
    """
    is_whole_store = len(sample["task"].unique()) == store_tasks
    changed = 0
    checked = 0
    for fit in fits:
        assert fit.fitted
        method = fit.fitted.solution.method
        counts = fit.fitted.solution.fit.counts
        rows = of_question(fit.question, "task", sample)
        if not isinstance(counts, Counts) or not len(rows):
            continue
        if fit.question:
            rows = with_column(rows, "task", id_in(rows["task"]))
        shard, _ = pack(rows.select(_VOTE), partial(task_keys, seed=seed))
        shard = shard.with_vocabulary(fit.fitted.shards.vocabulary)
        if is_whole_store:
            new_counts = method.counts_for_deciding(method.fit(PassesInMemory([shard]), None))
            decision = method.decide(shard, counts_of_workers(shard, new_counts))
        else:
            decision = method.predict(shard, counts_of_workers(shard, counts))
        stored_labels = rows["decided"].take(index_in(shard.tasks, rows["task"]))
        stored_label = index_in(stored_labels, pa.array(shard.vocabulary.classes))
        changed += int(np.count_nonzero(final_labels(shard, decision) != stored_label))
        checked += len(stored_label)
    return round(store_tasks * changed / checked) if checked else None


def read_sample(file: Location) -> pa.Table | None:
    try:
        return parquet.read_table(pa.BufferReader(file.read_bytes()), use_threads=False).cast(EMPTY.schema)
    except (OSError, ValueError, pa.ArrowException):
        return None


def write_sample(sample: pa.Table, file: Location) -> None:
    stream = pa.BufferOutputStream()
    parquet.write_table(sample, stream)
    file.write_bytes(stream.getvalue().to_pybytes())


def draw_lots(votes: pa.Table) -> pa.Table:
    lots = pa.array(text_keys(combine_chunks(votes["task"]), "sample"))
    return _lowest_lots([with_known_labels(votes).select(_VOTE).append_column("lot", lots)])


def _labels_of(tasks: pa.Array, labels: pa.Table) -> pa.Table:
    return labels.select(["task", "label"]).filter(pc.is_in(labels["task"], tasks))


def _lowest_lots(parts: list[pa.Table]) -> pa.Table:
    """Whole tasks only."""
    rows = pa.concat_tables(parts)
    if len(rows) <= _MOST_VOTES:
        return rows
    lots = rows["lot"].to_numpy()
    return rows.filter(lots < np.partition(lots, _MOST_VOTES)[_MOST_VOTES]).combine_chunks()
