"""Sets or numbers with their kind fitted to them, and the tables that follow."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import NONE
from spark_lax.core.counts import Counts, WorkerCounts
from spark_lax.core.open_shard import OpenShard
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.tables import Computed, of_rows, presented
from spark_lax.fitting import checks
from spark_lax.fitting.fitted import row_counts
from spark_lax.fitting.shards import VoteShards
from spark_lax.methods.agreeing import TooManyAnswersError, alpha_of
from spark_lax.methods.kinds.base import Kind, Reading
from spark_lax.votes.columns import NOTES, WARNINGS, Column, VoteColumns
from spark_lax.votes.names import own_name


@dataclass(frozen=True)
class FittedKind:
    shards: VoteShards
    columns: VoteColumns
    kind: Kind
    reading: Reading
    counts: Counts
    alpha: float | None = None

    @staticmethod
    def of(shards: VoteShards, columns: VoteColumns, kind: Kind) -> "FittedKind":
        shards, reading = read_answers(shards, kind, columns.label)
        kind = replace(kind, **reading.settled)
        return FittedKind(shards, columns, kind, reading, *shards.solve(partial(_fit, kind), None))

    def labels(self) -> Table:
        """Under fixed names, with ids as text."""
        kind, label = self.kind, self.columns.label
        made = [Column("task"), *kind.label_columns(label).values(), Column("votes", pa.int64())]
        made += [*[Column("group")] * bool(self.columns.group), *[Column("gold", pa.bool_())] * self.shards.has_gold]

        def load(_: Sequence[str]) -> Parts[pa.Table]:
            return self.shards.map_shards(partial(_label_rows, kind, label), self.counts)

        return Computed(self.shards.engine, made, load, self.shards.summary.tasks)

    def shown_labels(self) -> Table:
        labels, columns = self.labels(), self.columns
        theirs = {"task": columns.task, "label": labels.column("label").named(columns.label.name)}
        return _shown(labels, theirs | ({"group": columns.group} if columns.group else {}))

    def workers(self) -> Table:
        known = WorkerCounts(self.counts.rows, self.counts.totals, self.shards.vocabulary)
        rows = pa.table(
            {"worker": self.counts.workers, "votes": np.rint(known.votes).astype(np.int64), **self.kind.workers(known)}
        )
        return of_rows(self.shards.engine, [Column(field.name, field.type) for field in rows.schema], rows)

    def shown_workers(self) -> Table:
        return _shown(self.workers(), {"worker": self.columns.worker})

    def summary(self) -> dict[str, Any]:
        found, notes, (facts, warnings) = self.shards.summary, self.columns.label.notes, self.kind.facts(self.counts)
        warnings = [*checks.warnings_about(found, self.shards.vocabulary), *self.reading.warnings, *warnings]
        return {
            "method": self.kind.name,
            "kind": self.kind.name,
            "engine": self.shards.engine.name,
            **row_counts(found),
            "workers": self.counts.size,
            "classes": self.kind.settings.get("order") or list(self.shards.vocabulary.classes),
            "votes_by_class": dict(sorted(self.reading.class_votes.items())),
            "krippendorff_alpha": self.alpha,
            "shards": self.shards.count,
            **facts,
            "notes": [*notes.get(NOTES, []), *self.reading.notes],
            "warnings": [*notes.get(WARNINGS, []), *warnings, *self.shards.cache.warnings],
        }


def read_answers(shards: VoteShards, kind: Kind, label: Column) -> tuple[VoteShards, Reading]:
    """From shards whose answers are text. A bad answer is refused here."""

    def look(function: Any, add: Any) -> Any:
        return shards.map_shards(lambda shard, _: function(shard), None).total(add)

    reading = kind.reading(look, label, shards.vocabulary) if shards.summary.tasks else Reading(lambda shard: shard)
    read: Any = reading.read
    parts = shards.cache.hold(shards.parts.map(lambda each: (each[0], read(each[1]))))
    return replace(shards, parts=parts, vocabulary=reading.vocabulary), reading


def _fit(kind: Kind, passes: Any) -> tuple[Counts, float | None]:
    counts = kind.fit(passes)
    with suppress(TooManyAnswersError):
        return counts, alpha_of(passes, kind.level)
    return counts, None


def _label_rows(kind: Kind, label: Column, shard: Any, known: WorkerCounts) -> pa.Table:
    assert isinstance(shard, OpenShard)
    facts = {"votes": shard.voters.astype(np.int64), "gold": shard.gold != NONE}
    groups = {} if shard.groups is None else {"group": shard.groups}
    return pa.table({"task": shard.tasks, **kind.labels(label, shard, known), **facts, **groups})


def _shown(table: Table, theirs: dict[str, Column]) -> Table:
    taken = [column.name for column in theirs.values()]
    return presented(table, {name: theirs.get(name) or own_name(name, taken) for name in table.names})
