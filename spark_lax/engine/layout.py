"""The user's names and types for the columns of a table of votes, and the output tables that use them."""

from __future__ import annotations

from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_lax.engine.columns import find_field, find_id, find_label, from_text, own_name, require_frame
from spark_lax.errors import InputError

# Columns that `read_votes` adds for what an export carries. Any table may have them.
LEFT_OUT_COL = "lax_left_out"
GOLD_COL = "lax_gold"
TIME_COL = "lax_time"
# The key in the label column's metadata under which `read_votes` leaves notes for the summary.
NOTES_KEY = "lax_notes"

LABEL_DETAILS = ("confidence", "probabilities", "votes", "agreement", "tied")


@dataclass(frozen=True)
class Layout:
    task: T.StructField
    worker: T.StructField
    label: T.StructField
    time: T.StructField | None = None
    group: T.StructField | None = None
    prior: T.StructField | None = None

    @staticmethod
    def of(
        votes: DataFrame,
        task_col: str,
        worker_col: str,
        label_col: str,
        time_col: str | None = None,
        group_col: str | None = None,
        prior_col: str | None = None,
    ) -> Layout:
        require_frame("votes", votes)
        if time_col is None and TIME_COL in votes.columns:
            time_col = TIME_COL
        layout = Layout(
            find_id(votes, task_col, "task_col"),
            find_id(votes, worker_col, "worker_col"),
            find_label(votes, label_col, "label_col"),
            None if time_col is None else find_field(votes, time_col, "time_col"),
            None if group_col is None else find_id(votes, group_col, "group_col"),
            None if prior_col is None else find_field(votes, prior_col, "prior_col"),
        )
        roles: dict[str, str] = {}
        for role, name in layout.names.items():
            if role != "time" and roles.setdefault(name, role) != role:
                raise InputError(
                    f"Column '{name}' is named as both {roles[name]}_col and {role}_col. Give each its own column."
                )
        return layout

    @property
    def fields(self) -> dict[str, T.StructField]:
        return {role: field for role, field in vars(self).items() if field is not None}

    @property
    def names(self) -> dict[str, str]:
        return {role: field.name for role, field in self.fields.items()}

    @property
    def engine_labels_schema(self) -> T.StructType:
        """Labels as the engine makes them: fixed names, and ids still as text."""
        kinds = {
            "task": T.StringType(),
            "label": self.label.dataType,
            "confidence": T.DoubleType(),
            "probabilities": T.MapType(self.label.dataType, T.DoubleType()),
            "votes": T.LongType(),
            "agreement": T.DoubleType(),
            "tied": T.BooleanType(),
            "overruled": T.BooleanType(),
            **({"group": T.StringType()} if self.group else {}),
        }
        return T.StructType([T.StructField(name, kind) for name, kind in kinds.items()])

    def labels_table(self, labels: DataFrame, *more: str) -> DataFrame:
        taken = [field.name for field in (self.task, self.label, self.group) if field]
        return labels.select(
            from_text(F.col("task"), self.task.dataType).alias(self.task.name),
            F.col("label").alias(self.label.name),
            *(F.col(name).alias(own_name(name, taken)) for name in LABEL_DETAILS),
            *([from_text(F.col("group"), self.group.dataType).alias(self.group.name)] if self.group else []),
            *(F.col(name).alias(own_name(name, taken)) for name in more),
        )
