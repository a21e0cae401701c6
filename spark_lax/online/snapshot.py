"""A store as one commit left it: its manifest, and the tables that this names (docs/formats.md)."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_lax.core.tallies import TALLIES_SCHEMA
from spark_lax.engine.columns import from_text
from spark_lax.engine.files import Location
from spark_lax.engine.layout import Layout
from spark_lax.errors import InputError, require_format
from spark_lax.fairness.rule import Cuts
from spark_lax.fairness.scores import Scored
from spark_lax.fitting.workers import flags_of, with_flags, with_quality
from spark_lax.online.commit_log import id_digest
from spark_lax.online.settings import StoreSettings

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
SCHEMAS = {
    "votes": "task string, worker string, label string, time long, group string, gold string, commit long",
    "labels": (
        "task string, label string, confidence double, probabilities map<string,double>, votes long, "
        "agreement double, tied boolean, overruled boolean, group string, counted string, age long, commit long"
    ),
    "tallies": f"{TALLIES_SCHEMA}, weight double",
}

# Commit numbers, as inclusive [first, last] pairs.
Ranges = list[list[int]]


def numbers_in(ranges: Ranges) -> list[int]:
    return [number for first, last in ranges for number in range(first, last + 1)]


def ranges_of(numbers: Iterable[int]) -> Ranges:
    ranges: Ranges = []
    for number in sorted(numbers):
        if ranges and ranges[-1][1] == number - 1:
            ranges[-1][1] = number
        else:
            ranges.append([number, number])
    return ranges


@dataclass(frozen=True)
class Snapshot:
    spark: SparkSession
    root: Location
    commits: dict[int, str]
    # 0 for a store with no commit.
    number: int

    @staticmethod
    def latest(spark: SparkSession, root: Location, commits: dict[int, str]) -> Snapshot:
        return Snapshot(spark, root, commits, max(commits, default=0))

    def current_batch(self, batch_id: str) -> Snapshot | None:
        """The batch of that id, unless it was rolled back."""
        current = set(numbers_in(self.state["batches"]))
        return next((self.at(number) for number in self._batches_named(batch_id) if number in current), None)

    def after_batch(self, batch_id: str) -> Snapshot:
        numbers = self._batches_named(batch_id)
        if not numbers:
            raise InputError(f"The store has no batch '{batch_id}'. Its history lists those that it has.")
        then = self.current_batch(batch_id) or self.at(max(numbers))
        if not then.fits(self.base):
            raise InputError(f"The batch '{batch_id}' was compacted by a clean-up. Choose a later one.")
        return then

    def _batches_named(self, batch_id: str) -> list[int]:
        digest = id_digest(batch_id)
        return [number for number, attempt in self.commits.items() if digest in attempt]

    def folder(self, number: int) -> Location:
        return self.root / "attempts" / self.commits[number]

    def at(self, number: int) -> Snapshot:
        return Snapshot(self.spark, self.root, self.commits, number)

    @cached_property
    def manifest(self) -> dict[str, Any]:
        if not self.number:
            return {"state": _NOTHING, "base": None, "settings": None}
        file = self.folder(self.number) / MANIFEST
        if not file.exists():
            raise InputError(f"The store at '{self.root}' lacks {file}. Restore it, or copy the whole store again.")
        manifest = file.read_json()
        require_format(manifest, "store", FORMAT_VERSION, self.root)
        return dict(manifest)

    @property
    def state(self) -> dict[str, Any]:
        """What a rollback restores."""
        return dict(self.manifest["state"])

    @cached_property
    def base(self) -> dict[str, Any] | None:
        """The latest compaction, which stands in for all segments up to `through`."""
        latest = max(self.commits, default=0)
        return (self if self.number == latest else self.at(latest)).manifest["base"]

    def fits(self, base: dict[str, Any] | None) -> bool:
        """Whether this state builds on exactly the batches that a compaction has merged."""
        if not base:
            return True
        older = [number for number in numbers_in(self.state["batches"]) if number <= base["through"]]
        return bool(ranges_of(older) == base["batches"])

    @property
    def settings(self) -> StoreSettings:
        return StoreSettings.of({}, self.manifest["settings"])

    @property
    def layout(self) -> Layout | None:
        """None until a batch has had a vote."""
        columns = self.state["columns"]
        return columns and Layout(**{role: T.StructField.fromJson(field) for role, field in columns.items()})

    @property
    def segments(self) -> list[int]:
        """The commits whose files hold current or replaced rows."""
        own = numbers_in(self.state["segments"])
        if not self.base:
            return own
        return [self.base["commit"], *(number for number in own if number > self.base["through"])]

    def read(self, table: str, commits: Iterable[int]) -> DataFrame:
        folders = [(self.folder(number) / table).pattern for number in commits]
        if not folders:
            return self.spark.createDataFrame([], SCHEMAS[table]).limit(0)
        return self.spark.read.schema(SCHEMAS[table]).parquet(*folders)

    def segment_holding(self, commit: int) -> int:
        return self.base["commit"] if self.base and commit <= self.base["through"] else commit

    def tallies(self) -> DataFrame:
        return self.read("tallies", [self.state["tallies"]] if self.state["tallies"] else [])

    def label_rows(self) -> DataFrame:
        return latest_per_task(self.read("labels", self.segments))

    def labels(self) -> DataFrame:
        """As users see them: under their names and types, and within ε."""
        layout = self.shown_layout
        return with_rule(layout.labels_table(typed_labels(self.label_rows(), layout)), self.state["rule"], self.root)

    def workers(self) -> DataFrame:
        """Under the engine's names. `votes` and `agreed` are plain counts; the quality follows the half-life."""
        tallies, agrees = self.tallies(), F.col("answer") == F.col("label")
        counts = tallies.groupBy("worker").agg(
            F.sum("weight").alias("votes"),
            F.sum(F.when(agrees, F.col("weight")).otherwise(0.0)).alias("agreed"),
            F.sum("votes").alias("all_votes"),
            F.sum(F.when(agrees, F.col("votes")).otherwise(0)).cast("double").alias("all_agreed"),
        )
        qualities = with_quality(counts, *self.settings.aggregator.beta_prior)
        plain = qualities.withColumns({"votes": F.col("all_votes"), "agreed": F.col("all_agreed")})
        return with_flags(plain, flags_of(tallies, self.state["votes_by_class"]))

    @property
    def shown_layout(self) -> Layout:
        return self.layout or _untyped(self.settings)


