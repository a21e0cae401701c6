"""What a user can say about how a source is to be read. `read_votes` describes each option."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

Format = Literal[
    "csv", "tsv", "json", "jsonl", "parquet", "orc", "delta", "xlsx", "table",
    "wide", "survey", "counts", "lists",
    "mturk", "toloka", "appen", "label-studio", "sagemaker", "zooniverse", "prodigy", "doccano",
]  # fmt: skip
FORMATS: tuple[str, ...] = get_args(Format)

WIDE = "wide"
SURVEY = "survey"
COUNTS = "counts"
LISTS = "lists"


@dataclass(frozen=True)
class Named:
    """The columns that the user named."""

    task: str | None = None
    worker: str | None = None
    label: str | None = None
    time: str | None = None
    group: str | None = None
    question: str | None = None


@dataclass(frozen=True)
class TextOptions:
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Reading:
    format: str | None = None
    named: Named = field(default_factory=Named)
    text: TextOptions = field(default_factory=TextOptions)
    worker_cols: Sequence[str] = ()
    answer_cols: Sequence[str] = ()
    class_cols: Sequence[str] = ()
    list_separator: str | None = None
    exact_labels: bool = False
    classes: Sequence[str] = ()
    day_first: bool | None = None
    kind: str = "single"
    label_cols: Sequence[str] = ()
    worker_from_file: bool = False
    workflow: str | None = None
