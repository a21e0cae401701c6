"""The notebooks and the examples in the docs are run as they stand."""

import re
import runpy

import pytest

from tests.sessions import ROOT


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["quick_start", "fairness", "judges", pytest.param("nightly", marks=pytest.mark.delta)]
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


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", ["README.md", "docs/guide.md", "docs/judges.md", "docs/answers.md", "docs/agreement.md"]
)
def test_the_examples_of_a_page_run(spark, tmp_path, monkeypatch, page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    names = {"spark": spark}
    exec("\n".join(blocks).replace('"out/', f'"{tmp_path}/'), names)
    assert names["result"].summary["tasks"]
    names["result"].release()


def test_the_docs_link_only_to_files_that_exist():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
