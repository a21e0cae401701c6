"""The site's generated pages: the README as its front page, the Python reference, the summaries and the commands."""

import inspect
import re
import typing
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

import spark_lax
from spark_lax.cli.commands import COMMANDS
from spark_lax.cli.parser import help_of

ROOT = Path(__file__).parent.parent
# A link from a page to a file of the repository, such as a script. The site gets a copy of it.
_OUTSIDE_LINK = re.compile(r"\]\(\.\./([^)#]+)\)")
_COMMENTED_KEYS = re.compile(r"((?:^    # .*\n)+)((?:^    \w+: .*\n)+)", re.MULTILINE)
_STAGES = ("LabelAggregator", "LabelAggregatorModel", "FairCrowd", "FairCrowdModel")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = {
        "index.md": _front_page(),
        "python.md": _python_reference(),
        "summaries.md": _summary_reference(),
        "commands.md": _command_reference(),
    }
    for name, text in pages.items():
        files.append(File.generated(config, name, content=text))
    linked = {path for page in files.documentation_pages() for path in _OUTSIDE_LINK.findall(page.content_string)}
    for path in sorted(linked):
        if (ROOT / path).is_file():
            files.append(File.generated(config, f"files/{path}.txt", abs_src_path=str(ROOT / path)))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    return _OUTSIDE_LINK.sub(r"](files/\1.txt)", markdown)


def _front_page() -> str:
    """The README's links start from the top of the repository, and a page's from docs/."""
    readme = re.sub(r"\]\((?!https?:|#)", "](../", (ROOT / "README.md").read_text())
    return readme.replace("](../docs/", "](")


def _python_reference() -> str:
    sections: dict[str, list[str]] = {"Functions": [], "Classes": [], "Errors and warnings": []}
    for name in spark_lax.__all__:
        value = getattr(spark_lax, name)
        if inspect.isfunction(value):
            section = "Functions"
        elif not inspect.isclass(value) or typing.is_typeddict(value):
            continue
        elif issubclass(value, Exception):
            section = "Errors and warnings"
        else:
            section = "Classes"
        sections[section].append(f"{value.__module__}.{value.__qualname__}")
    sections["Charts"] = [f"spark_lax.report.charts.{name}" for name in spark_lax.charts.__all__]
    sections["Pipeline stages"] = [f"spark_lax.ml.{name}" for name in _STAGES]
    lines = ["# Python", "The examples assume `import os`, `import pandas as pd` and `import spark_lax as sl`."]
    for title, paths in sections.items():
        lines += [f"## {title}", *(f"::: {path}" for path in paths)]
    return "\n\n".join(lines)


def _summary_reference() -> str:
    """The exported summaries, and after them those that they hold."""
    lines = ["# Summaries", "Each is a plain dictionary that JSON can hold."]
    exported = [getattr(spark_lax, name) for name in spark_lax.__all__]
    summaries = list(filter(typing.is_typeddict, exported))
    # The list grows while it is walked.
    for summary in summaries:
        lines += [f"## {summary.__name__}", inspect.getdoc(summary) or "", _table_of_keys(summary)]
        for annotation in typing.get_type_hints(summary).values():
            summaries += [inner for inner in _summaries_in(annotation) if inner not in summaries]
    return "\n\n".join(lines)


def _summaries_in(annotation: object) -> list[object]:
    if typing.is_typeddict(annotation):
        return [annotation]
    return [inner for argument in typing.get_args(annotation) for inner in _summaries_in(argument)]


def _table_of_keys(summary: type) -> str:
    rows = ["| keys | meaning |", "|---|---|"]
    described = set()
    for comment, keys in _commented_keys(summary):
        rows.append(f"| {', '.join(f'`{key}`' for key in keys)} | {comment} |")
        described.update(keys)
    if missing := summary.__annotations__.keys() - described:
        raise ValueError(f"No comment describes the keys {sorted(missing)} of {summary.__name__}. Put one above them.")
    return "\n".join(rows)


def _commented_keys(summary: type) -> list[tuple[str, list[str]]]:
    """In the source of a summary, a comment describes the keys from there to the next comment."""
    module = inspect.getmodule(summary)
    source = inspect.getsource(summary)
    base_names = source.partition("(")[2].partition(")")[0].split(", ")
    bases = filter(typing.is_typeddict, (getattr(module, name, None) for name in base_names))
    groups = [group for base in bases for group in _commented_keys(base)]
    for comments, keys in _COMMENTED_KEYS.findall(source):
        groups.append((" ".join(re.findall(r"# (.*)", comments)), re.findall(r"^    (\w+):", keys, re.MULTILINE)))
    return groups


def _command_reference() -> str:
    lines = ["# Commands", f"```text\n{help_of(None)}```"]
    for name in COMMANDS:
        lines += [f"## {name}", f"```text\n{help_of(name)}```"]
    return "\n\n".join(lines)
