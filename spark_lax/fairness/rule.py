"""A fitted FairCrowd rule: a column expression, and a stored format (docs/formats.md)."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_lax.engine.columns import column, constant, from_text, own_name, text_column
from spark_lax.engine.files import PathLike, locate
from spark_lax.errors import InputError, require_format
from spark_lax.fairness.scores import Scored

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Cuts:
    """A task is positive when its (rank, hash) is at least its group's cut (see `histogram`)."""

    positive: str
    negative: str | None
    epsilon: float
    seed: int
    columns: dict[str, str | None]
    thresholds: dict[str, float]
    # Empty where the labels met ε as they were.
    cuts: dict[str, list[int]]

    def as_json(self) -> dict[str, Any]:
        return {"format": "spark-lax rule", "format_version": FORMAT_VERSION, **asdict(self)}

    @staticmethod
    def from_json(stored: Any, place: object) -> Cuts:
        require_format(stored, "rule", FORMAT_VERSION, place)
        return Cuts(**{name: stored[name] for name in Cuts.__dataclass_fields__})

    def applied(self, table: DataFrame, scored: Scored) -> DataFrame:
        kind, was_positive = scored.label_type, scored.was_positive
        positive = from_text(F.lit(self.positive), kind)
        negative = from_text(F.coalesce(scored.runner_up, F.lit(self.negative)), kind)
        name = scored.label.name if scored.label else "label"
        original = column(name) if scored.label else F.when(was_positive, positive).otherwise(negative)
        original_name, flipped_name = (own_name(ours, table.columns) for ours in ("original_label", "flipped"))
        with_scores, rank = scored.ranked(table)
        is_flipped = F.coalesce(self._is_positive(scored, rank) != was_positive, F.lit(False))
        marked = with_scores.withColumns({original_name: original, flipped_name: is_flipped})

        flipped = column(flipped_name)
        label = F.when(~flipped, column(original_name)).when(was_positive, negative).otherwise(positive)
        changed = {name: label}
        confidence = [each for each in table.columns[2:3] if each.endswith("confidence")]
        if scored.probabilities and confidence:
            probability = F.coalesce(F.try_element_at(column(scored.probabilities.name), label), F.lit(0.0))
            changed[confidence[0]] = F.when(flipped, probability).otherwise(column(confidence[0]))
        names = [*table.columns, *([] if scored.label else [name]), original_name, flipped_name]
        return marked.select(*(changed.get(each, column(each)).alias(each) for each in names))

    def _is_positive(self, scored: Scored, rank: Column) -> Column:
        """Null for a task whose group has no cut, or whose score is no probability."""
        cut = F.try_element_at(constant(self.cuts, "map<string,array<long>>"), text_column(scored.group))
        return rank + (scored.hashed(self.seed) >= cut[1]).cast("long") > cut[0]


@dataclass(frozen=True)
class Rule:
    _spark: SparkSession = field(repr=False)
    _cuts: Cuts

    @property
    def thresholds(self) -> dict[str, float]:
        """By group, as text."""
        return dict(self._cuts.thresholds)

    def apply(
        self,
        labels: DataFrame,
        *,
        group_col: str | None = None,
        task_col: str | None = None,
        label_col: str | None = None,
        score_col: str | None = None,
    ) -> DataFrame:
        """On new tasks the gap holds only up to sampling error. Tasks of an unknown group keep their label."""
        given = {"group_col": group_col, "task_col": task_col, "label_col": label_col, "score_col": score_col}
        columns: dict[str, Any] = {name: value or self._cuts.columns[name] for name, value in given.items()}
        scored = Scored.of(labels, positive=self._cuts.positive, **columns)
        if not scored.label:
            scored = scored.typed_as(str(self._cuts.columns["label_type"]))
        scored.require_probabilities(labels)
        return self._cuts.applied(labels, scored)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """As one JSON file."""
        file = locate(self._spark, path)
        if file.is_folder():
            raise InputError(f"'{file}' is a folder. Name a file, such as rule.json.")
        if file.exists() and not overwrite:
            raise InputError(f"'{file}' already exists. Choose another path, or pass overwrite=True.")
        file.write_json(self._cuts.as_json())


def load_rule(spark: SparkSession, path: PathLike) -> Rule:
    """Opens what `fair.rule.save` wrote."""
    file = locate(spark, path)
    if not file.exists() or file.is_folder():
        raise InputError(f"There is no rule at '{file}'. Name the file that rule.save wrote, such as rule.json.")
    return Rule(spark, Cuts.from_json(file.read_json(), file))
