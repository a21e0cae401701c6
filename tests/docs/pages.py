"""Runs the examples of a page of the docs, in order and in one folder.

```python              is run. What it prints must be the ```text block that follows it, if it prints anything.
```console             each line that begins with "$ " is run, and the other lines are what it prints.
```csv title="a.csv"   is written to that file, as is a block of any other language that has a title.
```sh                  is not run, as it needs a cluster or the user's own files. Its flags are checked.

`python -m tests.docs.pages docs/tutorial.md` writes the outputs of today into a page.
"""

import io
import os
import re
import shlex
import sys
import tempfile
import warnings
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

import spark_lax as sl
from spark_lax.cli import main

_BLOCK = re.compile(
    r"^```(?P<language>\w*)(?: title=\"(?P<title>[^\"]+)\")?\n(?P<body>.*?)^```\n", re.MULTILINE | re.DOTALL
)
_AS_IN_A_WIDE_TERMINAL = ("display.width", 120, "display.max_columns", 20)


@dataclass(frozen=True)
class Block:
    language: str
    title: str | None
    body: str

    def __str__(self):
        title = f' title="{self.title}"' if self.title else ""
        return f"```{self.language}{title}\n{self.body}```\n"


def pieces_of(page):
    """The page as prose and blocks in turn."""
    pieces = []
    end = 0
    for match in _BLOCK.finditer(page):
        pieces += [page[end : match.start()], Block(**match.groupdict())]
        end = match.end()
    return [*pieces, page[end:]]


def blocks_of(page, language):
    return [piece.body for piece in pieces_of(page) if isinstance(piece, Block) and piece.language == language]


def needs_spark(page):
    return any(re.search(r"\bspark\b(?![-_])", body) for body in blocks_of(page, "python"))


def with_outputs(page, spark=None):
    """The page as it is when every output is today's. It works in the current folder."""
    names = {"spark": spark, "__name__": "__main__"}
    pieces = pieces_of(page)
    result = []
    while pieces:
        piece = pieces.pop(0)
        if isinstance(piece, str):
            result.append(piece)
        elif piece.title:
            Path(piece.title).parent.mkdir(parents=True, exist_ok=True)
            Path(piece.title).write_text(piece.body, encoding="utf-8")
            result.append(piece)
        elif piece.language == "console":
            result.append(replace(piece, body="".join(_session(piece.body))))
        elif piece.language == "python":
            result.append(piece)
            if len(pieces) > 1 and pieces[0] == "\n" and pieces[1].language == "text" and not pieces[1].title:
                del pieces[:2]
            if printed := _printed(exec, piece.body, names):
                result += ["\n", Block("text", None, printed)]
        else:
            result.append(piece)
    return "".join(map(str, result))


def commands_in(body):
    """The words of each command. A line that ends in a backslash goes on in the next."""
    return [shlex.split(line.removeprefix("$ "), comments=True) for line in body.replace("\\\n", " ").splitlines()]


def _session(body):
    for command in re.findall(r"^\$ (?:.*\\\n)*.*\n", body, re.MULTILINE):
        ((program, *arguments),) = commands_in(command)
        assert program in ("spark-lax", "cat"), f"Only spark-lax and cat can be run: {command}"
        yield command + (_printed(_run, arguments) if program == "spark-lax" else _printed(_cat, arguments))


def _run(arguments):
    """The lines of progress are left out, as they hold times. An error's message is kept."""
    with redirect_stderr(io.StringIO()) as errors:
        main(arguments)
    for line in errors.getvalue().splitlines():
        if not line.startswith("["):
            print(line)


def _cat(patterns):
    for pattern in patterns:
        (path,) = Path().glob(pattern)
        print(path.read_text(encoding="utf-8-sig"), end="")


def _printed(function, *arguments):
    with (
        redirect_stdout(io.StringIO()) as output,
        pd.option_context(*_AS_IN_A_WIDE_TERMINAL),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore", sl.SparkLaxWarning)
        function(*arguments)
    text = output.getvalue().replace(os.getcwd() + os.sep, "").rstrip()
    return "".join(line.rstrip() + "\n" for line in text.splitlines())


if __name__ == "__main__":
    for path in [Path(name).resolve() for name in sys.argv[1:]]:
        with tempfile.TemporaryDirectory() as folder:
            session = None
            if needs_spark(path.read_text()):
                from tests import conftest, sessions  # noqa: F401

                session = sessions.classic(folder)
            with chdir(folder):
                path.write_text(with_outputs(path.read_text(), session))
