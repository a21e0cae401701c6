"""A table of labels or scores, as the column expressions that FairCrowd works on."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_lax.core.text import spelling_key, text_of
from spark_lax.engine.columns import (
    as_text,
    column,
    find_field,
    find_id,
    find_label,
    is_blank,
    own_name,
    require_frame,
    text_column,
)
from spark_lax.errors import InputError
from spark_lax.fairness.histogram import SCORE_STEPS

_OPPOSITES = {"1": "0", "0": "1", "true": "false", "false": "true"}


@dataclass(frozen=True)
class Scored:
    task: T.StructField
    group: T.StructField
    # One of these two can be missing, and `probabilities` stands in for a missing score.
    label: T.StructField | None
    score: T.StructField | None
    probabilities: T.StructField | None
    label_type: T.DataType
    positive: str

    @staticmethod
    def of(
        table: DataFrame,
        group_col: str,
        positive: Any,
        task_col: str | None = None,
        label_col: str | None = None,
        score_col: str | None = None,
        needs_score: bool = True,
    ) -> Scored:
        require_frame("labels", table)
        if positive is None:
            raise InputError("positive is missing. Name the class whose rate is limited with positive= (--positive).")
        present = {name.lower() for name in table.columns}
        maps = [f for f in table.schema if f.name.endswith("probabilities") and isinstance(f.dataType, T.MapType)]
        # `aggregate` puts the task first and the label second, under the user's names.
        ours = len(table.columns) > 3 and table.schema[3] in maps
        task_col = task_col or (table.columns[0] if ours else "task")
        label_col = label_col or (table.columns[1] if ours else "label" if "label" in present else None)
        if score_col is None and not maps and (needs_score or "score" in present):
            score_col = "score"
        score = None if score_col is None else find_field(table, score_col, "score_col")
        if score and not isinstance(score.dataType, T.NumericType):
            raise InputError(f"Column '{score.name}' is {score.dataType.simpleString()}. Cast the scores to double.")
        label = find_label(table, label_col or "label", "label_col") if label_col or not score else None
        kind = label.dataType if label else _type_of(positive)
        text = text_of(positive)
        if not isinstance(kind, T.StringType):
            key = spelling_key(text)
            text = key if isinstance(key, str) else text if isinstance(kind, T.DecimalType) else text_of(float(key))
        task, group = find_id(table, task_col, "task_col"), find_id(table, group_col, "group_col")
        return Scored(task, group, label, score, maps[0] if maps else None, kind, text)

    @property
    def column_names(self) -> dict[str, str | None]:
        fields = {"group_col": self.group, "task_col": self.task, "label_col": self.label, "score_col": self.score}
        names = {name: field.name if field else None for name, field in fields.items()}
        return names | {"label_type": self.label_type.simpleString()}

    def typed_as(self, label_type: str) -> Scored:
        """For a table with scores alone, whose labels take the type of `positive`."""
        kinds = {kind.simpleString(): kind for kind in (T.BooleanType(), T.LongType())}
        return replace(self, label_type=kinds.get(label_type, T.StringType()))

    @property
    def group_text(self) -> Column:
        text = text_column(self.group)
        return F.when(~is_blank(text), text)

    @cached_property
    def label_text(self) -> Column:
        assert self.label
        return text_column(self.label)

    @cached_property
    def was_positive(self) -> Column:
        if self.label:
            return self.label_text.eqNullSafe(F.lit(self.positive))
        return self.value >= 0.5

    @cached_property
    def value(self) -> Column:
        """Φ. With more classes, (1 + Φ − the best other class) / 2, so that 2·score − 1 stays the gain."""
        if self.score:
            return column(self.score.name).cast("double")
        if not self.probabilities:
            return self.was_positive.cast("double")
        # No lambda functions here or in `runner_up`: Spark does not compile a stage that has one.
        own, values = F.try_element_at(self._map, self._typed_positive), F.map_values(self._map)
        best = F.array_max(values)
        rival = F.when(own >= best, F.get(F.sort_array(values, asc=False), 1)).otherwise(best)
        one = F.when(self._map.isNotNull(), 1.0)
        return (one + F.coalesce(own, F.lit(0.0)) - F.coalesce(rival, F.lit(0.0))) / 2

    def require_probabilities(self, table: DataFrame) -> None:
        unscored = table.where(~F.coalesce(self.value.between(0, 1), F.lit(False)))
        for task, score in unscored.select(text_column(self.task), self.value).take(1):
            raise InputError(f"Task '{task}' has the score {score}. Give every task a probability from 0 to 1.")

    def ranked(self, table: DataFrame) -> tuple[DataFrame, Column]:
        """The table with its scores, and the rank in it, which is null where a score is not a probability."""
        # As a column of its own the score is worked out once, and not at each mention.
        name = own_name("score", table.columns)
        value = column(name)
        steps = F.floor(F.when(value.between(0, 1), value) * SCORE_STEPS + 0.5)
        return table.withColumn(name, self.value), steps * 2 + self.was_positive.cast("long")

    def hashed(self, seed: int) -> Column:
        return F.xxhash64(F.lit(f"fair {seed}"), text_column(self.task))

    @property
    def runner_up(self) -> Column:
        """The most probable class other than the positive one, as text; null if none is listed."""
        if not self.probabilities:
            return F.lit(None).cast("string")
        entries = F.arrays_zip(F.map_values(self._map).alias("value"), F.map_keys(self._map).alias("name"))
        ranked = F.sort_array(entries, asc=False)["name"]
        # In Spark 3.5, F.array_remove takes no column as the element.
        others = F.call_function("array_remove", ranked, self._typed_positive)
        return as_text(F.get(others, 0), self.label_type)

    def default_negative(self, classes: dict[str, int]) -> str | None:
        """The commonest other label, or the opposite of 1 or true."""
        others = sorted((-tasks, name) for name, tasks in classes.items() if name != self.positive)
        return others[0][1] if others else _OPPOSITES.get(self.positive)

    @property
    def lists_positive(self) -> Column:
        if not self.probabilities:
            return self.was_positive
        return self.was_positive | F.try_element_at(self._map, self._typed_positive).isNotNull()

    @cached_property
    def _map(self) -> Column:
        assert self.probabilities
        return column(self.probabilities.name)

    @cached_property
    def _typed_positive(self) -> Column:
        literal = self.positive.encode().hex()
        return F.expr(f"try_cast(cast(X'{literal}' as string) as {self.label_type.simpleString()})")


def _type_of(positive: Any) -> T.DataType:
    if isinstance(positive, bool):
        return T.BooleanType()
    return T.StringType() if isinstance(positive, str) else T.LongType()
