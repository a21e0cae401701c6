"""An output folder that a failed or killed run leaves whole."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from spark_lax.engines.base import Engine
from spark_lax.engines.files import Location
from spark_lax.errors import InputError

SUMMARY = "summary.json"
TABLES = ("labels", "workers", "rejected", "confusion", "review")
# The summary is the first to go and the last to come, so a folder that has one is whole.
_OURS = (SUMMARY, *TABLES, "model", "rule.json", "report.html")
_STAGING, _PREVIOUS = "_staging-", "_previous"


class OutputFolder:
    """Everything is written beside the old output, and only then moved into its place."""

    def __init__(self, engine: Engine, path: str, overwrite: bool) -> None:
        self.root = engine.locate(path)
        if self.root.exists() and not self.root.is_folder():
            raise InputError(f"The output '{path}' is a file. Name a folder.")
        self._recover()
        present = [name for name in self.root.names() if not name.startswith((_STAGING, "."))]
        if present and not overwrite:
            raise InputError(f"The output '{path}' already exists. Choose another folder, or pass --overwrite.")
        if SUMMARY not in present and (foreign := [name for name in present if name in _OURS]):
            raise InputError(
                f"'{self.root / foreign[0]}' was not written by spark-lax. Move it, or choose another folder."
            )

    @contextmanager
    def replacing(self) -> Iterator[Location]:
        """Yields the folder to write to. It must get a summary."""
        staging = self.root / f"{_STAGING}{uuid.uuid4().hex[:12]}"
        try:
            (staging / ".started").write_text("")
        except OSError as error:
            raise InputError(f"Cannot write to '{self.root}' ({error}). Choose another folder.") from None
        try:
            yield staging
            self._swap(staging)
        finally:
            self._recover()
            staging.delete()
            if not self.root.names():
                self.root.delete()
        for name in self.root.names():
            if name.startswith(_STAGING):
                (self.root / name).delete()

    def _swap(self, staging: Location) -> None:
        previous, old = self.root / _PREVIOUS, [name for name in _OURS if (self.root / name).exists()]
        (previous / "entries.json").write_json(old)
        for name in old:
            (self.root / name).move_to(previous / name)
        for name in reversed(_OURS):
            if (staging / name).exists():
                (staging / name).move_to(self.root / name)

    def _recover(self) -> None:
        """Puts the old output back if a swap was cut short, and otherwise drops it."""
        previous = self.root / _PREVIOUS
        if (previous / "entries.json").exists() and not (self.root / SUMMARY).exists():
            old = (previous / "entries.json").read_json()
            for name in reversed(_OURS):
                if name not in old or (previous / name).exists():
                    (self.root / name).delete()
                if (previous / name).exists():
                    (previous / name).move_to(self.root / name)
        previous.delete()
