"""Exports as wide and untidy as real ones. The text is made up. Each gives its file, options and right labels."""

import csv
import gzip
import json

import openpyxl

PROSE = 'He said, "it\'s fine" — see https://example.org/a?b=1,2&c=%20;\r\nthen left. ' * 4
HTML = '<div class="item">\n  <p style="a: b, c">Tom &amp; "Jerry"</p>\r\n</div>\n' * 300


def _votes(tasks):
    """Two of a task's three workers agree."""
    return [
        (task, (task + seat) % 7, ("no", "yes")[(task + (seat == 2)) % 2]) for task in range(tasks) for seat in range(3)
    ]


def _right(tasks):
    return {str(task): ("no", "yes")[task % 2] for task in range(tasks)}


def _saved(path, header, rows, **style):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, **style).writerows([header, *rows])
    return path


def appen(folder, tasks=334):
    own = ["_unit_id", "_created_at", "_id", "_started_at", "_tainted", "_channel", "_trust", "_worker_id", "_country"]
    header = [*own, "_region", "_city", "_ip", "verdict", "verdict_gold", *(f"field{at}" for at in range(12))]
    others = [PROSE, "", json.dumps({"box": [1, 2], "note": 'a, "b"'}), "https://example.org/x.png"] * 3
    rows = [
        [
            task,
            "9/3/2018 15:14:10",
            at,
            "9/3/2018 15:13:02",
            "false",
            "panel",
            0.9,
            worker,
            "NLD",
            "",
            "",
            "",
            label,
            "",
            *others,
        ]
        for at, (task, worker, label) in enumerate(_votes(tasks))
    ]
    return _saved(folder / "appen.csv", header, rows), {"format": "appen", "label_col": "verdict"}, _right(tasks)


def mturk(folder, tasks=40):
    header = ["HITId", "WorkerId", "AssignmentStatus", "SubmitTime", "Input.html", "Answer.ok"]
    header += [*(f"Input.field{at}" for at in range(52)), "Approve", "Reject"]
    # As in MTurk's own files, the rows end before the last two columns.
    rows = [
        [task, worker, "Approved", "Mon Jan 05 10:00:00 PST 2026", HTML, label, *["some, text"] * 52]
        for task, worker, label in _votes(tasks)
    ]
    return _saved(folder / "batch.csv", header, rows, quoting=csv.QUOTE_ALL), {"format": "mturk"}, _right(tasks)


def annotators_500(folder, tasks=200):
    rows = [[task, *[""] * 500] for task in range(tasks)]
    for at, (task, _, label) in enumerate(_votes(tasks)):
        rows[task][1 + at % 500] = label
    return (
        _saved(folder / "sheet.csv", ["item", *(f"person {at}" for at in range(500))], rows),
        {"format": "wide"},
        _right(tasks),
    )


def columns_200(folder, tasks=100, others=197):
    header = ["task", "worker", "label", *(f"field {at}" for at in range(others))]
    filler = (["0.4213", "", "some text", "2026-01-05"] * 50)[:others]
    return (
        _saved(folder / f"{others}-others.csv", header, [[*vote, *filler] for vote in _votes(tasks)]),
        {},
        _right(tasks),
    )


def cells_like_headers(folder):
    rows = [["p1", "refusal", "refusal"], ["p2", "label", "label"], ["p3", "answer", "answer"], ["p4", "answer", ""]]
    right = {"p1": "refusal", "p2": "label", "p3": "answer", "p4": "answer"}
    return _saved(folder / "judges.csv", ["prompt", "gpt", "claude"], rows), {"format": "wide"}, right


def replacement_character(folder):
    rows = [[*vote, "broken \ufffd long ago"] for vote in _votes(2)]
    return _saved(folder / "mended.csv", ["task", "worker", "label", "text"], rows), {}, _right(2)


def zipped_in_capitals(folder):
    plain = _saved(folder / "plain.txt", ["task", "worker", "label"], _votes(2))
    (folder / "VOTES.CSV.GZ").write_bytes(gzip.compress(plain.read_bytes()))
    return folder / "VOTES.CSV.GZ", {}, _right(2)


def workbook(folder):
    book = openpyxl.Workbook()
    for row in (["task", "worker", "label"], ["t", "a", "x"], [None, "b", "y"], [None, "c", "y"], ["u", "a", "#N/A"]):
        book.active.append(row)
    book.active.merge_cells("A2:A4")
    book.save(folder / "merged.xlsx")
    return folder / "merged.xlsx", {}, {"t": "y"}


def two_unicode_forms(folder):
    rows = [["t", "a", "caf\u00e9"], ["t", "b", "cafe\u0301"], ["t", "c", "tea"]]
    return _saved(folder / "accents.csv", ["task", "worker", "label"], rows), {}, {"t": "caf\u00e9"}


REAL_SHAPES = [
    appen,
    mturk,
    annotators_500,
    columns_200,
    cells_like_headers,
    replacement_character,
    zipped_in_capitals,
    workbook,
    two_unicode_forms,
]
