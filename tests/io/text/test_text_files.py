import csv
import gzip
import io
import json
import tempfile
from pathlib import Path
from unittest.mock import patch

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyspark.sql import functions as F

import spark_lax as sl
from spark_lax import limits
from spark_lax.engines.spark import files as spark_files
from spark_lax.io.text import csv_rows
from spark_lax.io.text.dialect import dialect_of
from tests.frames import frame, triples

CLEAN = "task,worker,label\n007,Zoë,NA\n7,Zoë,null\n7,€b,None\n"
VOTES = [("007", "Zoë", "NA"), ("7", "Zoë", "null"), ("7", "€b", "None")]
FORMS = {
    "clean": CLEAN.encode(),
    "mark, quotes and CRLF": CLEAN.replace("task", '"task"').replace("\n", "\r\n").encode("utf-8-sig"),
    "windows semicolons": CLEAN.replace(",", ";").encode("cp1252"),
    "utf-16 tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "title and blank rows": ("Votes, final; May\n\n" + CLEAN.replace("\n7", "\n,,\n\n7")).encode(),
    "synonyms and spaces": CLEAN.replace("task,worker,label", "Item ID,RATER,Response").replace(",", " , ").encode(),
    "mixed line ends": CLEAN.replace("NA", '"NA"').replace("\n", "\r\n", 2).encode(),
    "spaces before quotes": CLEAN.replace(",NA", ', "NA"').encode(),
    "separators at the end": CLEAN.replace("\n", ",,\n").replace("label,,", "label").encode(),
    "CR line ends": CLEAN.replace("\n", "\r").encode(),
    "two files joined": (CLEAN.replace("\n7,€", "\ntask,worker,label\n7,€")).encode(),
}


def read(path, **options):
    return triples(sl.read_votes(path, **options))


