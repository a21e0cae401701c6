"""After the commit of an erase: deleting the old files, and writing the old manifests again."""

import re
from dataclasses import replace
from typing import Any

from spark_lax.engines.files import Location
from spark_lax.errors import SparkLaxWarning
from spark_lax.formats.store import MANIFEST, REPORT, SPARE_MANIFEST, Manifest
from spark_lax.formats.store_state import StoreState
from spark_lax.store.exclusions import Exclusions
from spark_lax.store.handle import StoreHandle
from spark_lax.store.maintenance import remove_unused_files
from spark_lax.store.scratch import remove_dead_runs, warn_of_other_runs

# What a process leaves if it is killed while it writes a small file.
_DRAFT = r"\.[0-9a-f]{32}"
# What the report's trend needs of a batch's fairness, and no class's name.
_GAP_FIGURES = ("gap_before", "gap_after", "flips")


def remove_traces(store: StoreHandle) -> list[SparkLaxWarning]:
    """It can be repeated, and so finishes what a killed run began."""
    latest = store.latest()
    (store.root / REPORT).delete()
    _remove_drafts(store.root)
    remove_unused_files(latest)

    manifests = {number: latest.at(number).manifest for number in latest.commits}
    redacted = {digest for manifest in manifests.values() for digest in manifest.redacted}
    # The classes of the latest erase that rewrote the store are the only ones that earlier commits may still name.
    remaining_classes = None
    for number, manifest in reversed(manifests.items()):
        clean = _without_workers(manifest, latest.exclusions, redacted)
        if remaining_classes is not None:
            clean = _with_only_classes(clean, remaining_classes)
        elif manifest.kind == "erase" and manifest.base and manifest.base.commit == number:
            remaining_classes = set(manifest.state.classes)
        _remove_drafts(latest.folder(number))
        if clean != manifest or (latest.folder(number) / SPARE_MANIFEST).exists():
            _replace_manifest(latest.folder(number), clean)
    return [*remove_dead_runs(latest), *warn_of_other_runs(latest, store.scratch)]


def _remove_drafts(folder: Location) -> None:
    for name in folder.names():
        if re.fullmatch(_DRAFT, name):
            (folder / name).delete()


def _replace_manifest(folder: Location, manifest: Manifest) -> None:
    """A file is not replaced at once on every file system, so a whole one is always at hand."""
    spare = folder / SPARE_MANIFEST
    if not spare.exists() or not spare.read_bytes().endswith(b"\n}\n"):
        spare.write_json(manifest.to_json())
    (folder / MANIFEST).write_json(manifest.to_json())
    spare.delete()


def _without_workers(manifest: Manifest, exclusions: Exclusions, redacted: set[str]) -> Manifest:
    summary = dict(manifest.summary)
    if manifest.is_batch:
        drops = summary["agreement_dropped"]
        summary["agreement_dropped"] = [drop for drop in drops if not exclusions.has_erased(drop["worker"])]
        for name in ("notes", "warnings"):
            summary[name] = [line for line in summary[name] if exclusions.digest(line) not in redacted]
    if "named_workers" in summary:
        summary["named_workers"] = exclusions.without_erased(summary["named_workers"])
    state = replace(manifest.state, excluded=exclusions.without_erased(manifest.state.excluded))
    return replace(manifest, summary=summary, state=state)


def _with_only_classes(manifest: Manifest, classes: set[str]) -> Manifest:
    """For a commit that can no longer be read, whose state nobody needs any more."""
    if classes.issuperset(manifest.state.classes):
        return manifest
    state = StoreState(batches=manifest.state.batches, tasks=manifest.state.tasks)
    summary: dict[str, Any] = dict(manifest.summary)
    if manifest.is_batch:
        summary["classes"] = [label for label in summary["classes"] if label in classes]
        if fairness := summary["fairness"]:
            summary["fairness"] = {name: fairness[name] for name in _GAP_FIGURES} | {"groups": {}, "warnings": []}
    return replace(manifest, summary=summary, state=state)
