"""The manifest and the tables of a label store."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal, get_args

import pyarrow as pa

from spark_lax.engines.files import Location
from spark_lax.errors import InputError
from spark_lax.formats.shapes import CALIBRATION, count, number, require_shape, sorted_texts, text, whole
from spark_lax.formats.store_state import Json, StoreState
from spark_lax.formats.versions import VERSIONS, require_format, stamp
from spark_lax.kinds.classes.labels import label_columns
from spark_lax.kinds.classes.workers import TALLY_COLUMNS
from spark_lax.methods.selection.calibration import GRID_SIZE
from spark_lax.version import __version__
from spark_lax.votes.columns import Column

MANIFEST = "manifest.json"
# Stands in for a manifest while `erase` writes that again.
SPARE_MANIFEST = "manifest.spare.json"
RECEIPT = "committed"
REPORT = "report.html"
MODEL = "model"
# Small files that only save work, and are made again if they are lost.
SAMPLE = "sample.parquet"
FAIR_SUMS = "fairness.json"

# The commits that have a batch id.
BatchKind = Literal["batch", "retract", "exclude", "include", "erase", "refresh"]
CommitKind = Literal[BatchKind, "rollback", "clean-up"]
BATCH_KINDS = get_args(BatchKind)

_COMMIT = Column("commit", pa.int64())
TABLES = {
    "votes": [
        Column("task"),
        Column("worker"),
        Column("label"),
        Column("time", pa.int64()),
        Column("group"),
        Column("gold"),
        Column("correction"),
        Column("version", pa.int64()),
        Column("source_rows"),
        _COMMIT,
    ],
    "labels": [
        *label_columns(pa.string(), True),
        Column("corrected", pa.bool_()),
        Column("details"),
        Column("counted"),
        Column("age", pa.int64()),
        _COMMIT,
    ],
    "tallies": [*TALLY_COLUMNS, Column("weight", pa.float64())],
    "gold": [Column("task"), Column("gold"), Column("correction")],
}


def no_rows(table: str) -> pa.Table:
    return pa.table({column.name: pa.array([], column.type) for column in TABLES[table]})


def with_all_columns(table: str, rows: pa.Table, **constants: int) -> pa.Table:
    """The rows with every column of a stored table. One that they lack is a constant, or else null."""
    columns = {}
    for column in TABLES[table]:
        if column.name in rows.column_names:
            columns[column.name] = rows[column.name]
        elif column.name in constants:
            columns[column.name] = pa.repeat(constants[column.name], len(rows))
        else:
            columns[column.name] = pa.nulls(len(rows), column.type)
    return pa.table(columns)


@dataclass(frozen=True)
class Compaction:
    """The `votes/` and `labels/` of one commit stand in for all segments up to the batch `through`."""

    commit: int
    through: int


@dataclass
class Manifest:
    """The defaults are those of a store that has no commit."""

    store_id: str = ""
    kind: CommitKind = "batch"
    batch_id: str | None = None
    committed_at: str = ""
    settings: Json | None = None
    state: StoreState = field(default_factory=StoreState)
    summary: Json = field(default_factory=dict)
    # The latest compaction.
    base: Compaction | None = None
    # Set by a clean-up that had no room to compact. No state before this batch can be read.
    oldest_readable: int | None = None
    # The size of each file of each table. Version 1 did not list them.
    files: dict[str, dict[str, int]] | None = None
    # These tell a retry from another batch of the same id. They cover the votes; the gold, groups and rejections;
    # and the rows that take votes back. None where an earlier version did not record it.
    fingerprint: str | None = None
    facts: str | None = None
    removals: str | None = None
    # Of an erase: the digests of the lines in earlier summaries that must go.
    redacted: list[str] = field(default_factory=list)
    format_version: int = VERSIONS["store"]
    written_by: str = __version__

    @staticmethod
    def from_json(stored: Json) -> Manifest:
        values = {member.name: stored[member.name] for member in fields(Manifest)}
        values["state"] = StoreState.from_json(stored["state"])
        if stored["base"]:
            values["base"] = Compaction(stored["base"]["commit"], stored["base"]["through"])
        return Manifest(**values)

    def to_json(self) -> Json:
        return stamp("store") | asdict(self)

    @property
    def is_batch(self) -> bool:
        return self.kind in BATCH_KINDS


def read_manifest(root: Location, folder: Location, commit: int) -> Manifest:
    file = folder / MANIFEST
    with suppress(InputError):
        if file.exists():
            return _read(root, file, commit)
    if (folder / SPARE_MANIFEST).exists():
        return _read(root, folder / SPARE_MANIFEST, commit)
    if not file.exists():
        raise InputError(f"The store at '{root}' lacks {file}. Restore it, or copy the whole store again.")
    return _read(root, file, commit)


def _read(root: Location, file: Location, commit: int) -> Manifest:
    stored = file.read_json()
    require_format(stored, "store", root)
    if isinstance(stored.get("state"), dict):
        stored = _upgraded(stored)
    require_shape(stored, _manifest_shape(commit, stored.get("kind") in BATCH_KINDS), file)
    return Manifest.from_json(stored)


def _upgraded(stored: Json) -> Json:
    """With the keys that later versions added."""
    new_state_keys = []
    if stored["format_version"] < 2:
        new_state_keys += ["gold", "calibration", "sample", "fair_sums", "has_gold", "excluded", "erased", "questions"]
        stored = stored | {"files": None, "facts": None}
    if stored["format_version"] < 3:
        new_state_keys += ["sources", "model", "votes_since_fit", "has_corrections"]
        stored = {
            "fingerprint": None,
            "facts": None,
            "removals": None,
            "oldest_readable": None,
            "redacted": [],
        } | stored
    empty_state = StoreState().to_json()
    return stored | {"state": stored["state"] | {key: empty_state[key] for key in new_state_keys}}


def _is_loss_grid(value: Any) -> bool:
    return isinstance(value, list) and len(value) == GRID_SIZE and all(map(number, value))


def _is_size(value: Any) -> bool:
    return count(value) and value < 10**12


_GAPS = {"gap_before": number, "gap_after": number, "flips": count, "warnings": [text]}
_FAIR_GROUP = {
    "tasks": count,
    "flips": count,
    **dict.fromkeys(("rate_before", "rate_after", "threshold"), (int, float, None)),
}
_FAIRNESS_OF_GROUPS = {
    **_GAPS,
    **dict.fromkeys(("epsilon", "epsilon_met", "expected_accuracy_cost"), number),
    "positive": (text, None),
    "groups": {str: _FAIR_GROUP},
    "trade_off": [{"gap": number, "expected_accuracy_cost": number}],
}
# An early batch can lack a group or a class, and then has no gap.
_FAIRNESS = (_FAIRNESS_OF_GROUPS, {**_GAPS, "groups": lambda groups: groups == {}}, None)
_EVIDENCE = ({"start": CALIBRATION, "loss": _is_loss_grid}, None)
_FIELD = {"name": text, "type": (text, dict), "nullable": bool, "metadata": dict}
_QUESTION = {"classes": sorted_texts, "votes_by_class": {str: count}, "calibration": _EVIDENCE}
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


def _manifest_shape(commit: int, is_batch: bool) -> dict[str, Any]:
    def is_commit(value: Any) -> bool:
        return whole(value) and 1 <= value <= commit

    def is_range(value: Any) -> bool:
        return isinstance(value, list) and len(value) == 2 and all(map(is_commit, value)) and value[0] <= value[1]

    def has_ranges(value: Any) -> bool:
        return isinstance(value, list) and bool(value) and all(map(is_range, value))

    state = {
        "batches": has_ranges,
        "segments": [is_range],
        **dict.fromkeys(("tallies", "gold", "sample", "fair_sums", "model"), (is_commit, None)),
        "columns": (dict.fromkeys(("task", "worker", "label"), _FIELD), None),
        **_QUESTION,
        "questions": {str: _QUESTION},
        **dict.fromkeys(("tasks", "workers", "age", "votes_since_fit"), _is_size),
        **dict.fromkeys(("has_gold", "has_corrections"), bool),
        "rule": (dict, None),
        "fairness": _FAIRNESS,
        **dict.fromkeys(("excluded", "erased"), sorted_texts),
        "newest_time": (whole, None),
        "stream": (text, None),
        "sources": {str: {"table_id": text, "version": (whole, None)}},
    }
    return {
        **dict.fromkeys(("store_id", "committed_at", "written_by"), text),
        "kind": lambda value: value in get_args(CommitKind),
        "batch_id": text if is_batch else None,
        "settings": {"method": text},
        "state": state,
        "summary": _BATCH_SUMMARY if is_batch else dict,
        "base": ({"commit": is_commit, "through": is_commit}, None),
        "oldest_readable": (is_commit, None),
        "files": ({str: {str: count}}, None),
        "fingerprint": text if is_batch else (text, None),
        **dict.fromkeys(("facts", "removals"), (text, None)),
        "redacted": [text],
    }
