"""The shapes that votes come in, each reduced to which expression plays which role."""

from dataclasses import dataclass, field

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_lax.engine.columns import column, is_blank, own_name, text_column
from spark_lax.engine.layout import GOLD_COL, LEFT_OUT_COL
from spark_lax.errors import InputError, listed
from spark_lax.io import names
from spark_lax.io.exports import Export, columns_like
from spark_lax.io.nested import QUESTION

_NOT_WORKERS = (*names.SYNONYMS["task"], *names.SYNONYMS["truth"], "id", "text", "group")
_NOT_WORKERS += ("note", "notes", "comment", "comments", "remark", "remarks")


@dataclass(frozen=True)
class Named:
    """The columns that the user named."""

    task: str | None = None
    worker: str | None = None
    label: str | None = None
    time: str | None = None
    group: str | None = None


@dataclass(frozen=True)
class Shape:
    frame: DataFrame
    roles: dict[str, Column]
    # The columns that the roles replace.
    used: list[str]
    time: str | None = None
    extras: dict[str, Column] = field(default_factory=dict)

    def votes(self) -> DataFrame:
        """`task`, `worker` and `label`, and the other columns as they were."""
        ours = self.roles | self.extras
        others = [name for name in self.frame.columns if name not in self.used and name not in self.extras]
        taken = [*ours, *others]
        renamed = {name: own_name(f"source_{name}", taken) if name.lower() in ours else name for name in others}
        return self.frame.select(
            *(value.alias(name) for name, value in ours.items()),
            *(column(old).alias(new) for old, new in renamed.items()),
        )


def long_shape(frame: DataFrame, given: Named) -> Shape:
    found: dict[str, str] = {}
    explicit = [
        names.for_role(frame.columns, role, name)
        for role in ("task", "worker", "label")
        if (name := getattr(given, role))
    ]
    for role in ("task", "worker", "label"):
        free = frame.columns if getattr(given, role) else [name for name in frame.columns if name not in explicit]
        found[role] = names.for_role(free, role, getattr(given, role))
    if len(set(found.values())) < len(found):
        raise InputError(f"One column is named for two roles ({listed(found.values())}). Give each its own column.")
    return Shape(frame, {role: column(name) for role, name in found.items()}, list(found.values()), _time(frame, given))


def wide_shape(frame: DataFrame, given: Named, worker_cols: list[str] | None, is_json: bool) -> Shape:
    # Spark sorts the keys of JSON, so there no column is the first.
    task = names.for_role(frame.columns, "task", given.task) if given.task or is_json else frame.columns[0]
    kept = [names.named(frame.columns, name, "group_col") for name in (given.group, given.time) if name]
    workers = [name for name in frame.columns if name not in (task, *kept)]
    if worker_cols:
        workers = [names.named(frame.columns, name, "worker_cols") for name in worker_cols]
    else:
        for name in names.matching(workers, _NOT_WORKERS)[:1]:
            raise InputError(
                f"Column '{name}' does not look like a worker, and '{task}' is taken as the task. Name the workers "
                "with worker_cols= (--worker-cols), or the task with task_col= (--task-col)."
            )
    if task in workers:
        raise InputError(f"Column '{task}' is both a worker and the task. Name the task with task_col= (--task-col).")
    if not workers:
        raise InputError(f"The table has no column besides '{task}'. A wide table needs a column for each worker.")
    for name in [name for name in workers if name != name.rstrip()][:1]:
        if name.rstrip().lower() in map(str.lower, workers):
            raise InputError(f"Two columns are named '{name.rstrip()}'. Give each worker their own name.")

    fields = [frame.schema[name] for name in workers]
    kinds = {each.dataType for each in fields} - {T.NullType()}
    keeps_type = len(kinds) == 1 or all(isinstance(kind, T.NumericType) for kind in kinds)
    answers = [
        F.struct(
            F.lit(each.name).alias("worker"), (column(each.name) if keeps_type else text_column(each)).alias("label")
        )
        for each in fields
    ]
    vote = own_name("vote", frame.columns)
    rows = frame.select(*map(column, dict.fromkeys([task, *kept])), F.explode(F.array(*answers)).alias(vote))
    label = column(vote)["label"]
    # A blank cell is a task that the worker was not given, not a rejected vote.
    rows = rows.where(~is_blank(label.cast("string")))
    roles = {"task": column(task), "worker": column(vote)["worker"], "label": label}
    return Shape(rows, roles, [task, vote], _time(frame, given))


def export_shape(frame: DataFrame, export: Export, name: str, given: Named) -> Shape:
    columns = frame.columns

    def required(pattern: str, role: str) -> list[str]:
        if chosen := getattr(given, role):
            return [names.named(columns, chosen, f"{role}_col")]
        found = columns_like(columns, pattern)
        if not found:
            raise InputError(
                f"The format {name} needs a column {pattern}, but this has: {listed(columns)}. Check the format."
            )
        return found

    tasks = sorted(required(export.task, "task"), key=names.plain)
    worker = names.only_one(required(export.worker, "worker"), columns, "worker", "worker_col")
    label = _label_column(columns, export, given)
    # JSON keeps the parts of a task apart, whatever they contain.
    parts = F.array(*map(column, tasks))
    task = (
        column(tasks[0]) if len(tasks) == 1 else F.when(F.coalesce(*map(column, tasks)).isNotNull(), F.to_json(parts))
    )

    answer = column(label)
    reasons = [
        F.when(F.lower(column(found).cast("string")) == value, reason)
        for pattern, value, reason in export.left_out
        for found in columns_like(columns, pattern)
    ]
    if export.has_choices:
        choices = F.from_json(F.coalesce(F.get_json_object(answer, "$.choices"), answer), "array<string>")
        reasons.append(F.when(choices.isNotNull() & (F.size(choices) > 1), "several choices"))
        answer = F.when(choices.isNull() | (F.size(choices) > 1), answer).otherwise(F.trim(F.get(choices, 0)))
    extras = {LEFT_OUT_COL: F.coalesce(*reasons)} if reasons else {}
    for found in names.matching(columns, [export.gold(label)] if export.gold else []):
        # Appen lists several accepted answers on separate lines; then none is the one known answer.
        extras[GOLD_COL] = F.when(~column(found).contains("\n"), column(found))
    for found in columns_like(columns, export.is_gold) if export.is_gold else []:
        extras[GOLD_COL] = F.when(
            (F.lower(column(found).cast("string")) == "true") & extras[LEFT_OUT_COL].isNull(), answer
        )
    time = _time(frame, given) or next(iter(columns_like(columns, export.time)), None)
    return Shape(frame, {"task": task, "worker": column(worker), "label": answer}, [worker, label], time, extras)


def _label_column(columns: list[str], export: Export, given: Named) -> str:
    candidates = [name for name in columns_like(columns, export.label) if not columns_like([name], *export.not_label)]
    if given.label is None:
        return names.only_one(candidates, columns, "label", "label_col")
    prefixes = ("", export.label.rstrip("*"), QUESTION)
    found = names.matching(columns, [prefix + given.label for prefix in prefixes])
    return given.label if given.label in columns else names.only_one(found, columns, given.label, "label_col")


def _time(frame: DataFrame, given: Named) -> str | None:
    return given.time and names.named(frame.columns, given.time, "time_col")
