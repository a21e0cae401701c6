"""Damaged files end in a result or an InputError."""

import gzip
import io
import json
import zipfile
from pathlib import Path

import pytest

import spark_lax as sl
from spark_lax.cli.parser import parse
from tests import exports
from tests.fuzzing import mutated_bytes, mutated_json, survives
from tests.sessions import ROOT

EXPORTS = Path(__file__).parent.parent / "fixtures" / "exports"
TIMED = b'Title\n\ntask,worker,label,at,note\n1,a,x,13/01/2026 10:00,"a, b"\n1,b,Y,14/01/2026 1:00 PM,\n2,a,y,,z\n'
NUMBERED = b"task;worker;label;at\n1;a;x;17.5\n1;a;y;1e3\n2;a;1.0;3\n"
LINES = b"\n".join(
    b'{"task": %d, "worker": "a", "label": "x", "at": "2026-01-02", "more": {"a": [1]}}' % at for at in range(3)
)
FORM = b'HITId,WorkerId,Answer.taskAnswers\nH,A,"[{""q"":{""pro"":true,""con"":false},""note"":""hm""}]"\n'
SAMPLES = {
    "timed.csv": (TIMED, {"time_col": "at"}),
    "numbered.csv": (NUMBERED, {"time_col": "at"}),
    "timed.csv.gz": (gzip.compress(TIMED, mtime=0), {}),
    "lines.jsonl": (LINES, {"time_col": "at"}),
    "counts.csv": (
        b"Usage,name,a,b,c,total\nx,p,1,2,0,3\nx,q,0,3,1,4\ny,r,2,0,0,2\ny,s,1,1,1,3\n",
        {"format": "counts"},
    ),
    "counters.jsonl": (
        b'{"uid": 1, "n": {"a": 2}, "d": [0.5]}\n{"uid": 2, "n": {"a": 1, "b": 3}}',
        {"format": "counts"},
    ),
    "lists.csv": (b"id,raters,labels\n1,u|v,\"['a', 'b']\"\n2,w,[1]\n3,u|w,a;b\n", {"format": "lists"}),
    "keyed.json": (
        b'{"1": {"annotations": {"u": "a", "v": 1}}, "2": {"annotations": {"u": "b"}}}',
        {"format": "lists"},
    ),
    "survey.csv": (b"Zeit,Mail,Q1,Q2\n13.01.2026 10:00,a@b.c,x,y\n14.01.2026 10:00,a@b.c,y,y\n", {"format": "survey"}),
    "form.csv": (FORM, {"format": "mturk"}),
    **{
        path.name: (
            path.read_bytes(),
            {"format": path.stem} | ({"label_col": "animal"} if path.stem[0] in "al" else {}),
        )
        for path in sorted(EXPORTS.iterdir())
    },
}


def labelled(folder, name, data, options):
    folder.mkdir()
    (folder / name).write_bytes(data)
    result = sl.aggregate(sl.read_votes(folder / name, **options), method="majority")
    assert len(result.rejected) + result.labels["votes"].sum() == result.summary["rows_in"]


@pytest.mark.slow
@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_text(tmp_path, name):
    data, options = SAMPLES[name]
    survives(lambda random, folder: labelled(folder, name, mutated_bytes(random, data), options), tmp_path, 40)


def test_an_export_of_another_shape(tmp_path):
    data, options = SAMPLES["label-studio.json"]

    def attempt(random, folder):
        labelled(folder, "export.json", json.dumps(mutated_json(random, json.loads(data))).encode(), options)

    survives(attempt, tmp_path, 100)


def test_a_damaged_workbook(tmp_path):
    book = zipfile.ZipFile(exports.workbook(tmp_path)[0])

    def attempt(random, folder):
        harmed, data = random.choice([name for name in book.namelist() if name.startswith("xl/")]), io.BytesIO()
        with zipfile.ZipFile(data, "w") as copy:
            for name in book.namelist():
                copy.writestr(name, mutated_bytes(random, book.read(name)) if name == harmed else book.read(name))
        labelled(folder, "book.xlsx", data.getvalue(), {})

    survives(attempt, tmp_path, 40)


def test_a_damaged_config(tmp_path):
    def attempt(random, file):
        file.write_bytes(mutated_bytes(random, (ROOT / "conf" / "nightly.toml").read_bytes()))
        parse(["update", "--config", str(file)])

    survives(attempt, tmp_path, 60)


@pytest.mark.parametrize("format", ["counts", "lists", "wide"])
def test_keyed_json_of_another_shape(tmp_path, format):
    record = {"annotators": [{"annotator_id": 1, "label": "a"}], "counter": {"a": 2, "b": 1}, "votes": ["a", "b"]}

    def attempt(random, folder):
        data = json.dumps(mutated_json(random, {"1": record, "2": dict(record)})).encode()
        labelled(folder, "keyed.json", data, {"format": format})

    survives(attempt, tmp_path, 40)
