"""The pages of the site that are generated: the README as its front page, the Python reference and the commands."""

import inspect
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

import spark_lax
from spark_lax.cli.commands import COMMANDS
from spark_lax.cli.parser import help_of

ROOT = Path(__file__).parent.parent
# A link from a page to a file of the repository, such as a script. The site gets a copy of it.
_OUTSIDE_LINK = re.compile(r"\]\(\.\./([^)#]+)\)")
_STAGES = ("LabelAggregator", "LabelAggregatorModel", "FairCrowd", "FairCrowdModel")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = {"index.md": _front_page(), "python.md": _python_reference(), "commands.md": _command_reference()}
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
    sections: dict[str, list[str]] = {"Functions": [], "Classes": [], "Summaries": [], "Errors and warnings": []}
    for name in spark_lax.__all__:
        value = getattr(spark_lax, name)
        if inspect.isfunction(value):
            section = "Functions"
        elif not inspect.isclass(value):
            continue
        elif issubclass(value, Exception):
            section = "Errors and warnings"
        else:
            section = "Summaries" if issubclass(value, dict) else "Classes"
        sections[section].append(f"{value.__module__}.{value.__qualname__}")
    sections["Charts"] = [f"spark_lax.report.charts.{name}" for name in spark_lax.charts.__all__]
    sections["Pipeline stages"] = [f"spark_lax.ml.{name}" for name in _STAGES]
    lines = ["# Python", "The examples assume `import os`, `import pandas as pd` and `import spark_lax as sl`."]
    for title, paths in sections.items():
        lines += [f"## {title}", *(f"::: {path}" for path in paths)]
    return "\n\n".join(lines)


def _command_reference() -> str:
    lines = ["# Commands", f"```text\n{help_of(None)}```"]
    for name in COMMANDS:
        lines += [f"## {name}", f"```text\n{help_of(name)}```"]
    return "\n\n".join(lines)
