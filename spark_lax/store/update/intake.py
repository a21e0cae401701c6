"""A batch on its way in: its rows in the store's spelling, each with its action, and its fingerprints."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.arrays import Array, combine_chunks, mask, only_where, to_numpy
from spark_lax.core.hashing import SPARK_SEED, hash_longs, text_keys
from spark_lax.engines.base import Parts, RunCache, Table, united
from spark_lax.errors import InputError
from spark_lax.formats.store import with_all_columns
from spark_lax.kinds.base import Kind
from spark_lax.sharding.known_column import CORRECTION
from spark_lax.sharding.opening import known_rows
from spark_lax.store.question_keys import keyed, with_column
from spark_lax.store.schema import require_storable
from spark_lax.store.update import window
from spark_lax.store.update.change_feed import Feed
from spark_lax.store.update.deletions import is_marked_deleted
from spark_lax.store.update.rows import Action, batch_rows, keep_rows
from spark_lax.votes.blanks import BLANK_REASONS, is_blank, null_if_blank, unusable_reasons
from spark_lax.votes.columns import VoteColumns
from spark_lax.votes.counting import ABSTAINED
from spark_lax.votes.rows import VoteRows


class Fingerprints(NamedTuple):
    """See `Manifest`."""

    votes: str
    facts: str | None = None
    removals: str | None = None


@dataclass
class IntakeTotals:
    # Rows of the user's table: usable votes, those that say that a row is deleted, and the rest by reason.
    votes: int = 0
    deleted: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    rejected_by_platform: int = 0
    pre_images: int = 0
    # The rows that go on to the merge, with those of gold.
    size: int = 0
    # Sums of hashes, which do not depend on the order of the rows.
    vote_hashes: int = 0
    fact_hashes: int = 0
    removal_hashes: int = 0
    newest_times: window.NewestTimes = field(default_factory=dict)
    # The lowest and the highest task, as text, so that files which hold neither need not be read.
    task_range: list[str] = field(default_factory=list)

    @staticmethod
    def add(parts: list[IntakeTotals]) -> IntakeTotals:
        sums: dict[str, Any] = {
            name: sum(getattr(part, name) for part in parts)
            for name, value in vars(IntakeTotals()).items()
            if isinstance(value, int)
        }
        total = IntakeTotals(**sums)
        total.rejected = sum((part.rejected for part in parts), Counter())
        total.newest_times = window.add_newest([part.newest_times for part in parts])
        total.task_range = range_of(pa.array([task for part in parts for task in part.task_range], pa.string()))
        if len(total.rejected) > limits.MAX_CLASSES:
            raise InputError(f"The rows have more than {limits.MAX_CLASSES:,} reasons to be left out. Give fewer.")
        return total


@dataclass(frozen=True)
class CheckedBatch:
    # See `rows.batch_rows`.
    rows: Parts[pa.Table]
    # The store's names and types after this batch.
    columns: VoteColumns
    totals: IntakeTotals = field(default_factory=IntakeTotals)
    gold: Parts[pa.Table] | None = None
    feed: Feed | None = None

    @property
    def fingerprints(self) -> Fingerprints:
        totals = self.totals
        return Fingerprints(f"{totals.votes}:{totals.vote_hashes}", str(totals.fact_hashes), str(totals.removal_hashes))


@dataclass(frozen=True)
class BatchReader:
    """Turns each part of a user's table into a batch's rows."""

    # Its `like` holds the store's columns.
    vote_rows: VoteRows
    deleted_col: str | None
    feed: Feed | None
    keeps_votes: bool
    kind: Kind[Any]

    def read(self, votes: Table, gold: Table | None, corrections: Table | None, cache: RunCache) -> CheckedBatch:
        inputs = [*self.vote_rows.columns.inputs, *(self.feed.inputs if self.feed else [])]
        if self.deleted_col:
            inputs.append(self.deleted_col)
        parts = votes.parts(list(dict.fromkeys(inputs))).map(self._read_part)
        rows, vote_totals = cache.persist_and_reduce(parts, IntakeTotals.add)
        gold_rows = gold_totals = None
        given = {"gold": gold, CORRECTION: corrections}
        if known := [self._read_known_labels(table, what) for what, table in given.items() if table is not None]:
            gold_rows, gold_totals = cache.persist_and_reduce(united(known), IntakeTotals.add)
        totals = IntakeTotals.add([part for part in (vote_totals, gold_totals) if part])
        return CheckedBatch(rows=rows, columns=self._stored_columns, totals=totals, gold=gold_rows, feed=self.feed)

    def _read_known_labels(self, table: Table, what: str) -> Parts[tuple[pa.Table, IntakeTotals]]:
        rows = known_rows(table, what, self._stored_columns, self.kind.answers)
        return self.kind.respell_known(rows, self._stored_columns.label).map(partial(_read_gold, what))

    @property
    def _stored_columns(self) -> VoteColumns:
        return self.vote_rows.like or self.vote_rows.columns

    def _read_part(self, part: pa.Table) -> tuple[pa.Table, IntakeTotals]:
        texts = self.vote_rows(part)
        reasons = unusable_reasons(texts)
        is_deleted = is_marked_deleted(part, self.deleted_col)
        is_usable = mask(reasons.is_null()) & ~is_deleted
        self._require_storable(part, texts, is_usable)
        if self.feed:
            return self._read_changes(self.feed, part, texts, reasons, is_deleted)

        rows = self._stored_form(texts)
        has_ids = _has_ids(texts)
        has_reason = (
            mask(texts["left_out"].is_valid()) if "left_out" in texts.column_names else np.zeros(len(rows), bool)
        )
        is_abstention = mask(pc.equal(reasons, ABSTAINED))
        is_rejected_by_platform = has_reason & ~is_abstention & has_ids & ~is_deleted
        is_cleared = (is_abstention | mask(pc.equal(reasons, BLANK_REASONS["label"]))) & ~is_rejected_by_platform
        is_removal = (is_cleared | is_deleted) & has_ids & self.keeps_votes
        # A row without an answer takes back whichever answer is stored.
        lacks_answer = is_abstention
        if not self.kind.answers.is_class:
            # A cancelled annotation has no marks, which on any other row would be a vote for nothing.
            lacks_answer = is_abstention | (is_rejected_by_platform & mask(pc.equal(rows["label"], "[]")))
        if lacks_answer.any():
            rows = with_column(rows, "label", only_where(~lacks_answer, rows["label"]))
        rows = batch_rows(rows, np.select([is_usable, is_deleted], [Action.ADD, Action.DELETE], Action.WITHDRAW))

        totals = self._totals_of(keep_rows(rows, is_usable), pc.filter(reasons, ~is_deleted))
        totals.deleted = int(is_deleted.sum())
        totals.rejected_by_platform = int(is_rejected_by_platform.sum())
        totals.fact_hashes += sum_of_hashes(rows.filter(is_rejected_by_platform), "task", "worker", "label", "time")
        totals.removal_hashes = _sum_of_action_hashes(rows.filter(is_removal))
        return with_extent(keep_rows(rows, is_usable | is_rejected_by_platform | is_removal), totals)

    def _read_changes(
        self, feed: Feed, part: pa.Table, texts: pa.Table, reasons: pa.Array, is_deleted: np.ndarray
    ) -> tuple[pa.Table, IntakeTotals]:
        """A row that is no vote changes nothing when it comes or goes. Its pre-image removes the vote that it was."""
        changes = feed.changes_in(part)
        rows = self._stored_form(texts).append_column("version", changes.order)
        is_usable = mask(reasons.is_null()) & ~is_deleted
        is_gone = changes.is_removal | is_deleted
        added = batch_rows(keep_rows(rows, is_usable & ~is_gone), Action.ADD)
        removed = batch_rows(rows.filter(is_usable & is_gone), Action.REMOVE_ROW)
        updated = batch_rows(rows.filter(changes.is_post_image & _has_ids(texts)), Action.WITHDRAW)

        totals = self._totals_of(added, pc.filter(reasons, ~is_gone))
        totals.deleted = int(is_gone.sum())
        totals.pre_images = int(changes.is_pre_image.sum())
        totals.removal_hashes = _sum_of_action_hashes(removed) + _sum_of_action_hashes(updated)
        return with_extent(pa.concat_tables([added, removed, updated]), totals)

    def _require_storable(self, part: pa.Table, texts: pa.Table, is_usable: np.ndarray) -> None:
        for role, column in self.vote_rows.columns.roles.items():
            if role == "time" or (role == "label" and not self.kind.answers.is_class):
                continue
            stored = self._stored_columns.roles[role]
            for batch_part, stored_part in zip(column.parts or [column], stored.parts or [stored], strict=False):
                if batch_part.type != stored_part.type:
                    values = part[batch_part.name].filter(is_usable & ~mask(is_blank(texts[role])))
                    require_storable(values, stored_part, is_id=role != "label")

    def _stored_form(self, texts: pa.Table) -> pa.Table:
        columns = {name: texts[name] for name in ("task", "worker", "label", "time") if name in texts.column_names}
        for name in ("group", "gold"):
            if name in texts.column_names:
                columns[name] = null_if_blank(texts[name])
        if "question" in texts.column_names:
            for name in ("task", "worker"):
                columns[name] = keyed(texts["question"], texts[name])
        return pa.table(columns)

    def _totals_of(self, votes: pa.Table, reasons: pa.Array) -> IntakeTotals:
        has_facts = pc.or_(votes["group"].is_valid(), votes["gold"].is_valid())
        return IntakeTotals(
            votes=len(votes),
            rejected=Counter({row["values"]: row["counts"] for row in reasons.drop_null().value_counts().to_pylist()}),
            vote_hashes=sum_of_hashes(votes, "task", "worker", "label", "time"),
            fact_hashes=sum_of_hashes(votes.filter(has_facts), "task", "group", "gold"),
            newest_times=window.newest_of(to_numpy(votes["time"].drop_null()), self._stored_columns.time),
        )


def _has_ids(texts: pa.Table) -> np.ndarray:
    roles = [role for role in ("task", "worker", "question") if role in texts.column_names]
    return ~np.any([mask(is_blank(texts[role])) for role in roles], axis=0)


def _read_gold(name: str, rows: pa.Table) -> tuple[pa.Table, IntakeTotals]:
    """`name` is the stored column that the known labels go to."""
    task = keyed(rows["question"], rows["task"]) if "question" in rows.column_names else rows["task"]
    gold = with_all_columns("gold", pa.table({"task": task, name: rows["gold"]}).drop_null())
    hashed = ("gold", "task") if name == "gold" else gold.column_names
    return with_extent(gold, IntakeTotals(fact_hashes=sum_of_hashes(gold, *hashed)))


def with_extent(rows: pa.Table, totals: IntakeTotals) -> tuple[pa.Table, IntakeTotals]:
    """The rows that go on to the merge, and the totals with their number and range."""
    totals.size = len(rows)
    totals.task_range = range_of(rows["task"])
    return rows, totals


def range_of(texts: Array) -> list[str]:
    return list(pc.min_max(texts).as_py().values()) if len(texts) else []


def _sum_of_action_hashes(rows: pa.Table) -> int:
    return sum_of_hashes(rows, "task", "worker", "label", "time", "action")


def sum_of_hashes(rows: pa.Table, *names: str) -> int:
    """Of Spark's `xxhash64` of each column's `xxhash64`, which stored fingerprints were made with."""
    state = np.repeat(SPARK_SEED, len(rows))
    for name in names:
        state = hash_longs(_column_hashes(rows[name]), state)
    hashes = state.view(np.int64)
    # The halves are summed apart, so that no sum overflows.
    return (int((hashes >> 32).sum()) << 32) + int((hashes & 0xFFFFFFFF).sum())


def _column_hashes(values: Array) -> np.ndarray:
    if pa.types.is_string(values.type):
        hashes = text_keys(combine_chunks(values))
    else:
        hashes = hash_longs(to_numpy(values.cast(pa.int64()).fill_null(0)), SPARK_SEED)
    return np.where(mask(values.is_valid()), hashes.view(np.uint64), SPARK_SEED)
