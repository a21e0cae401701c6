"""One try at a commit: a batch of any kind, a rollback or a clean-up."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from spark_lax.engines.base import Table
from spark_lax.engines.files import Location
from spark_lax.errors import ConcurrentWriteError, GateError, InputError
from spark_lax.formats.store import MANIFEST, RECEIPT
from spark_lax.formats.versions import stamp
from spark_lax.store.log.commit_log import CommitLog, new_attempt
from spark_lax.store.log.damage import parts_in
from spark_lax.store.snapshot import Snapshot
from spark_lax.version import __version__


class Attempt:
    """A folder that nobody reads until the commit log names it."""

    def __init__(self, before: Snapshot, kind: str, batch_id: str | None = None) -> None:
        self._log = CommitLog(before.root / "commits")
        self._before = before
        self.number = before.number + 1
        self.name = new_attempt(self.number, batch_id)
        self.folder: Location = before.root / "attempts" / self.name
        self.manifest: dict[str, Any] = {
            **stamp("store"),
            "written_by": __version__,
            "store_id": before.manifest.get("store_id", self.name[-16:]),
            "kind": kind,
            "batch_id": batch_id,
            "settings": before.manifest["settings"],
            "state": before.state,
            "base": before.base,
            "files": {},
        }

    def write(self, name: str, table: Table) -> None:
        table.engine.write_own(table, self.folder / name)
        self.manifest["files"][name] = parts_in(self.folder / name)

    @property
    def outcome(self) -> Snapshot:
        """The store as it would be after this attempt."""
        after = Snapshot(
            self._before.engine, self._before.root, self._before.commits | {self.number: self.name}, self.number
        )
        after.__dict__["manifest"] = self.manifest
        return after

    @contextmanager
    def committing(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if isinstance(error, InputError | GateError):
                self.folder.delete()
            # A clean-up by the winner may have removed files that this attempt was using.
            if self.number in self._log.read().commits:
                raise self._lost() from error
            raise
        self.manifest["committed_at"] = datetime.now(UTC).isoformat(timespec="seconds")
        (self.folder / MANIFEST).write_json(self.manifest)
        if self._log.decide(self.name) != self.name:
            self.folder.delete()
            raise self._lost()
        (self.folder / RECEIPT).write_text(self.manifest["committed_at"] + "\n")

    def tidy(self) -> None:
        """After the commit, so that the log stays one name a commit."""
        self._log.remove_ballots(below=self.number - 1)

    def _lost(self) -> ConcurrentWriteError:
        return ConcurrentWriteError(
            f"Another writer committed to '{self._before.root}' first, so this one changed nothing. Run it again."
        )
