"""From the rows of an export to each one's task, label, gold, and any reason to reject it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import combine_chunks, only_where
from spark_lax.engines.tables import Made
from spark_lax.errors import InputError
from spark_lax.io.exports.open_answers import OpenAnswer
from spark_lax.io.exports.platforms import Export, Rejection
from spark_lax.io.exports.rectangles import IMAGE_HEIGHT, IMAGE_WIDTH
from spark_lax.io.layouts.cells import parse_cell
from spark_lax.io.marks import MAY_HOLD_MARKS, holds_marks, marks_error
from spark_lax.votes.choices import SEVERAL, choices_in
from spark_lax.votes.text import as_text, each_distinct, encodable, json_text

TASK = "\0task"
LABEL = "\0label"
LEFT_OUT = "\0left out"
GOLD = "\0gold"
_OPEN_ANSWER = pa.struct([(name, pa.string()) for name in OpenAnswer._fields])
_JSON_ESCAPES = re.compile(r"\\(?:\\|u(00[01][a-f]))")


@dataclass(frozen=True)
class AnswerReader:
    export: Export
    tasks: Sequence[str]
    label: str
    has_choices: bool
    # By the column that it looks at.
    rejections: Mapping[str, Rejection]
    gold: str | None
    is_gold: str | None
    is_multi: bool
    # For spans, boxes, text and paths: reads one cell.
    read_open: Callable[[str], OpenAnswer] | None = None
    # Whether the answers tell the size of their image.
    has_image_size: bool = False

    @property
    def inputs(self) -> list[str]:
        return [*self.tasks, self.label, *self.rejections, *filter(None, [self.gold, self.is_gold])]

    @property
    def made(self) -> list[str]:
        """The columns that differ from the export's own."""
        is_needed = {
            TASK: len(self.tasks) > 1,
            LABEL: bool(self.has_choices or self.read_open),
            LEFT_OUT: bool(self.rejections or self.has_choices or self.read_open),
            IMAGE_WIDTH: self.has_image_size,
            IMAGE_HEIGHT: self.has_image_size,
            GOLD: bool(self.gold or self.is_gold),
        }
        return [name for name in is_needed if is_needed[name]]

    def __call__(self, rows: pa.Table) -> Made:
        nothing = pa.nulls(len(rows), pa.string())
        answers = _cells_as_text(rows[self.label])
        if not self.read_open:
            self._refuse_marks(answers)
        if self.export.by_file and not self.read_open:
            _refuse_shared_export(answers)
        reasons = [
            pc.if_else(_equals(rows[name], rejection.value), rejection.reason, nothing)
            for name, rejection in self.rejections.items()
        ]
        if self.export.skips_questions:
            reasons.append(pc.if_else(answers.is_null(), "blank label", nothing))
        image_size = {}
        if self.read_open:
            read = each_distinct(answers, self.read_open, _OPEN_ANSWER)
            answers, fault, image_size[IMAGE_WIDTH], image_size[IMAGE_HEIGHT] = read.flatten()
            reasons.append(fault)
        elif self.has_choices and self.is_multi:
            answers = each_distinct(answers, _all_choices)
        elif self.has_choices:
            has_several = each_distinct(answers, lambda text: len(choices_in(text)) > 1, pa.bool_())
            reasons.append(pc.if_else(has_several, SEVERAL, nothing))
            answers = pc.if_else(has_several, answers, each_distinct(answers, _only_choice))

        made = {LABEL: answers, LEFT_OUT: pc.coalesce(*reasons, nothing), **image_size}
        if len(self.tasks) > 1:
            made[TASK] = join_task_parts([combine_chunks(rows[name]) for name in self.tasks])
        if self.gold:
            # Appen lists several accepted answers on separate lines; then none is the one known answer.
            gold = as_text(rows[self.gold])
            is_one_answer = self.is_multi or self.read_open
            made[GOLD] = gold if is_one_answer else only_where(pc.invert(pc.match_substring(gold, "\n")), gold)
        if self.is_gold:
            made[GOLD] = only_where(pc.and_(_equals(rows[self.is_gold], "true"), made[LEFT_OUT].is_null()), answers)
        return made

    def _refuse_marks(self, answers: pa.Array) -> None:
        for answer in answers.filter(pc.match_substring_regex(answers, MAY_HOLD_MARKS)).unique().to_pylist():
            if holds_marks(parse_cell(answer)):
                raise marks_error(f"'{self.label}'", answer)


def join_task_parts(parts: list[pa.Array]) -> pa.Array:
    """JSON keeps the parts of a task apart, whatever they contain. Label stores hold this spelling."""
    if not all(pa.types.is_integer(part.type) for part in parts):
        parts = list(map(as_text, parts))
    return pa.array(map(_task_text, zip(*(part.to_pylist() for part in parts), strict=True)), pa.string())


def _task_text(parts: tuple[object, ...]) -> str | None:
    if all(part is None for part in parts):
        return None
    # Spark spells these escapes in capitals.
    return _JSON_ESCAPES.sub(lambda match: f"\\u{match[1].upper()}" if match[1] else match[0], str(json_text(parts)))


def _refuse_shared_export(answers: pa.Array) -> None:
    """One worker cannot choose a class twice. doccano's CSV puts # between the classes."""
    for answer in answers.unique().drop_null().to_pylist():
        choices = choices_in(answer) if answer.startswith("[") else list(filter(None, answer.split("#")))
        if len(set(choices)) < len(choices):
            raise InputError(
                f"The answer {answer[:80]} names a class twice, so this is the shared export of a collaborative "
                "project, in which a list holds the votes of all users. Read it with format='lists' (--format lists) "
                "or, to learn how good each user is, export a file for each."
            )


def _cells_as_text(cells: pa.ChunkedArray) -> pa.Array:
    """An export that was loaded as a frame may have lists where its file has JSON."""
    if pa.types.is_nested(cells.type):
        return pa.array(map(json_text, cells.to_pylist()), pa.string())
    return as_text(cells)


def _equals(values: pa.ChunkedArray, word: str) -> pa.Array:
    return pc.equal(pc.utf8_lower(as_text(values)), word)


def _all_choices(answer: str) -> str:
    return encodable(str(json_text([choice for choice in choices_in(answer) if choice])))


def _only_choice(answer: str) -> str | None:
    choice = next(iter(choices_in(answer)), None)
    return choice and encodable(choice)
