"""Gold, truth, task and label files: read like votes, and spelled to match them."""

from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_lax.engine.columns import column, find_id, own_name, text_column, text_like
from spark_lax.errors import InputError
from spark_lax.io import names, spellings
from spark_lax.io.source import Source
from spark_lax.io.tables import TEXT_CONTAINERS, TextOptions, read_table


@dataclass(frozen=True)
class SideTables:
    spark: SparkSession
    # What the user calls these columns in the votes, if they said.
    task_col: str | None = None
    label_col: str | None = None
    exact_labels: bool = False

    def known_labels(self, path: str, what: str, like: DataFrame) -> DataFrame:
        """Columns `task` and `label`. `like` has one column: the labels whose spelling these should have."""
        table, is_text = self.read(path, [self.label_col])
        columns, name = table.columns, f"{what} table"
        found = names.matching(columns, [what]) or names.matching(columns, names.SYNONYMS["truth"])
        found = found or names.matching(columns, [self.label_col] if self.label_col else [])
        label = found[0] if len(found) == 1 else names.for_role(columns, "label", None, name)
        known = table.select(column(self.task_of(table, name)).alias("task"), column(label).alias("label"))
        if not is_text or self.exact_labels or not all(_is_text(frame.schema[-1]) for frame in (known, like)):
            return known
        changes = spellings.respellings(
            spellings.count_spellings(known.select("label")), spellings.count_spellings(like)
        )
        return known.withColumn("label", spellings.respelled(F.col("label"), changes))

    def joined(self, rows: DataFrame, task: str, path: str, wanted: dict[str, str]) -> DataFrame:
        """`rows` with columns of a table of tasks. `wanted` maps each setting to the name that it gives."""
        table, is_text = self.read(path, list(wanted.values()))
        own_task = find_id(rows, task, "task_col")
        key = own_name("task_key", [*rows.columns, *wanted.values()])
        columns = [text_like(table.schema[self.task_of(table, "table of tasks")], own_task.dataType).alias(key)]
        for setting, name in wanted.items():
            field = table.schema[names.named(table.columns, name, setting, "table of tasks")]
            columns.append(
                (numbers(table, field) if setting == "prior_col" and is_text else column(field.name)).alias(name)
            )
        tasks = table.select(*columns).where(F.col(key).isNotNull())
        tasks = tasks.distinct() if not any(isinstance(f.dataType, T.MapType) for f in tasks.schema) else tasks
        for (twice,) in tasks.groupBy(key).count().where("count > 1").select(key).take(1):
            what = "groups" if list(wanted) == ["group_col"] else "different rows"
            raise InputError(f"Task '{twice}' has two {what} in '{path}'. Give each task one.")
        keyed = rows.drop(*wanted.values()).withColumn(key, text_column(own_task))
        if keyed.join(tasks, key, "left_semi").isEmpty() and not rows.isEmpty():
            raise InputError(f"No task of '{path}' is among the votes' tasks. Check that both spell their tasks alike.")
        return keyed.join(tasks, key, "left").drop(key)

    def read(self, path: str, expected: Sequence[str | None] = ()) -> tuple[DataFrame, bool]:
        """The table, and whether it came from text files."""
        source = Source.of(self.spark, path)
        return read_table(source, [self.task_col, *expected], TextOptions()), source.container in TEXT_CONTAINERS

    def task_of(self, table: DataFrame, name: str) -> str:
        found = names.matching(table.columns, [self.task_col] if self.task_col else [])
        return found[0] if len(found) == 1 else names.for_role(table.columns, "task", None, name)


def numbers(table: DataFrame, field: T.StructField) -> F.Column:
    """A text column as doubles."""
    if not _is_text(field):
        return column(field.name)
    text = column(field.name)
    is_number = text.rlike(r"^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$")
    for (odd,) in table.where(~is_number).select(text).take(1):
        raise InputError(f"Column '{field.name}' holds '{odd}', which is not a number. Give probabilities from 0 to 1.")
    # A probability has no thousands, so a comma can only be a decimal one.
    return F.translate(text, ",", ".").cast("double")


def _is_text(field: T.StructField) -> bool:
    return isinstance(field.dataType, T.StringType)
