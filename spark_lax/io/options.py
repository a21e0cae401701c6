"""What a user can say about how a source is to be read. `read_votes` describes each option."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from spark_lax.votes.columns import split_task_names

Format = Literal[
    "csv", "tsv", "json", "jsonl", "parquet", "orc", "delta", "xlsx", "table",
    "wide", "survey", "counts", "lists",
    "mturk", "toloka", "appen", "label-studio", "sagemaker", "zooniverse", "prodigy", "doccano", "coco", "cvat", "bio",
]  # fmt: skip
FORMATS: tuple[str, ...] = get_args(Format)

WIDE = "wide"
SURVEY = "survey"
COUNTS = "counts"
LISTS = "lists"


@dataclass(frozen=True)
class Named:
    """The columns that the user named."""

    # One name, or several that `find_task` can split.
    task: str | None = None
    worker: str | None = None
    label: str | None = None
    time: str | None = None
    group: str | None = None
    question: str | None = None
    # The columns that the task was made from, once they have been found.
    task_parts: Sequence[str] = ()

    @property
    def header_names(self) -> list[str]:
        names = [self.task, self.worker, self.label, self.time, self.group, self.question]
        return [*filter(None, names), *split_task_names(self.task or "")]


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
    where: str | None = None
    params: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Query:
    """SQL that stands in the place of a path."""

    sql: str
