"""The kind "numeric": each answer is a quantity."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import NONE, Array, combine_chunks, to_numpy
from spark_lax.core.counts import WorkerCounts
from spark_lax.core.passes import Passes
from spark_lax.core.value_of_votes import VoteValue
from spark_lax.core.value_shard import ValueShard
from spark_lax.engines.base import Parts
from spark_lax.errors import InputError
from spark_lax.kinds.base import AnswerParser, Columns, Description, Fitted, Kind, Labeller
from spark_lax.kinds.charts import Chart, Histogram, WorkerScatter
from spark_lax.kinds.numbers import parsing
from spark_lax.kinds.numbers.known_numbers import with_decimal_points
from spark_lax.kinds.numbers.summary import describe_fit
from spark_lax.methods.base import setting
from spark_lax.methods.numbers.base import OUTLIERS, NumberMethod, close_pairs, has_spread, traits_of
from spark_lax.methods.numbers.plain import CommonestValue, Mean, Median
from spark_lax.methods.numbers.ranks import Ranks
from spark_lax.methods.numbers.weighted import WeightedMean
from spark_lax.methods.selection.gold_sample import find_skewed_gold
from spark_lax.methods.selection.selection import FitOptions, Solution
from spark_lax.sharding.shards import VoteShards
from spark_lax.votes.answers import AnswerFormat
from spark_lax.votes.columns import Column

_BINS = 24
# Both kinds of number end in these. `margin` is half the width of the interval.
OUTLIERS_AND_MARGIN = (Column("wild_votes", pa.int64()), Column("margin", pa.float64()))
BIAS_AND_SPREAD = WorkerScatter(
    "Spread against bias", "How far each answers above the others, and how widely they scatter.", "bias", "spread"
)


@dataclass(frozen=True, kw_only=True)
class Numbers(Kind[NumberMethod]):
    name = "numeric"
    methods = (WeightedMean, Mean, Median, CommonestValue)
    answers = AnswerFormat(parsing.texts_of)
    level = "interval"
    hidden_columns = ("margin",)
    scored_columns = ("low", "high")

    decimal: str | None = setting(None, "the decimal mark, where the numbers do not show it")

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal is {self.decimal!r}. Give '.' or ','.")

    def unused_settings(self, label: Column) -> dict[str, str]:
        return {"decimal": f"the answers in '{label.name}' are not text"} if self.decimal and not label.is_text else {}

    def respell_known(self, known: Parts[pa.Table], label: Column) -> Parts[pa.Table]:
        return with_decimal_points(known, self.decimal)

    def parser(self, shards: VoteShards, label: Column) -> AnswerParser:
        decimal = self.decimal if label.is_text else None
        if label.is_text and not decimal:
            marks = shards.summarise(lambda shard: parsing.marks_in(shard.answers), parsing.add_marks)
            decimal = parsing.decimal_for(marks)
        return AnswerParser(
            parse=lambda shard: shard.with_values(parsing.values_of(shard.answers, decimal)),
            vocabulary=shards.vocabulary,
        )

    def solve(self, options: FitOptions[NumberMethod], passes: Passes) -> Solution[NumberMethod]:
        method = options.candidates[0]
        fit = method.fit_values(passes, self.ranks(passes))
        if not options.gold_tasks:
            return Solution(method, fit)
        return Solution(method, fit, skewed_gold=find_skewed_gold(passes, partial(close_pairs, method), fit.counts))

    def ranks(self, passes: Passes) -> Ranks | None:
        """Numbers have none: their distances count."""
        return None

    def label_columns(self, label: Column) -> list[Column]:
        return [*(Column(name, pa.float64()) for name in ("label", "low", "high")), *OUTLIERS_AND_MARGIN]

    def labels(
        self, labeller: Labeller[NumberMethod], shard: ValueShard, counts: WorkerCounts, names: Sequence[str]
    ) -> Columns:
        average = labeller.method.average(shard, counts)
        estimate = labeller.method.estimate(average, shard, counts)
        is_gold = shard.gold != NONE
        value = np.where(is_gold, to_numpy(shard.answers)[shard.gold], estimate.value)
        margin = np.where(is_gold, 0, estimate.margin)
        return {
            "label": value,
            "low": null_for_nan(value - margin),
            "high": null_for_nan(value + margin),
            "wild_votes": shard.per_task(average.is_outlier.astype(np.int64)),
            "margin": null_for_nan(margin),
        }

    def worker_columns(self, method: NumberMethod, counts: WorkerCounts) -> Columns:
        """Quality is the share of the variance of a worker's answers, around the middle of all, that is no error."""
        bias, variance = traits_of(counts)
        if not has_spread(counts):
            bias = variance = np.full(len(bias), np.nan)
        tasks, total, squares = counts.totals["moments"]
        between_tasks = max(squares / tasks - (total / tasks) ** 2, 1e-12)
        share_counted = 1 - counts.rows[:, OUTLIERS] / counts.votes
        return {
            "quality": null_for_nan(share_counted * between_tasks / (between_tasks + bias**2 + variance)),
            "bias": null_for_nan(bias * counts.totals["unit"]),
            "spread": null_for_nan(np.sqrt(variance) * counts.totals["unit"]),
            "wild_votes": np.rint(counts.rows[:, OUTLIERS]).astype(np.int64),
        }

    def describe(self, fitted: Fitted[NumberMethod]) -> Description:
        return describe_fit(fitted)

    def vote_answers(self, label: Column, shard: ValueShard, votes: np.ndarray) -> Array:
        return shard.answers.take(shard.label[votes])

    def gains(self, labels: pa.Table, value: VoteValue, most_votes: int) -> np.ndarray:
        """How much narrower the 95% interval is expected to get. It shrinks with the root of the number of votes."""
        width = 2 * np.nan_to_num(to_numpy(labels["margin"]))[:, None]
        votes = to_numpy(labels["votes"])[:, None]
        return width * (1 - np.sqrt(votes / (votes + np.arange(most_votes + 1))))

    def charts(self, fitted: Fitted[NumberMethod]) -> list[Chart]:
        low, high = fitted.solution.fit.counts.totals["range"]
        edges = np.linspace(low, high if high > low else low + max(abs(low), 1), _BINS + 1)
        by_part = fitted.labels().parts(["label"]).map(lambda rows: _histogram(to_numpy(rows["label"]), edges))
        tasks = np.asarray(by_part.reduce(lambda parts: np.sum(parts, axis=0)))
        return [Histogram("Labels", "Tasks by their value.", edges, tasks), BIAS_AND_SPREAD]

    def finding(self, summary: Mapping[str, Any]) -> tuple[str, str] | None:
        if error := summary["held_out_error"]:
            detail = f"Without the correction that gold gave, it is {error['without_gold']:.4g}."
            return f"The mean error on held-out gold is {error['corrected']:.4g}.", detail
        if summary["gold_tasks"]:
            return None
        return "There is no gold.", "A bias that all workers share cannot be seen, and is not in the intervals."

    def score_sums(self, pairs: pa.Table) -> Counter[Any]:
        error = self._values(pairs["label"]) - self._values(pairs["truth"])
        sums = {
            "error": error.sum(),
            "absolute": np.abs(error).sum(),
            "squared": error @ error,
            "exact": np.sum(error == 0),
        }
        if "low" in pairs.column_names:
            bounded = pairs.drop_null()
            truth = self._values(bounded["truth"])
            is_covered = (self._values(bounded["low"]) <= truth) & (truth <= self._values(bounded["high"]))
            sums |= {"bounded": len(bounded), "covered": is_covered.sum()}
        return Counter({name: float(value) for name, value in sums.items()})

    def scores(self, sums: Counter[Any], tasks: int) -> dict[str, Any]:
        return {
            "mean_absolute_error": sums["absolute"] / tasks,
            "root_mean_square_error": (sums["squared"] / tasks) ** 0.5,
            "bias": sums["error"] / tasks,
            "coverage": sums["covered"] / sums["bounded"] if sums["bounded"] else None,
        }

    def _values(self, texts: Array) -> np.ndarray:
        """Labels or truths as numbers."""
        return to_numpy(parsing.values_of(combine_chunks(texts), None))


def _histogram(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """A gold value may lie outside the edges, and counts in the nearest bin."""
    return np.histogram(np.clip(values, edges[0], edges[-1]), edges)[0]


def null_for_nan(values: np.ndarray) -> pa.Array:
    return pa.array(values, from_pandas=True)
