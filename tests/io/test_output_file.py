"""One CSV file or workbook."""

import csv

import openpyxl
import pytest
from openpyxl.utils.escape import unescape

import spark_lax as sl
from spark_lax.engines import engine_for, table_of
from spark_lax.io import output_file
from spark_lax.io.output_file import OutputFile, folder_name_warnings
from tests.frames import frame

LABELS = [(10, "=1+1", 0.5), (9, 'é, "b"\nc', 1.0), (2**60, "a\x01\r_x0041_", 0.25)]


def write(session, path, rows=LABELS, overwrite=False, inputs=()):
    labels = table_of(frame(session, rows, "task long, label string, confidence double"), "labels")
    workers = table_of(frame(session, [("007", 3)], "worker string, votes long"), "workers")
    OutputFile(engine_for(session), path, overwrite, inputs).write({"labels": labels, "workers": workers})


def test_a_csv_file_has_the_labels_in_order(session, tmp_path):
    write(session, tmp_path / "new" / "Labels.CSV")
    with open(tmp_path / "new" / "Labels.CSV", encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["task", "label", "confidence"],
            ["9", 'é, "b"\nc', "1.0"],
            ["10", "'=1+1", "0.5"],
            [str(2**60), "a\x01\r_x0041_", "0.25"],
        ]
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["Labels.CSV"]


def test_a_workbook_has_a_sheet_for_each_table_and_text_stays_text(tmp_path):
    write(None, tmp_path / "run.xlsx")
    workbook = openpyxl.load_workbook(tmp_path / "run.xlsx")
    assert list(workbook["workers"].values) == [("worker", "votes"), ("007", 3)]
    labels = workbook["labels"]
    assert [(cell.value, cell.data_type) for cell in labels[3]] == [("10", "s"), ("=1+1", "s"), (0.5, "n")]
    assert (labels["A4"].value, unescape(labels["B4"].value)) == (str(2**60), "a\x01\r_x0041_")


def test_what_is_there_is_replaced_only_on_request_and_an_input_never(tmp_path):
    file = tmp_path / "labels.csv"
    file.write_text("mine")
    (tmp_path / "link.csv").symlink_to(file)
    with pytest.raises(sl.InputError, match="already exists"):
        write(None, file)
    with pytest.raises(sl.InputError, match="is also an input"):
        write(None, file, overwrite=True, inputs=["ml.votes", tmp_path / "link.csv"])
    assert file.read_text() == "mine"
    write(None, file, overwrite=True)
    assert "confidence" in file.read_text()


def test_what_a_workbook_cannot_hold_is_refused(tmp_path, monkeypatch):
    with pytest.raises(sl.InputError, match="'label' has text of more than 32,767"):
        write(None, tmp_path / "run.xlsx", [(1, "x" * 32_768, 1.0)])
    monkeypatch.setattr(output_file, "_MOST_ROWS", 2)
    with pytest.raises(sl.InputError, match="'labels' has 3 rows"):
        write(None, tmp_path / "run.xlsx")
    with pytest.raises(sl.InputError, match=r"must end in \.csv or \.xlsx"):
        write(None, tmp_path / "run.xls")
    assert list(tmp_path.iterdir()) == []


def test_a_folder_that_is_named_like_a_file_gets_a_warning():
    assert "--output-file" in str(folder_name_warnings("labels.csv")[0])
    assert folder_name_warnings("out") == []
