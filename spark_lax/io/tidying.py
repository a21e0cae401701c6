"""The last step of reading: times are parsed and, in a text file, each class gets one spelling."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from spark_lax.core.arrays import Array
from spark_lax.engines.base import Table
from spark_lax.engines.tables import Derived, all_of, remembering, with_columns
from spark_lax.errors import InputError
from spark_lax.io import classes, times
from spark_lax.io.exports.platforms import EXPORTS
from spark_lax.io.layouts.shape import Shape
from spark_lax.io.opening import OpenSource
from spark_lax.io.options import Reading
from spark_lax.votes.blanks import null_if_blank
from spark_lax.votes.columns import ANONYMOUS_COL, GOLD_COL, LEFT_OUT_COL, TIME_COL, Column
from spark_lax.votes.spelling import respelled, respellings
from spark_lax.votes.text import as_text

_VOTE_COLUMNS = ("task", "worker", "label", TIME_COL, GOLD_COL, LEFT_OUT_COL, ANONYMOUS_COL)
_REMEMBERED_BYTES = 8_000_000


@dataclass(frozen=True)
class _Scan:
    """What one pass over the votes finds."""

    rows: int
    has_workers: bool
    labels: Counter[str]
    gold: Counter[str]
    times: times.Examples
    # The columns that make a vote, while they are small. A wide file is then parsed once.
    votes: pa.Table | None


@dataclass(frozen=True)
class _Conversion:
    column: Column
    convert: Callable[[Array], Array]


def tidy_votes(shape: Shape, source: OpenSource, reading: Reading) -> tuple[Table, list[str]]:
    """The votes, and notes on what was changed."""
    if shape.time:
        shape = replace(shape, extras={**shape.extras, TIME_COL: shape.time})
    votes = shape.votes()
    export = EXPORTS.get(reading.format or "")
    inspected = _columns_to_inspect(votes, source, reading, has_time=bool(shape.time))
    # The pass over an export also refuses answers of the wrong sort.
    if not inspected and not (export and source.is_text):
        return votes, []
    kept = [name for name in _VOTE_COLUMNS if name in votes.names] if source.is_text else []
    scan = votes.parts(list(dict.fromkeys([*inspected, *kept]))).map(partial(_scan, inspected)).reduce(_add_scans)
    scan = scan or _Scan(
        rows=0, has_workers=False, labels=Counter(), gold=Counter(), times=times.Examples(), votes=None
    )
    if export and kept and scan.rows and not scan.has_workers:
        raise InputError(
            f"No answer names its worker: '{shape.roles['worker']}' is blank throughout. If each file holds one "
            "worker's answers, pass worker_from_file=True (--worker-from-file)."
        )
    if kept and scan.votes is not None:
        votes = remembering(votes, scan.votes)
    if source.container == "csv":
        classes.refuse_run_ons(scan.labels)

    conversions = {}
    notes = []
    if TIME_COL in inspected:
        try:
            conversions[TIME_COL] = _time_conversion(str(shape.time), scan, reading, votes.engine.time_zone)
        except InputError as error:
            if shape.needs_time:
                raise
            votes = Derived(votes, {name: name for name in votes.names if name != TIME_COL})
            notes.append(f"Left the times out, as nobody answered twice and they cannot be read. {error}")
    if not reading.exact_labels:
        label_changes = respellings(scan.labels, reading.classes)
        gold_changes = respellings(scan.gold, {*reading.classes, *(scan.labels.keys() - label_changes.keys())})
        for name, changes in (("label", label_changes), (GOLD_COL, gold_changes)):
            if changes:
                conversions[name] = _Conversion(Column(name), partial(respelled, changes=changes))
        if label_changes:
            notes.append(classes.note_about(label_changes))
    return replace(_convert(votes, conversions), size=scan.rows if source.is_text else None), notes


def _columns_to_inspect(votes: Table, source: OpenSource, reading: Reading, has_time: bool) -> list[str]:
    columns = []
    if source.is_text and reading.kind in ("single", "ordinal") and votes.column("label").is_text:
        columns += [name for name in ("label", GOLD_COL) if name in votes.names]
    if has_time and votes.column(TIME_COL).is_text:
        columns.append(TIME_COL)
    return columns


def _time_conversion(name: str, scan: _Scan, reading: Reading, zone: str) -> _Conversion:
    export = EXPORTS.get(reading.format or "")
    usual_order = False if export and export.month_first else None
    return _Conversion(*times.time_reader(name, scan.times, reading.day_first, usual_order, zone))


def _convert(votes: Table, conversions: dict[str, _Conversion]) -> Derived:
    if not conversions:
        return Derived(votes, all_of(votes))
    layout = all_of(votes) | {name: conversion.column for name, conversion in conversions.items()}

    def convert(rows: pa.Table) -> dict[str, Array]:
        return {name: conversion.convert(rows[name]) for name, conversion in conversions.items()}

    return with_columns(votes, layout, list(conversions), convert)


def _scan(inspected: list[str], rows: pa.Table) -> _Scan:
    return _Scan(
        rows=len(rows),
        has_workers="worker" in rows.column_names and _has_values(rows["worker"]),
        labels=classes.spellings_in(rows["label"]) if "label" in inspected else Counter(),
        gold=classes.spellings_in(rows[GOLD_COL]) if GOLD_COL in inspected else Counter(),
        times=times.examples_in(rows[TIME_COL]) if TIME_COL in inspected else times.Examples(),
        votes=rows if rows.get_total_buffer_size() <= _REMEMBERED_BYTES else None,
    )


def _has_values(column: Array) -> bool:
    if pa.types.is_nested(column.type):
        return True
    # The first cells nearly always settle it.
    return any(null_if_blank(as_text(cells)).null_count < len(cells) for cells in (column[:100], column))


def _add_scans(scans: list[_Scan]) -> _Scan:
    remembered = [scan.votes for scan in scans if scan.votes is not None]
    is_small = len(remembered) == len(scans) and sum(votes.nbytes for votes in remembered) <= _REMEMBERED_BYTES
    return _Scan(
        rows=sum(scan.rows for scan in scans),
        has_workers=any(scan.has_workers for scan in scans),
        labels=classes.add_spellings([scan.labels for scan in scans]),
        gold=classes.add_spellings([scan.gold for scan in scans]),
        times=times.add_examples([scan.times for scan in scans]),
        votes=pa.concat_tables(remembered) if is_small else None,
    )