_NOTHING: dict[str, Any] = {
    "batches": [],
    "segments": [],
    "tallies": None,
    "columns": None,
    "classes": [],
    "votes_by_class": {},
    "tasks": 0,
    "workers": 0,
    "age": 0,
    "newest_time": None,
    "rule": None,
    "fairness": None,
    "stream": None,
}


def latest_per_task(labels: DataFrame) -> DataFrame:
    newest_first = Window.partitionBy("task").orderBy(F.desc("commit"))
    return labels.withColumn("place", F.row_number().over(newest_first)).where("place = 1").drop("place")


def typed_labels(rows: DataFrame, layout: Layout) -> DataFrame:
    kind = layout.label.dataType
    probabilities = F.transform_keys("probabilities", lambda name, _: from_text(name, kind))
    return rows.withColumns({"label": from_text(F.col("label"), kind), "probabilities": probabilities})


def with_rule(labels: DataFrame, rule: dict[str, Any] | None, place: object) -> DataFrame:
    if rule is None:
        return labels
    cuts = Cuts.from_json(rule, place)
    return cuts.applied(labels, Scored.of(labels, str(cuts.columns["group_col"]), cuts.positive))


def _untyped(settings: StoreSettings) -> Layout:
    names = {"task": settings.task_col, "worker": settings.worker_col, "label": settings.label_col}
    names |= {"group": settings.group_col} if settings.group_col else {}
    return Layout(**{role: T.StructField(name, T.StringType()) for role, name in names.items()})
