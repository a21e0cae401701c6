"""A batch on its way in: its rows in the store's spelling, and its fingerprint."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.arrays import Array, mask, numbers, whole
from spark_lax.core.hashing import SPARK_SEED, hash_longs, text_keys
from spark_lax.engines.base import Parts, RunCache, Table
from spark_lax.errors import InputError
from spark_lax.fitting.sharding import known_rows
from spark_lax.store.question_keys import keyed
from spark_lax.store.schema import require_storable
from spark_lax.store.update import window
from spark_lax.votes.blanks import is_blank, null_if_blank, unusable_reasons
from spark_lax.votes.columns import VoteColumns
from spark_lax.votes.counting import ABSTAINED
from spark_lax.votes.rows import VoteRows


@dataclass
class Seen:
    # Rows that are `votes`, `withdrawn` or `gold`; and sums of hashes, which do not depend on the order of the rows.
    sums: Counter[str] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    newest_times: window.Newest = field(default_factory=dict)
    # The lowest and the highest task, as text.
    span: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Intake:
    # The votes, and the rows that their platform has `withdrawn`.
    rows: Parts[pa.Table]
    gold: Parts[pa.Table] | None
    columns: VoteColumns
    seen: Seen

    @staticmethod
    def of(votes: Table, rule: VoteRows, gold: Table | None, cache: RunCache) -> Intake:
        columns = rule.like or rule.columns
        rows, seen = cache.hold_and_total(votes.parts(rule.columns.inputs).map(partial(_taken_in, rule)), _add)
        known, seen_in_gold = None, None
        if gold is not None:
            given = known_rows(gold, "gold", columns).map(_gold_in)
            known, seen_in_gold = cache.hold_and_total(given.map(lambda each: (each, _seen_in_gold(each))), _add)
        return Intake(rows, known, columns, _add([each for each in (seen, seen_in_gold) if each]))

    @property
    def votes(self) -> int:
        return self.seen.sums["votes"]

    @property
    def size(self) -> int:
        return sum(self.seen.sums[name] for name in ("votes", "withdrawn", "gold"))

    @property
    def fingerprint(self) -> str:
        return f"{self.votes}:{self.seen.sums['content']}"

    @property
    def facts(self) -> str:
        """The fingerprint of all but the votes: groups, gold and withdrawals."""
        return str(self.seen.sums["facts"])


def _taken_in(rule: VoteRows, part: pa.Table) -> tuple[pa.Table, Seen]:
    own, columns = rule(part), rule.like
    assert columns is not None
    reasons, nothing = unusable_reasons(own), pa.nulls(len(own), pa.string())
    usable = mask(reasons.is_null())
    for role in ("task", "worker", "label", "group", "question"):
        if (given := getattr(rule.columns, role)) and given.type != getattr(columns, role).type:
            counted = usable & ~mask(is_blank(own[role]))
            require_storable(part[given.name].filter(counted), getattr(columns, role), role != "label")
    withdrawn = np.zeros(len(own), bool)
    if "left_out" in own.column_names:
        withdrawn = mask(pc.not_equal(own["left_out"], ABSTAINED)) & ~mask(
            pc.or_(is_blank(own["task"]), is_blank(own["worker"]))
        )
    rows = {name: own[name] for name in ("task", "worker", "label")}
    if columns.question:
        rows |= {name: keyed(own["question"], own[name]) for name in ("task", "worker")}
        withdrawn &= ~mask(is_blank(own["question"]))
    rows["time"] = own["time"] if columns.time else nothing.cast(pa.int64())
    rows |= {name: null_if_blank(own[name]) if name in own.column_names else nothing for name in ("group", "gold")}
    kept = pa.table(rows | {"withdrawn": withdrawn}).filter(usable | withdrawn)

    content, is_vote = _hashes(kept, "task", "worker", "label", "time"), ~mask(kept["withdrawn"])
    described = kept.filter(is_vote & mask(pc.or_(kept["group"].is_valid(), kept["gold"].is_valid())))
    sums = {"votes": int(is_vote.sum()), "withdrawn": int(withdrawn.sum()), "content": _exact_sum(content[is_vote])}
    sums["facts"] = _exact_sum(content[~is_vote]) + _exact_sum(_hashes(described, "task", "group", "gold"))
    rejected = Counter({each["values"]: each["counts"] for each in reasons.drop_null().value_counts().to_pylist()})
    times = numbers(kept["time"].filter(is_vote).drop_null())
    return kept, Seen(Counter(sums), rejected, window.newest_of(times, columns.time), _span(kept["task"]))


def _gold_in(rows: pa.Table) -> pa.Table:
    task = keyed(rows["question"], rows["task"]) if "question" in rows.column_names else rows["task"]
    return pa.table({"task": task, "gold": rows["gold"]}).drop_null()


def _span(tasks: Array) -> list[str]:
    return list(pc.min_max(tasks).as_py().values()) if len(tasks) else []


def _seen_in_gold(gold: pa.Table) -> Seen:
    return Seen(Counter(gold=len(gold), facts=_exact_sum(_hashes(gold, "gold", "task"))), span=_span(gold["task"]))


def _add(parts: list[Seen]) -> Seen:
    total = Seen(newest_times=window.add_newest([part.newest_times for part in parts]))
    for part in parts:
        total.sums.update(part.sums)
        total.rejected.update(part.rejected)
        total.span = [min(ends), max(ends)] if (ends := total.span + part.span) else []
    if len(total.rejected) > limits.MAX_CLASSES:
        raise InputError(f"The rows have more than {limits.MAX_CLASSES:,} reasons to be left out. Give fewer.")
    return total


def _hashes(rows: pa.Table, *names: str) -> np.ndarray:
    """Spark's `xxhash64` of each column's `xxhash64`, which stored fingerprints were made with."""

    def hashed(values: Array) -> np.ndarray:
        is_text = pa.types.is_string(values.type)
        own = text_keys(whole(values)) if is_text else hash_longs(numbers(values.fill_null(0)), SPARK_SEED)
        return np.where(mask(values.is_valid()), own.view(np.uint64), SPARK_SEED)

    state = np.repeat(SPARK_SEED, len(rows))
    for name in names:
        state = hash_longs(hashed(rows[name]), state)
    return state.view(np.int64)


def _exact_sum(values: np.ndarray) -> int:
    return (int((values >> 32).sum()) << 32) + int((values & 0xFFFFFFFF).sum())
