"""The notebooks are run as they stand."""

import runpy

import pytest

from tests.sessions import ROOT


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["quick_start", "fairness", "judges", "loop", pytest.param("nightly", marks=pytest.mark.delta)]
)
def test_a_notebook_runs(spark, tmp_path, monkeypatch, name):
    notebook, tables, pages = ROOT / "notebooks" / f"{name}.py", [], []
    assert notebook.read_text().startswith("# Databricks notebook source\n")
    monkeypatch.setenv("SPARK_LAX_FOLDER", str(tmp_path))
    given = {"spark": spark, "display": lambda table: tables.append(table.take(3)), "displayHTML": pages.append}
    runpy.run_path(str(notebook), given)
    assert tables
    assert all(tables)
    assert "Label report" in pages[0]