def saved(folder, content, name="votes.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


@pytest.mark.parametrize("form", FORMS)
def test_ordinary_files_give_the_clean_files_votes(tmp_path, form):
    assert read(saved(tmp_path, FORMS[form], "my [1] vötes.csv")) == VOTES


def test_a_line_break_in_a_cell_is_the_same_on_every_system(tmp_path):
    path = saved(tmp_path, 'task,worker,label\r\n"a\r\nb",v,x\r\n"a\nb",w,x\r\n')
    assert read(path) == [("a\nb", "v", "x"), ("a\nb", "w", "x")]


OBJECTS = [{"task": task, "worker": worker, "label": label, "cost": float("nan")} for task, worker, label in VOTES]
JSON_FORMS = {
    "CR line ends": "\r".join(map(json.dumps, OBJECTS)).encode(),
    "mark and blank lines": "\r\n\r\n".join(map(json.dumps, OBJECTS)).encode("utf-8-sig"),
    "utf-16 lines": "\n".join(map(json.dumps, OBJECTS)).encode("utf-16"),
    "utf-16 array": json.dumps(OBJECTS, indent=1, ensure_ascii=False).encode("utf-16"),
}
SEVERAL_VALUES = {
    "indented objects": "\n".join(json.dumps(each, indent=1) for each in OBJECTS),
    "two arrays": f"{json.dumps(OBJECTS)}\n{json.dumps(OBJECTS)}",
    "two objects on a line": "{}\n{}{}".format(*map(json.dumps, OBJECTS)),
    "commas without brackets": ",\n".join(map(json.dumps, OBJECTS)),
}


@pytest.mark.parametrize("form", JSON_FORMS)
def test_ordinary_json_gives_the_clean_files_votes(tmp_path, form):
    assert read(saved(tmp_path, JSON_FORMS[form], "votes.json")) == VOTES


@pytest.mark.parametrize("form", SEVERAL_VALUES)
def test_several_json_values_in_a_row_are_refused(tmp_path, form):
    with pytest.raises(sl.InputError, match=r"'votes\.json' has several JSON values in a row"):
        read(saved(tmp_path, SEVERAL_VALUES[form], "votes.json"))


def test_a_folder_of_unlike_files_and_a_glob(tmp_path):
    saved(tmp_path, gzip.compress(CLEAN.encode()), "a.csv.gz")
    saved(tmp_path, "Label;Task;Worker\nx;9;c\n", "b.csv")
    assert read(tmp_path) == [*VOTES, ("9", "c", "x")]
    assert read(tmp_path / "*.gz") == VOTES


@pytest.mark.portable
def test_spark_reads_large_files_line_by_line_and_in_parallel(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(spark_files, "WHOLE_FILE_BYTES", 0)
    monkeypatch.setattr("spark_lax.io.tidying._REMEMBERED_BYTES", 0)
    rows = sorted((f"t{at}", "wé", "x" + str(at % 3)) for at in range(300))
    plain = saved(tmp_path, ("Title\r\n" + delimited_text(rows, ",", "\r\n")).encode("utf-8-sig"))
    spanning = [(f"a\n\n{task}", *rest) for task, *rest in rows]
    spark.conf.set("spark.sql.files.maxPartitionBytes", "2000")
    try:
        votes = sl.read_votes(spark, plain)
        assert votes.select(F.spark_partition_id()).distinct().count() > 1
        assert triples(votes) == rows
        assert triples(sl.read_votes(spark, saved(tmp_path, delimited_text(spanning, ",", "\n"), "b.csv"))) == spanning
        assert triples(sl.read_votes(spark, saved(tmp_path, FORMS["utf-16 tabs"], "c.csv"))) == VOTES
    finally:
        spark.conf.unset("spark.sql.files.maxPartitionBytes")


@pytest.mark.portable
def test_spark_reads_every_ordinary_form(spark, tmp_path):
    forms = [content for name, content in FORMS.items() if "synonyms" not in name]  # A folder has one header.
    for at, content in enumerate(forms):
        saved(tmp_path, content, f"my [{at}] vötes.csv")
    assert triples(sl.read_votes(spark, tmp_path)) == sorted(VOTES * len(forms))
    assert triples(sl.read_votes(spark, saved(tmp_path, JSON_FORMS["utf-16 array"], "votes.json"))) == VOTES
    with pytest.raises(sl.InputError, match=r"^'v.csv', row 3 \('2,a,x,y'\): it has more fields"):
        sl.read_votes(spark, saved(tmp_path, "task,worker,label\n1,a,x\n2,a,x,y\n", "v.csv"))


cell = st.text(st.sampled_from("ab0é,;\t|\"\\'\n =#"), min_size=1, max_size=6).map(lambda text: f"<{text}>")
some_votes = st.lists(st.tuples(cell, cell, cell.map(lambda text: text.replace("\n", ""))), min_size=1, max_size=6)


def delimited_text(rows, separator, line_end):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=line_end).writerows([("task", "worker", "label"), *rows])
    return text.getvalue()


@settings(max_examples=200)
@given(some_votes, st.sampled_from(",;\t|"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
def test_the_dialect_is_found(rows, separator, encoding):
    text = delimited_text(rows, separator, "\r\n")
    found = dialect_of(text.encode(encoding), True, "file", ["task", "worker"], None, None)
    assert (found.separator, found.header) == (separator, ("task", "worker", "label"))
    assert text.encode(encoding).decode(found.encoding).lstrip("\ufeff") == text


@pytest.mark.parametrize("label", ["€", "نعم", "éééé", "👍"])
@pytest.mark.parametrize("rows", [1, 3, 10, 200])
def test_valid_utf_8_is_never_taken_for_windows_text(label, rows):
    text = "task,worker,label\n" + "".join(f"t{at},w,{label}\n" for at in range(rows))
    assert dialect_of(text.encode(), True, "file", ["task"], None, None).encoding == "utf_8"


@pytest.mark.parametrize("form", [",|utf-8|\n", ";|cp1252|\r\n", "\t|utf-16|\r\n", "json", "jsonl", "xlsx"])
@settings(max_examples=30)
@given(rows=some_votes)
def test_random_tables_are_read_back(form, rows):
    objects = [dict(zip(("task", "worker", "label"), row, strict=True)) for row in rows]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"votes.{form if form.isalpha() else 'csv'}")
        if form == "xlsx":
            book = openpyxl.Workbook()
            for row in [("task", "worker", "label"), *rows]:
                book.active.append(row)
            book.save(path)
        elif form.isalpha():
            path.write_text(json.dumps(objects, indent=1) if form == "json" else "\n".join(map(json.dumps, objects)))
        else:
            separator, encoding, line_end = form.split("|")
            path.write_bytes(delimited_text(rows, separator, line_end).encode(encoding))
        assert read(path, exact_labels=True) == sorted(rows)


def test_a_workbook_with_a_title_numbers_and_other_sheets(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    for row in (["Votes of May"], [], ["Task", "Annotator", "Answer"], [7, "a", 1.0], [], ["007", "a", True]):
        sheet.append(row)
    book.save(tmp_path / "votes.xlsx")
    assert read(tmp_path / "votes.xlsx") == [("007", "a", "true"), ("7", "a", "1")]
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", 10)
    with pytest.raises(sl.InputError, match="over the limit for a workbook"):
        read(tmp_path / "votes.xlsx")


def test_spellings_of_a_label_are_one_class_but_ids_are_exact(tmp_path):
    path = saved(tmp_path, "task,worker,label\nT,a,Cat\nt,A,cat\nt,a,Cat\n1,a,1\n1.0,a,1.0\n")
    assert read(path) == [("1", "a", "1"), ("1.0", "a", "1"), ("T", "a", "Cat"), ("t", "A", "Cat"), ("t", "a", "Cat")]
    with sl.aggregate(sl.read_votes(path, classes=["CAT"])) as result:
        assert result.summary["classes"] == ["1", "CAT"]
        assert "'1.0' as '1'" in result.summary["notes"][0]
    assert len({label for _, _, label in read(path, exact_labels=True)}) == 4


def test_spaces_within_a_label_do_not_split_it_and_a_worker_spelled_twice_is_named(tmp_path):
    path = saved(tmp_path, "task,worker,label\n1,Bob,red dog\n1,ann,red\u00a0dog\n1,cy,red  dog\n2,bob,red dog\n")
    summary = sl.aggregate(sl.read_votes(path)).summary
    assert summary["classes"] == ["red dog"]
    assert "different workers: 'Bob' and 'bob'" in summary["warnings"][-1]


@pytest.mark.parametrize(
    ("times", "options"),
    [
        (["2026-02-01 10:00", "2026-02-13T10:00:00Z"], {}),
        (["01.02.2026 10:00", "13.02.2026 10:00"], {}),
        (["2/1/26 10:00 AM", "2/13/26 10:00 AM"], {}),
        (["1 Feb 2026 10:00", "Fri Feb 13 02:00:00 PST 2026"], {}),
        (["01/02/2026 10:00", "2026/02/13 10:00"], {"day_first": True}),
    ],
)
def test_date_spellings(times, options):
    table = frame(
        None, [("t", "a", "x", time) for time in times], "task string, worker string, label string, at string"
    )
    votes = sl.read_votes(table, time_col="at", **options)
    assert list(votes["lax_time"].dt.strftime("%m-%d %H")) == ["02-01 10", "02-13 10"]


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("v.csv", "task,worker,label\n1,a,x\n2,a,x,y\n", {}, r"'v.csv', row 3 \('2,a,x,y'\): it has more fields"),
        ("v.csv", 'task,worker,label\n1,a,"x\n2,a,y\n', {}, "line 2: a quote is opened and never closed"),
        ("v.csv", "task,worker,answer,response\n1,a,x,y\n", {}, "could be the label: answer, response"),
        ("v.csv", "task,worker,label,Label\n1,a,x,y\n", {}, "Several columns could be the label"),
        (
            "v.csv",
            "task,worker,label,at\n1,a,x,01/02/2026\n",
            {"time_col": "at"},
            "whether the day or the month comes first",
        ),
        ("v.csv", "task,worker,label,at\n1,a,x,soon\n", {"time_col": "at"}, "holds 'soon', which is no date"),
        ("v.csv", "", {}, "is empty"),
        ("v.csv", "task,worker,label\n1,a," + "x" * 1_000_001, {}, "more than 1,000,000 characters"),
        ("v.csv", ",".join(f"c{at}" for at in range(2001)), {}, "the limit is 2,000"),
        ("v.jsonl", '{"task": 1, "worker": 1, "label": 1}\n{"task": 2,\n', {}, "not valid JSON"),
        ("v.json", "[" * 500_000 + "]" * 500_000, {}, "nested too deeply"),
        ("v.parquet", "text", {}, "Cannot read .* as parquet"),
        ("v.xlsx", "text", {}, "not an xlsx workbook"),
        ("v.dat", CLEAN, {}, "Cannot tell the format"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_ambiguous_or_broken_files_are_refused_with_the_place(tmp_path, name, content, options, message):
    with pytest.raises(sl.InputError, match=message):
        read(saved(tmp_path, content, name), **options)


@pytest.mark.parametrize(
    "format", ["parquet", "orc", pytest.param("delta", marks=[pytest.mark.delta, pytest.mark.slow])]
)
def test_typed_files_are_taken_exactly(spark, tmp_path, format):
    rows = [(1, "a", " X"), (2, "a", "x")]
    table = frame(spark, rows, "item_id int, annotator string, answer string")
    table.write.format(format).partitionBy("item_id").save(str(tmp_path / "votes"))
    assert triples(sl.read_votes(spark, tmp_path / "votes")) == rows
    if format != "delta":
        assert read(tmp_path / "votes") == rows


@settings(max_examples=150)
@given(some_votes, st.integers(1, 40), st.sampled_from(["\n", "\r\n", "\r"]), st.booleans())
def test_a_block_may_end_anywhere(rows, size, line_end, has_blank_rows):
    rows = [(task, worker, label) for task, worker, label in rows if "\n" not in task + worker or line_end != "\r"]
    with tempfile.TemporaryDirectory() as folder, patch.object(csv_rows, "BLOCK_CHARACTERS", size):
        written = [each for row in rows for each in [row, *[("", "", "")] * has_blank_rows]]
        assert read(saved(Path(folder), delimited_text(written, ",", line_end)), exact_labels=True) == sorted(rows)


def test_encoding_separator_and_sheet_can_be_named(cli, tmp_path):
    path = saved(tmp_path, "task:worker:label\n1:a:да, нет\n".encode("cp1251"))
    assert read(path, encoding="cp1251", separator=":") == [("1", "a", "да, нет")]
    assert (
        "Classes: да, нет"
        in cli(
            "aggregate", path, "--output", tmp_path / "out", "--no-report", "--encoding", "cp1251", "--separator", ":"
        )[1]
    )
    for options, message in (({"encoding": "utf-9"}, "Cannot read .* as utf-9"), ({"separator": "::"}, "one ASCII")):
        with pytest.raises(sl.InputError, match=message):
            read(path, **options)
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("Round 2")):
        sheet.append(["task", "worker", "label"])
        sheet.append(["1", "a", sheet.title])
    book.save(tmp_path / "votes.xlsx")
    assert read(tmp_path / "votes.xlsx", sheet="round 2") == [("1", "a", "Round 2")]
    for options in ({}, {"sheet": "Round 3"}):
        with pytest.raises(sl.InputError, match="has the sheets Sheet, Round 2"):
            read(tmp_path / "votes.xlsx", **options)


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("inner", ",;|")
def test_names_and_cells_may_hold_another_separator(tmp_path, separator, inner):
    question = f"Topic: law{inner} order{inner} courts{inner} police{inner} jail"
    rows = [["user", "nr", "text", question], ["u", "1", f"one{inner} two", "yes"], ["u", "2", "three", "no"]]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    path = saved(tmp_path, text.getvalue())
    assert read(path, task_col="nr", worker_col="user", label_col=question) == [("1", "u", "yes"), ("2", "u", "no")]
    with pytest.raises(sl.InputError, match="The table has: user, nr, text, Topic"):
        read(path)
