"""The README and the docs are run as they stand, and show what their examples print."""

import re

import pytest

from spark_lax.cli.parser import parse
from tests.docs.pages import blocks_of, commands_in, needs_spark, with_outputs
from tests.sessions import ROOT

PAGES = {
    str(path.relative_to(ROOT)): path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


def marks_of(name):
    if needs_spark(PAGES[name]):
        return [pytest.mark.slow, pytest.mark.spark, pytest.mark.delta]
    return [] if name == "README.md" else [pytest.mark.slow]


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=marks_of(name))
        for name, page in PAGES.items()
        if blocks_of(page, "python") or blocks_of(page, "console")
    ],
)
def test_a_page_shows_what_its_examples_print(name, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spark = request.getfixturevalue("spark") if needs_spark(PAGES[name]) else None
    assert with_outputs(PAGES[name], spark) == PAGES[name]


def test_a_wrong_output_is_noticed():
    page = "```python\nprint(1 + 1)\n```\n\n```text\n{}\n```\n"
    assert with_outputs(page.format(3)) == page.format(2)


@pytest.mark.parametrize("name", PAGES)
def test_the_commands_that_cannot_be_run_here_have_real_flags(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    for body in blocks_of(PAGES[name], "sh"):
        for words in commands_in(body):
            if words[:1] == ["spark-lax"]:
                assert parse(words[1:])["command"] == words[1]


@pytest.mark.parametrize("name", PAGES)
def test_a_page_links_only_to_files_that_exist(name):
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", PAGES[name]):
        assert ((ROOT / name).parent / target).exists()
