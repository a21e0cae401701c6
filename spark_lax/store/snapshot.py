"""A store as one commit left it: its manifest, and the tables that this names (docs/formats.md)."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from spark_lax.engines.base import Engine, Table
from spark_lax.engines.files import Location
from spark_lax.errors import InputError
from spark_lax.formats.rule import FairRule
from spark_lax.formats.shapes import damaged
from spark_lax.formats.store import MANIFEST, TABLES, Compaction, Manifest, read_manifest
from spark_lax.formats.store_columns import columns_from_json
from spark_lax.formats.store_state import StoreState, numbers_in
from spark_lax.store.exclusions import Exclusions
from spark_lax.store.log.commit_log import id_digest
from spark_lax.store.log.recovery import read_commits
from spark_lax.store.settings import StoreSettings
from spark_lax.votes.columns import VoteColumns


@dataclass(frozen=True)
class Snapshot:
    engine: Engine
    root: Location
    # The attempt that won each commit number, also those after this snapshot.
    commits: dict[int, str]
    # 0 for a store with no commit.
    number: int
    # The manifest of an attempt that is not written yet.
    draft: Manifest | None = None

    @staticmethod
    def latest(engine: Engine, root: Location, is_writer: bool = False) -> Snapshot:
        commits = read_commits(root, is_writer)
        return Snapshot(engine, root, commits, max(commits, default=0))

    def at(self, number: int) -> Snapshot:
        return self if number == self.number else Snapshot(self.engine, self.root, self.commits, number)

    def folder(self, number: int) -> Location:
        return self.root / "attempts" / self.commits[number]

    def current_batch(self, batch_id: str) -> Snapshot | None:
        """The batch of that id, unless it was rolled back."""
        for number in self._batches_named(batch_id):
            if self.state.includes_batch(number):
                return self.at(number)
        return None

    def after_batch(self, batch_id: str) -> Snapshot:
        """Also for a batch that was rolled back, while its files are there."""
        numbers = self._batches_named(batch_id)
        if not numbers:
            raise InputError(f"The store has no batch '{batch_id}'. Its history lists those that it has.")
        snapshot = self.current_batch(batch_id) or self.at(max(numbers))
        if not self.can_read(snapshot):
            raise InputError(f"The batch '{batch_id}' was compacted by a clean-up or an erase. Choose a later one.")
        return snapshot

    def _batches_named(self, batch_id: str) -> list[int]:
        digest = id_digest(batch_id)
        return [number for number, attempt in self.commits.items() if digest in attempt]

    @cached_property
    def manifest(self) -> Manifest:
        if self.draft:
            return self.draft
        if not self.number:
            return Manifest()
        return read_manifest(self.root, self.folder(self.number), self.number)

    @cached_property
    def _newest_manifest(self) -> Manifest:
        return self.at(max(self.commits, default=0)).manifest

    @property
    def state(self) -> StoreState:
        return self.manifest.state

    @property
    def base(self) -> Compaction | None:
        """The store's latest compaction, which earlier snapshots read too."""
        return self._newest_manifest.base

    @property
    def compacted_through(self) -> int:
        return self.base.through if self.base else 0

    @property
    def oldest_readable(self) -> int:
        """The oldest batch whose files are kept, or 0 while nothing was cleaned up."""
        return max(self.compacted_through, self._newest_manifest.oldest_readable or 0)

    def can_read(self, other: Snapshot) -> bool:
        """A state that does not build on the oldest readable batch has lost files to a clean-up."""
        return not self.oldest_readable or other.state.includes_batch(self.oldest_readable)

    @cached_property
    def settings(self) -> StoreSettings:
        return StoreSettings.of({}, self.manifest.settings)

    @property
    def exclusions(self) -> Exclusions:
        return Exclusions.of(self.manifest)

    @property
    def columns(self) -> VoteColumns | None:
        """None until a batch has had a vote."""
        if not self.state.columns:
            return None
        try:
            return columns_from_json(self.state.columns, has_unsigned_types=self.engine.name == "memory")
        except (ValueError, TypeError, KeyError, AttributeError):
            raise damaged(self.folder(self.number) / MANIFEST, "its columns cannot be read") from None

    @property
    def rule(self) -> FairRule | None:
        return FairRule.from_json(self.state.rule, self.root) if self.state.rule else None

    @property
    def recent_segments(self) -> list[int]:
        """Those after the latest compaction."""
        return [number for number in numbers_in(self.state.segments) if number > self.compacted_through]

    @property
    def segments(self) -> list[int]:
        """The commits whose files hold current or replaced rows."""
        return [self.base.commit, *self.recent_segments] if self.base else self.recent_segments

    @property
    def segment_tables(self) -> list[str]:
        return ["labels", "votes"] if self.settings.keep_votes else ["labels"]

    def segment_holding(self, commit: int) -> int:
        """The segment that now has the rows which that commit wrote."""
        if self.base and commit <= self.base.through:
            return self.base.commit
        return next(number for number in self.recent_segments if number >= commit)

    def read(self, table: str, commits: Iterable[int], **ranges: tuple[Any, Any]) -> Table:
        """The rows in those commits' files. Each range gives a column's lowest and highest value."""
        base_commit = self.base.commit if self.base else None
        numbers = list(commits)
        base_folders = [self.folder(number) / table for number in numbers if number == base_commit]
        recent_folders = [self.folder(number) / table for number in numbers if number != base_commit]
        recent_ranges = ranges
        if self.base and table in ("labels", "votes"):
            # A segment that took in earlier ones can hold rows which a clean-up has since put in the base.
            lowest, highest = ranges.get("commit", (0, None))
            recent_ranges = ranges | {"commit": (max(lowest, self.base.through + 1), highest)}
        return self.engine.read_own(TABLES[table], [(base_folders, ranges), (recent_folders, recent_ranges)])

    def tallies(self) -> Table:
        return self.read("tallies", [self.state.tallies] if self.state.tallies else [])
