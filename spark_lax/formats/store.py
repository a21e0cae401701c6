"""The manifest and the tables of a label store."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import pyarrow as pa

from spark_lax.engines.files import Location
from spark_lax.errors import InputError
from spark_lax.formats.shapes import CALIBRATION, count, number, require_shape, sorted_texts, text, whole
from spark_lax.formats.versions import require_format
from spark_lax.methods.calibrating import GRID_SIZE
from spark_lax.tables.labels import label_columns
from spark_lax.tables.workers import TALLY_COLUMNS
from spark_lax.votes.columns import Column

MANIFEST, RECEIPT = "manifest.json", "committed"
# Stands in for a manifest while `erase` writes that again.
SPARE_MANIFEST = "manifest.spare.json"
# Small files that only save work, and are made again if they are lost.
SAMPLE, FAIR_SUMS = "sample.parquet", "fairness.json"
# The commits that have a batch id.
BATCH_KINDS = ("batch", "exclude", "include", "erase", "refresh")
_COMMIT = Column("commit", pa.int64())
TABLES = {
    "votes": [
        *map(Column, ("task", "worker", "label")),
        Column("time", pa.int64()),
        *map(Column, ("group", "gold")),
        _COMMIT,
    ],
    "labels": [*label_columns(pa.string(), True), Column("counted"), Column("age", pa.int64()), _COMMIT],
    "tallies": [*TALLY_COLUMNS, Column("weight", pa.float64())],
    "gold": [Column("task"), Column("gold")],
}
_SINCE_VERSION_2: dict[str, Any] = {
    **dict.fromkeys(("gold", "calibration", "sample", "fair_sums")),
    "has_gold": False,
    "excluded": [],
    "erased": [],
    "questions": {},
}
EMPTY_STATE: dict[str, Any] = {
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
    **_SINCE_VERSION_2,
}
_FAIRNESS = ({"gap_before": number, "gap_after": number, "flips": count, "groups": dict, "warnings": [text]}, None)
_EVIDENCE = (
    {
        "start": CALIBRATION,
        "loss": lambda each: isinstance(each, list) and len(each) == GRID_SIZE and all(map(number, each)),
    },
    None,
)
_BATCH_SUMMARY = {
    **dict.fromkeys(("rows_in", "votes_counted", "votes_already_stored", "rows_rejected", "tasks", "workers"), count),
    **dict.fromkeys(("store_tasks", "store_votes"), count),
    **dict.fromkeys(("batch_id", "method"), text),
    **{name: [text] for name in ("notes", "warnings", "classes")},
    "rejected_by_reason": {str: count},
    "krippendorff_alpha": (number, None),
    "agreement_dropped": [{"worker": text, "agreement_before": number, "agreement_now": number, "votes": count}],
    "fairness": _FAIRNESS,
}

# Commit numbers, as inclusive [first, last] pairs.
Ranges = list[list[int]]


def numbers_in(ranges: Ranges) -> list[int]:
    return [number for first, last in ranges for number in range(first, last + 1)]


def ranges_of(numbers: Iterable[int]) -> Ranges:
    ranges: Ranges = []
    for each in sorted(numbers):
        if ranges and ranges[-1][1] == each - 1:
            ranges[-1][1] = each
        else:
            ranges.append([each, each])
    return ranges


def no_rows(table: str) -> pa.Table:
    return pa.table({column.name: pa.array([], column.type) for column in TABLES[table]})


def read_manifest(root: Location, folder: Location, commit: int) -> dict[str, Any]:
    """That of version 1 gains the later keys, with `files` and `facts` unknown."""
    file = folder / MANIFEST
    with suppress(InputError):
        if file.exists():
            return _checked(root, file, commit)
    if (folder / SPARE_MANIFEST).exists():
        return _checked(root, folder / SPARE_MANIFEST, commit)
    if not file.exists():
        raise InputError(f"The store at '{root}' lacks {file}. Restore it, or copy the whole store again.")
    return _checked(root, file, commit)


def _checked(root: Location, file: Location, commit: int) -> dict[str, Any]:
    manifest = file.read_json()
    require_format(manifest, "store", root)
    if manifest["format_version"] == 1 and isinstance(manifest.get("state"), dict):
        manifest |= {"state": manifest["state"] | _SINCE_VERSION_2, "files": None, "facts": None}
    require_shape(manifest, _shape(commit, manifest.get("kind") in BATCH_KINDS), file)
    return dict(manifest)


def _shape(commit: int, is_batch: bool) -> dict[str, Any]:
    def known(value: Any) -> bool:
        return whole(value) and 1 <= value <= commit

    def span(value: Any) -> bool:
        return isinstance(value, list) and len(value) == 2 and all(map(known, value)) and value[0] <= value[1]

    def some_spans(value: Any) -> bool:
        return isinstance(value, list) and bool(value) and all(map(span, value))

    field = {"name": text, "type": text, "nullable": bool, "metadata": dict}
    state = {
        "batches": some_spans,
        "segments": [span],
        **dict.fromkeys(("tallies", "gold", "sample", "fair_sums"), (known, None)),
        "columns": (dict.fromkeys(("task", "worker", "label"), field), None),
        "classes": sorted_texts,
        "votes_by_class": {str: count},
        **dict.fromkeys(("tasks", "workers", "age"), lambda value: count(value) and value < 10**12),
        "newest_time": (whole, None),
        "rule": (dict, None),
        "fairness": _FAIRNESS,
        "stream": (text, None),
        "has_gold": bool,
        "calibration": _EVIDENCE,
        **dict.fromkeys(("excluded", "erased"), sorted_texts),
        "questions": {str: {"classes": sorted_texts, "votes_by_class": {str: count}, "calibration": _EVIDENCE}},
    }
    shape = {
        **dict.fromkeys(("store_id", "committed_at"), text),
        "kind": lambda value: value in (*BATCH_KINDS, "rollback", "clean-up"),
        "batch_id": text if is_batch else None,
        "settings": {"method": text},
        "state": state,
        "base": ({"commit": known, "through": known, "batches": [span]}, None),
        "files": ({str: {str: count}}, None),
        "summary": _BATCH_SUMMARY if is_batch else dict,
    }
    return shape | ({"fingerprint": text, "facts": (text, None)} if is_batch else {})
