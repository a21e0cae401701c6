"""Writing a table in the ways in which people save one, and reading what spark-lax makes of it."""

import csv
import io
import json
import re
import shlex
from collections import Counter

import openpyxl
import pytest

import spark_lax as sl
from tests.frames import keyed, records

# Like the fixture `session`, but Spark's turn is left to the slow tests.
ON_BOTH_ENGINES = pytest.mark.parametrize(
    "session", ["memory", pytest.param("spark", marks=[pytest.mark.spark, pytest.mark.slow])], indirect=True
)
STYLES = ["commas", "semicolons in windows text", "tabs in utf-16", "title", "workbook"]


def save_rows(folder, rows, style="commas"):
    if style == "workbook":
        book = openpyxl.Workbook()
        for row in [["Résultats"], [], *rows]:
            book.active.append(list(row))
        book.save(folder / "table.xlsx")
        return folder / "table.xlsx"
    separator = {"semicolons in windows text": ";", "tabs in utf-16": "\t"}.get(style, ",")
    encoding = {"semicolons in windows text": "cp1252", "tabs in utf-16": "utf-16"}.get(style, "utf-8")
    text = io.StringIO()
    titles = [["Résultats, mai 2026"], []] if style == "title" else []
    csv.writer(text, delimiter=separator).writerows([*titles, *rows])
    (folder / "table.csv").write_bytes(text.getvalue().encode(encoding))
    return folder / "table.csv"


def save_text(folder, text, name="table.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def save_json(folder, value, name="table.json"):
    lines = value if name.endswith(".jsonl") else [value]
    return save_text(folder, "\n".join(json.dumps(line) for line in lines), name)


def tallies(votes):
    """For each task, as text, how often each label was given."""
    by_task = {}
    for vote in records(votes):
        by_task.setdefault(str(vote["task"]), Counter())[str(vote["label"])] += 1
    return by_task


def majority(votes, **options):
    with sl.aggregate(votes, **(options or {"method": "majority"})) as result:
        return keyed(result.labels)


def notes_of(votes):
    with sl.aggregate(votes, method="majority") as result:
        return " ".join(result.summary["notes"])


def advised_flags(message):
    """The flags that a message spells out in full, each as its arguments: [["--format", "wide"], ...]."""
    flags = [shlex.split(text) for text in re.findall(r"\((--[a-z-]+(?: '.*?'| [^ ()]+)?)\)", message)]
    return [flag for flag in flags if len(flag) == 2 or flag == ["--worker-from-file"]]
