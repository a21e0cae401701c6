"""A user gives a file without options, and then does whatever each error says."""

import json
import re

import pandas as pd
import pytest

from tests.io.files import advised_flags, save_text

LABELS = ["cat", "dog", "fox", "cat", "dog", "fox"]
OTHERS = ["dog", "fox", "fox", "cat", "cat", "fox"]
NUMBERED = list(enumerate(zip(LABELS, OTHERS, strict=True)))


def lines(header, row):
    return "\n".join([*header, *(row(at, label, other) for at, (label, other) in NUMBERED)])


def counts(label, other, scale=1):
    return ",".join(str(scale * (4 * (name == label) + (name == other))) for name in LABELS[:3])


def ticks(label):
    return ",".join(str(int(name == label)) for name in LABELS[:3])


FILES = {
    "wide.csv": lines(["photo,ann,bob,cy"], lambda at, a, b: f"{at},{a},{a},{b}"),
    "wide with text.csv": lines(["Nr,Satz,A 1,B 2,C 3"], lambda at, a, b: f"{at},Satz {at},{a},{a},{b}"),
    "wide with a late id.csv": lines(["split,pairID,l1,l2,l3"], lambda at, a, b: f"train,{at},{a},{a},{b}"),
    "wide with its majority.csv": lines(["id,l1,l2,l3,majority"], lambda at, a, b: f"{at},{a},{a},{b},{a}"),
    "wide.jsonl": lines([], lambda at, a, b: json.dumps({"idx": at, "q": f"Why {at}", "j1": a, "j2": a, "j3": b})),
    "counts.csv": lines(["item,cat,dog,fox"], lambda at, a, b: f"{at},{counts(a, b)}"),
    "counts after a split.csv": lines(["Usage,File,cat,dog,fox"], lambda at, a, b: f"train,{at}.png,{counts(a, b)}"),
    "counts and majority.csv": lines(["item,cat,dog,fox,label"], lambda at, a, b: f"{at},{counts(a, b)},{a}"),
    "uneven counts.csv": lines(["item,cat,dog,fox"], lambda at, a, b: f"{at},{counts(a, b, 1 + at % 2)}"),
    "counters.jsonl": lines([], lambda at, a, b: json.dumps({"uid": at, "counter": {b: 1, a: 5}, "old": [b, b]})),
    "long counts.csv": lines(["item,label,n"], lambda at, a, b: f"{at},{a},4\n{at},{b},1"),
    "ticks.csv": lines(["id,rater,cat,dog,fox"], lambda at, a, b: f"{at},u,{ticks(a)}\n{at},v,{ticks(a)}"),
    "lists.jsonl": lines([], lambda at, a, b: json.dumps({"id": at, "annotator_labels": [a, b, a]})),
    "lists.csv": lines(["id,annotators,annotations"], lambda at, a, b: f'{at},"u,v,w","{a},{b},{a}"'),
    "lists of one rater column.csv": lines(["id,rater,votes"], lambda at, a, b: f"{at},u|v|w,{a}|{b}|{a}"),
    "keyed.json": json.dumps({at: {"annotators": "u,v,w", "annotations": f"{a},{a},{b}"} for at, (a, b) in NUMBERED}),
    "no workers.csv": lines(["task,label"], lambda at, a, b: f"{at},{a}\n{at},{a}\n{at},{b}"),
    "all.jsonl": lines([], lambda at, a, b: json.dumps({"id": at, "text": "a", "label": [a, a, b], "Comments": []})),
    "form.csv": 'Horodateur,"Q0, or?",Q1,Q2,Q3,Q4,Q5,Pseudo\n'
    + "".join(f"13/01/2026 10:0{at},{','.join(row)},j{at}\n" for at, row in enumerate([LABELS, LABELS, OTHERS])),
}


def follow_advice(cli, source, output):
    """Takes the first piece of advice that is spelled out, with any flag that goes with it."""
    flags = []
    for _ in range(4):
        status, printed, errors = cli("aggregate", source, "--output", output, "--no-report", *flags)
        if status == 0:
            return printed
        first_advice = next(filter(None, map(advised_flags, re.split(r"(?<=\))(?:\.|,? or) ", errors))), None)
        assert first_advice, errors
        flags += [argument for flag in first_advice for argument in flag]
    raise AssertionError(errors)


@pytest.mark.parametrize("name", FILES)
def test_following_the_advice_gives_the_right_labels(cli, tmp_path, name):
    printed = follow_advice(cli, save_text(tmp_path, FILES[name], name), tmp_path / "out")
    assert list(pd.read_parquet(tmp_path / "out" / "labels")["label"]) == LABELS
    assert "Note: Took" in printed


def test_a_file_for_each_worker_is_advised(cli, tmp_path):
    (tmp_path / "in").mkdir()
    for worker in ("ann", "bob"):
        save_text(tmp_path / "in", lines(["task,label"], lambda at, a, b: f"{at},{a}"), f"{worker}.csv")
    printed = follow_advice(cli, tmp_path / "in", tmp_path / "out")
    assert "Took the name of each file for its worker: ann, bob." in printed
    assert list(pd.read_parquet(tmp_path / "out" / "labels")["label"]) == LABELS


@pytest.mark.parametrize(
    "text",
    [
        lines(["Bild,Person,Urteil"], lambda at, a, b: f"{at},u,{a}\n{at},v,{b}"),
        lines(["id,text,source"], lambda at, a, b: f"{at},Text {at},page {at}"),
        lines(["id,label"], lambda at, a, b: f'{at},"[[0, 4, ""ORG""]]"'),
    ],
)
def test_no_format_is_advised_that_would_give_nonsense(cli, tmp_path, text):
    status, _, errors = cli("aggregate", save_text(tmp_path, text), "--output", tmp_path / "out")
    assert status == 2
    assert "--format" not in errors
