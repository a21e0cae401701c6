"""An output folder that a failed or killed run leaves whole, and in which only what a run wrote is replaced."""

import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from spark_lax.engines.base import Engine
from spark_lax.engines.files import Location
from spark_lax.errors import ConcurrentWriteError, InputError

SUMMARY = "summary.json"
TABLES = ("labels", "workers", "rejected", "confusion", "review")
_OLDER_ENTRIES = (*TABLES, "model", "rule.json", "report.html")
_ENTRIES = (*_OLDER_ENTRIES, "panel", "items", "classes", "pairs", "changes", "plan", "replay")
# The summary is the first to go and the last to come, so a folder that has one is whole.
_OURS = (SUMMARY, *_ENTRIES)
_STAGING = r"_staging-[0-9a-f]{12}"
# Holds the old output during a swap.
_PREVIOUS = "_spark-lax-previous"
# Marks a staging folder. A run that finishes first removes the others' marks, by which they know that they lost.
_STARTED = ".started"
# Written once all the old output has been moved away. It lists the new entries, so that they can be removed again.
_CLEARED = "cleared.json"
# Older releases' summaries do not list their entries, and are recognised by these keys.
_OLDER_SUMMARY_KEYS = ({"method", "rows_in"}, {"gap", "groups"}, {"accuracy", "macro_f1"}, {"methods"})


class OutputFolder:
    """Everything is written beside the old output, and only then moved into its place."""

    def __init__(self, engine: Engine, path: str, overwrite: bool) -> None:
        self.root = engine.locate(path)
        self._is_new = not self.root.exists()
        if not self._is_new and not self.root.is_folder():
            raise InputError(f"The output '{path}' is a file. Name a folder.")
        try:
            engine.require_shared(self.root, "output folder")
        finally:
            self._remove_if_new_and_empty()
        self._recover()
        present = [name for name in self.root.names() if name[0] != "." and not re.fullmatch(_STAGING, name)]
        if present and not overwrite:
            raise InputError(f"The output '{path}' already exists. Choose another folder, or pass --overwrite.")
        if not self._existing_entries():
            self._refuse_foreign([name for name in present if name in _OURS])

    @contextmanager
    def replacing(self) -> Iterator[Location]:
        """Yields the folder to write to. Its last file must come from `write_summary`."""
        staging = self.root / f"_staging-{uuid.uuid4().hex[:12]}"
        (staging / _STARTED).write_text("\n")
        try:
            yield staging
            self._swap(staging)
        finally:
            staging.delete()
            self._remove_if_new_and_empty()
        for name in self.root.names():
            if re.fullmatch(_STAGING, name):
                (self.root / name / _STARTED).delete()
                (self.root / name).delete()

    def _swap(self, staging: Location) -> None:
        previous = self.root / _PREVIOUS
        old = self._existing_entries()
        if not (staging / _STARTED).exists() or previous.exists():
            raise ConcurrentWriteError(f"Another run wrote to '{self.root}' at the same time. Run this one again.")
        new = [name for name in _OURS if (staging / name).exists()]
        self._refuse_foreign([name for name in new if name not in old and (self.root / name).exists()])
        try:
            for name in old:
                (self.root / name).move_to(previous / name)
            (previous / _CLEARED).write_json(new)
            for name in reversed(new):
                (staging / name).move_to(self.root / name)
        finally:
            self._recover()

    def _recover(self) -> None:
        """Puts the old output back if a swap was cut short, and otherwise drops it."""
        self._adopt_older_swap()
        previous = self.root / _PREVIOUS
        if previous.exists() and not (self.root / SUMMARY).exists():
            if (previous / _CLEARED).exists():
                for name in _entries_in(previous / _CLEARED) or []:
                    (self.root / name).delete()
                (previous / _CLEARED).delete()
            for name in reversed(_OURS):
                _put_back(previous / name, self.root / name)
        previous.delete()

    def _adopt_older_swap(self) -> None:
        """Release 0.1 kept the old output in `_previous`, with a list of its entries."""
        previous = self.root / "_previous"
        if not (previous / "entries.json").exists():
            return
        old = _entries_in(previous / "entries.json")
        if old is None or not set(previous.names()) <= {"entries.json", *old}:
            return  # The folder is the user's.
        if not (self.root / SUMMARY).exists():
            is_cleared = all((previous / name).exists() for name in old)
            for name in reversed(_OURS):
                if is_cleared:
                    (self.root / name).delete()
                _put_back(previous / name, self.root / name)
        previous.delete()

    def _existing_entries(self) -> list[str]:
        """The entries of the run whose output is there."""
        summary = _json_in(self.root / SUMMARY)
        if not isinstance(summary, dict):
            return []
        entries = summary.get("spark_lax_entries")
        if not isinstance(entries, list):
            if not any(keys <= summary.keys() for keys in _OLDER_SUMMARY_KEYS):
                return []
            entries = list(_OLDER_ENTRIES)
        return [name for name in _OURS if name in (SUMMARY, *entries) and (self.root / name).exists()]

    def _refuse_foreign(self, names: list[str]) -> None:
        if names:
            raise InputError(
                f"'{self.root / names[0]}' was not written by spark-lax. Move it, or choose another folder."
            )

    def _remove_if_new_and_empty(self) -> None:
        if self._is_new:
            self.root.delete_if_empty()


def write_summary(staging: Location, summary: Mapping[str, Any]) -> None:
    entries = [name for name in staging.names() if name in _ENTRIES]
    (staging / SUMMARY).write_json({**summary, "spark_lax_entries": entries})


def _put_back(source: Location, target: Location) -> None:
    """A move that is a copy and then a delete can stop anywhere, but leaves each file whole on one side."""
    if not source.exists():
        return
    if source.is_folder() and target.exists():
        for name in source.names():
            _put_back(source / name, target / name)
    elif not target.exists() or target.size() < source.size():
        target.delete()
        source.move_to(target)


def _entries_in(file: Location) -> list[str] | None:
    entries = _json_in(file)
    return entries if isinstance(entries, list) and all(name in _OURS for name in entries) else None


def _json_in(file: Location) -> Any:
    with suppress(InputError):
        return file.read_json() if file.exists() and not file.is_folder() else None
    return None
