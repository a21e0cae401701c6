"""The manifest and the tables of a label store."""

from collections.abc import Iterable
from typing import Any

from spark_lax.engines.files import Location
from spark_lax.errors import InputError
from spark_lax.formats.versions import require_format

MANIFEST = "manifest.json"
SCHEMAS = {
    "votes": "task string, worker string, label string, time long, group string, gold string, commit long",
    "labels": (
        "task string, label string, confidence double, probabilities map<string,double>, votes long, "
        "agreement double, tied boolean, overruled boolean, group string, counted string, age long, commit long"
    ),
    "tallies": "worker string, answer string, label string, votes long, paired long, peers long, weight double",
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
}

# Commit numbers, as inclusive [first, last] pairs.
Ranges = list[list[int]]


def numbers_in(ranges: Ranges) -> list[int]:
    return [number for first, last in ranges for number in range(first, last + 1)]


def ranges_of(numbers: Iterable[int]) -> Ranges:
    ranges: Ranges = []
    for number in sorted(numbers):
        if ranges and ranges[-1][1] == number - 1:
            ranges[-1][1] = number
        else:
            ranges.append([number, number])
    return ranges


def read_manifest(root: Location, folder: Location) -> dict[str, Any]:
    file = folder / MANIFEST
    if not file.exists():
        raise InputError(f"The store at '{root}' lacks {file}. Restore it, or copy the whole store again.")
    manifest = file.read_json()
    require_format(manifest, "store", root)
    return dict(manifest)
