"""A store as one commit left it: its manifest, and the tables that this names (docs/formats.md)."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pyspark.sql import types as T

from spark_lax.engines.base import Engine, Table
from spark_lax.engines.files import Location
from spark_lax.engines.spark.frames import column_of, spark_type
from spark_lax.errors import InputError
from spark_lax.formats.rule import Cuts
from spark_lax.formats.shapes import damaged
from spark_lax.formats.store import EMPTY_STATE, MANIFEST, TABLES, numbers_in, ranges_of, read_manifest
from spark_lax.store.log.commit_log import id_digest
from spark_lax.store.log.recovery import commits_of
from spark_lax.store.settings import StoreSettings
from spark_lax.votes.columns import VoteColumns


@dataclass(frozen=True)
class Snapshot:
    engine: Engine
    root: Location
    commits: dict[int, str]
    # 0 for a store with no commit.
    number: int

    @staticmethod
    def latest(engine: Engine, root: Location, is_writer: bool = False) -> Snapshot:
        commits = commits_of(root, is_writer)
        return Snapshot(engine, root, commits, max(commits, default=0))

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
        return Snapshot(self.engine, self.root, self.commits, number)

    @cached_property
    def manifest(self) -> dict[str, Any]:
        if not self.number:
            return {"state": EMPTY_STATE, "base": None, "settings": None}
        return read_manifest(self.root, self.folder(self.number), self.number)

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
    def columns(self) -> VoteColumns | None:
        """None until a batch has had a vote."""
        if not self.state["columns"]:
            return None
        try:
            fields = {role: T.StructField.fromJson(field) for role, field in self.state["columns"].items()}
            return VoteColumns(**{role: column_of(field.name, field) for role, field in fields.items()})
        except (ValueError, TypeError, KeyError, AssertionError):
            raise damaged(self.folder(self.number) / MANIFEST, "its columns cannot be read") from None

    @property
    def rule(self) -> Cuts | None:
        return self.state["rule"] and Cuts.from_json(self.state["rule"], self.root)

    @property
    def own_segments(self) -> list[int]:
        """Those after the latest clean-up."""
        return [number for number in numbers_in(self.state["segments"]) if number > self._through]

    @property
    def segments(self) -> list[int]:
        """The commits whose files hold current or replaced rows."""
        return [self.base["commit"], *self.own_segments] if self.base else self.own_segments

    @property
    def _through(self) -> int:
        return int(self.base["through"]) if self.base else 0

    def read(self, table: str, commits: Iterable[int], **ranges: tuple[Any, Any]) -> Table:
        """A segment that took in earlier ones can hold rows which a clean-up has since put in its own."""
        wanted, base = list(commits), self.base and self.base["commit"]
        later = ranges
        if base and table in ("labels", "votes"):
            low, high = ranges.get("commit", (0, None))
            later = ranges | {"commit": (max(low, self._through + 1), high)}
        folders = [
            [self.folder(number) / table for number in wanted if (number == base) == each] for each in (True, False)
        ]
        return self.engine.read_own(TABLES[table], list(zip(folders, (ranges, later), strict=True)))

    def segment_holding(self, commit: int) -> int:
        if self.base and commit <= self._through:
            return int(self.base["commit"])
        return next(number for number in self.own_segments if number >= commit)

    def tallies(self) -> Table:
        return self.read("tallies", [self.state["tallies"]] if self.state["tallies"] else [])


def stored_columns(columns: VoteColumns) -> dict[str, Any]:
    return {role: T.StructField(each.name, spark_type(each)).jsonValue() for role, each in columns.roles.items()}
