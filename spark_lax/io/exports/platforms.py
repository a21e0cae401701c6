"""The exports of labelling platforms, each as a declaration. Column names here are glob patterns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from spark_lax.engines.base import FileSplit, Table
from spark_lax.engines.sampling import sample_table
from spark_lax.io.exports import images, nested, open_answers, tagged_tokens, zooniverse
from spark_lax.io.text.json_files import Flatten
from spark_lax.io.text.json_records import Record
from spark_lax.votes.choices import questions_in
from spark_lax.votes.names import SYNONYMS, matching, plain

# Holds the name of a row's file, where that is its worker.
FILE_COLUMN = "lax_file"


class Rejection(NamedTuple):
    """A row whose column has this value is rejected for this reason."""

    column: str
    value: str
    reason: str


@dataclass(frozen=True)
class Export:
    task: str
    worker: str
    label: str
    # The first of these that the export has gives the time.
    times: tuple[str, ...]
    # Columns that mark a file as this export; by default its task and worker.
    signature: tuple[str, ...] = ()
    # Further columns, spelled exactly, that put it beyond doubt, where other tables could have the signature too.
    proof: tuple[str, ...] = ()
    # The platform's own columns, which are no answers.
    not_label: tuple[str, ...] = ()
    rejections: tuple[Rejection, ...] = ()
    # The column of known answers, from the name of the label column.
    gold: Callable[[str], str] | None = None
    # A column that is true where the row's own answer is the known one.
    is_gold: str | None = None
    month_first: bool = False
    # Whether an answer can be JSON text such as {"choices": ["a"]}.
    has_choices: bool = False
    # See `forms`: the column of JSON, and what reads it.
    form: tuple[str, Callable[[str], dict[str, Any]]] | None = None
    # Whether a question without an answer was not asked, where it could be an empty choice.
    skips_questions: bool = False
    # Whether each worker has a file, named after them.
    by_file: bool = False
    # Whether the ids of tasks hold only within one project.
    numbers_each_project: bool = False
    # A column of nested JSON, and a key within it, that mark a file as this export.
    json_signature: tuple[str, str] | None = None
    flatten: Flatten | None = None
    # Takes the place of `flatten` for spans, boxes, text and paths. It is given the kind first.
    flatten_open: Callable[[str, Record, str], Iterator[Record]] | None = None
    # Reads a file that is neither JSON nor a table.
    rows_of_file: Callable[[FileSplit], Iterator[Record]] | None = None
    # The only kind of answer that it can hold.
    kind: str | None = None

    @property
    def header_names(self) -> list[str]:
        return [self.task, self.worker, *self.times, *self.signature]


EXPORTS = {
    "mturk": Export(
        task="HITId",
        worker="WorkerId",
        label="Answer.*",
        times=("SubmitTime",),
        form=("Answer.taskAnswers", questions_in),
        rejections=(Rejection("AssignmentStatus", "rejected", "rejected on the platform"),),
    ),
    "toloka": Export(
        task="INPUT:*",
        worker="ASSIGNMENT:worker_id",
        label="OUTPUT:*",
        times=("ASSIGNMENT:submitted", "ASSIGNMENT:started"),
        rejections=(Rejection("ASSIGNMENT:status", "rejected", "rejected on the platform"),),
        gold=lambda label: "GOLDEN:" + label.partition(":")[2],
    ),
    "appen": Export(
        task="_unit_id",
        worker="_worker_id",
        label="*",
        times=("_created_at",),
        signature=("_unit_id", "_worker_id", "_id"),
        not_label=("_*", "*_gold", "*_gold_reason", "orig_*"),
        rejections=(Rejection("_tainted", "true", "tainted"),),
        gold=lambda label: f"{label}_gold",
        month_first=True,
    ),
    "label-studio": Export(
        task="id",
        worker="annotator",
        label="*",
        times=("updated_at",),
        signature=("id", "annotator", "annotation_id"),
        proof=("lead_time",),
        not_label=(
            *("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"),
            *("was_cancelled", "ground_truth", "data.*", "marks.*", open_answers.LABEL_STUDIO_TASK),
        ),
        rejections=(Rejection("was_cancelled", "true", "cancelled"),),
        is_gold="ground_truth",
        has_choices=True,
        numbers_each_project=True,
        json_signature=("annotations", "result"),
        flatten=nested.label_studio_rows,
        flatten_open=open_answers.label_studio_rows,
    ),
    "sagemaker": Export(
        task="index",
        worker="workerId",
        label=nested.QUESTION + "*",
        times=("submissionTime",),
        signature=("index", "workerId", "submissionTime"),
        json_signature=("answers", "answerContent"),
        flatten=nested.sagemaker_rows,
    ),
    "zooniverse": Export(
        task="subject_ids",
        worker="user_name",
        label="Answer.*",
        times=("created_at",),
        signature=("subject_ids", "user_name", "annotations"),
        rejections=(Rejection(zooniverse.OTHER_WORKFLOW, "true", "another workflow"),),
        is_gold="gold_standard",
        has_choices=True,
        form=("annotations", zooniverse.tasks_in),
        skips_questions=True,
    ),
    "prodigy": Export(
        task="_task_hash",
        worker="_annotator_id",
        label=nested.QUESTION + "*",
        times=("_timestamp",),
        signature=("_task_hash", "answer"),
        rejections=(
            Rejection("passed_over", "ignore", "ignored"),
            Rejection("refused", "reject", "rejected by the annotator"),
        ),
        has_choices=True,
        flatten=nested.prodigy_rows,
        flatten_open=open_answers.prodigy_rows,
    ),
    "doccano": Export(
        task="id",
        worker=FILE_COLUMN,
        label="label",
        times=(),
        signature=("id", "text", "label", "Comments"),
        proof=("Comments",),
        has_choices=True,
        flatten=nested.doccano_rows,
        flatten_open=open_answers.doccano_rows,
        not_label=("Comments",),
        by_file=True,
        numbers_each_project=True,
    ),
    "coco": Export(
        task="image",
        worker=FILE_COLUMN,
        label="boxes",
        times=(),
        signature=("images", "annotations", "categories"),
        flatten=images.coco_rows,
        by_file=True,
        kind="boxes",
    ),
    "cvat": Export(
        task="image",
        worker=FILE_COLUMN,
        label="boxes",
        times=(),
        rows_of_file=images.cvat_rows,
        by_file=True,
        kind="boxes",
    ),
    "bio": Export(
        task="sentence",
        worker=FILE_COLUMN,
        label="tags",
        times=(),
        rows_of_file=tagged_tokens.sentence_rows,
        by_file=True,
        kind="spans",
    ),
}


def columns_like(columns: Sequence[str], *patterns: str) -> list[str]:
    """Case and spacing are ignored, but not a leading underscore, which tells Appen's `_id` from `id`."""

    def spelled(name: str) -> str:
        return "_" + plain(name) if name.startswith("_") else plain(name)

    def is_like(name: str, pattern: str) -> bool:
        if "*" in pattern:
            return fnmatchcase(name.strip().lower(), pattern.lower())
        return spelled(name) == spelled(pattern)

    return [name for name in columns if any(is_like(name, pattern) for pattern in patterns)]


class Recognised(NamedTuple):
    format: str
    is_certain: bool


def recognise_export(table: Table, is_json: bool) -> Recognised | None:
    """The export that has this table's columns. A table with `task`, `worker` and `label` is none."""
    if all(matching(table.names, [role]) for role in ("task", "worker", "label")):
        return None
    for name, export in EXPORTS.items():
        signature = export.signature or (export.task, export.worker)
        if all(columns_like(table.names, pattern) for pattern in signature):
            # doccano's files name no worker, and its other columns are common ones.
            may_be_homemade = export.by_file and (not is_json or matching(table.names, SYNONYMS["worker"]))
            return Recognised(name, is_certain=set(export.proof) <= set(table.names) and not may_be_homemade)
        if is_json and export.json_signature and _has_nested_key(table, *export.json_signature):
            return Recognised(name, is_certain=True)
    return None


def _has_nested_key(table: Table, column: str, key: str) -> bool:
    columns = columns_like(table.names, column)[:1]
    return bool(columns) and any(f'"{key}"' in cell for cell in sample_table(table, columns).filled(columns[0]))
