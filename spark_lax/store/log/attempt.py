"""One try at a commit: a batch of any kind, a rollback or a clean-up."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime

from spark_lax.engines.base import Table
from spark_lax.engines.files import Location
from spark_lax.errors import ConcurrentWriteError
from spark_lax.formats.store import MANIFEST, RECEIPT, CommitKind, Manifest
from spark_lax.formats.store_state import StoreState
from spark_lax.store.log.commit_log import CommitLog, new_attempt
from spark_lax.store.log.damage import part_sizes, require_written
from spark_lax.store.snapshot import Snapshot


class Attempt:
    """A folder that nobody reads until the commit log names it."""

    def __init__(self, before: Snapshot, kind: CommitKind, batch_id: str | None = None) -> None:
        self._log = CommitLog(before.root / "commits")
        self._before = before
        self._files: dict[str, dict[str, int]] = {}
        self.number = before.number + 1
        self.name = new_attempt(self.number, batch_id)
        self.folder: Location = before.root / "attempts" / self.name
        self.manifest = Manifest(
            store_id=before.manifest.store_id or self.name[-16:],
            kind=kind,
            batch_id=batch_id,
            settings=before.manifest.settings,
            state=before.state,
            base=before.base,
            oldest_readable=before.manifest.oldest_readable,
            files=self._files,
        )

    def write(self, name: str, table: Table) -> None:
        """The engine compares the files with the rows that they should hold."""
        table.engine.write_own(table, self.folder / name)
        self._files[name] = part_sizes(self.folder / name)

    def preview(self, state: StoreState) -> Snapshot:
        """The store as it would be if this attempt committed that state."""
        commits = self._before.commits | {self.number: self.name}
        return replace(self._before, commits=commits, number=self.number, draft=replace(self.manifest, state=state))

    @contextmanager
    def committing(self) -> Iterator[None]:
        """Commits the manifest at the end of the block. If anything fails, the attempt's files are removed."""
        try:
            yield
            self.manifest.committed_at = datetime.now(UTC).isoformat(timespec="seconds")
            (self.folder / MANIFEST).write_json(self.manifest.to_json())
            require_written(self.folder, self._files)
            winner = self._log.decide(self.name)
        except Exception as error:
            listing = self._log.read()
            # Once it is proposed, the next writer may finish the commit.
            if not listing.mentions(self.name):
                with suppress(OSError):
                    self.folder.delete()
            # A clean-up by the winner may have removed files that this attempt was using.
            if listing.commits.get(self.number, self.name) != self.name:
                raise self._lost() from error
            raise
        if winner != self.name:
            self.folder.delete()
            raise self._lost()
        # The receipt only serves if markers are lost, so a full disk must not fail a batch that has counted.
        with suppress(OSError):
            (self.folder / RECEIPT).write_text(self.manifest.committed_at + "\n")

    def remove_old_ballots(self) -> None:
        """After the commit, so that the log stays one name a commit."""
        self._log.remove_ballots(below=self.number - 1)

    def _lost(self) -> ConcurrentWriteError:
        return ConcurrentWriteError(
            f"Another writer committed to '{self._before.root}' first, so this one changed nothing. Run it again."
        )
