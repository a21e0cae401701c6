"""Where a store is, and what its user asked for. Every operation starts from this."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from spark_lax.engines.base import Engine, RunCache
from spark_lax.engines.files import Location, PathLike
from spark_lax.errors import InputError
from spark_lax.formats.store import REPORT
from spark_lax.store.log.damage import require_intact
from spark_lax.store.scratch import RUNS, scratch_folder
from spark_lax.store.settings import StoreSettings
from spark_lax.store.snapshot import Snapshot


@dataclass(frozen=True)
class Workspace:
    """Where one run keeps its intermediate results."""

    cache: RunCache
    scratch: PathLike | None


@dataclass(frozen=True)
class StoreHandle:
    engine: Engine
    root: Location
    scratch: PathLike | None
    # The settings that the user gave, which may be none.
    given_settings: dict[str, Any]

    def latest(self) -> Snapshot:
        return Snapshot.latest(self.engine, self.root)

    def latest_for_writing(self) -> Snapshot:
        """This first finishes a commit that a dead writer had proposed."""
        return Snapshot.latest(self.engine, self.root, is_writer=True)

    def latest_with_batches(self) -> Snapshot:
        latest = self.latest()
        if not latest.number:
            raise InputError(f"The store at '{self.root}' has no batch yet. Check the path, or call update.")
        return latest

    def latest_whole(self) -> Snapshot:
        latest = self.latest_with_batches()
        require_intact(latest)
        return latest

    def settings(self, snapshot: Snapshot) -> StoreSettings:
        """The stored settings, or the given ones for a new store. A conflict between them is refused."""
        stored = snapshot.manifest.settings
        lacks_positive = (snapshot.state.fairness or {}).get("lacks_positive")
        if stored and lacks_positive and "positive" in self.given_settings:
            # A class that nobody has voted for is probably a typo, so it can be corrected.
            stored = {name: value for name, value in stored.items() if name != "positive"}
        return StoreSettings.of(self.given_settings, stored)

    def require_store_or_empty(self) -> None:
        latest = self.latest()
        if not latest.number:
            ours = ("commits", "attempts", RUNS, REPORT)
            other_files = [name for name in self.root.names() if name not in ours and name[0] not in "._"]
            if other_files or (self.root.exists() and not self.root.is_folder()):
                raise InputError(
                    f"'{self.root}' holds other files and is not a label store. Name a new or empty folder."
                )
        self.settings(latest)

    def require_writable(self) -> None:
        """Also by Spark's executors, which must see the same folder."""
        self.engine.require_shared(self.root, "store")

    @contextmanager
    def workspace(self, before: Snapshot) -> Iterator[Workspace]:
        with scratch_folder(before, self.scratch) as folder, self.engine.cache(folder, on_disk=True) as cache:
            yield Workspace(cache, folder)
