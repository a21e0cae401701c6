"""The weighted vote as a join and a `groupBy`. It gives what `core.vote` gives, with no Python per vote."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_lax import limits
from spark_lax.core.arrays import lists_of
from spark_lax.core.counts import Counts, SummedCounts
from spark_lax.core.exact import UNIT, to_fixed_point
from spark_lax.core.probabilities import LOWEST_LOGIT, UNCALIBRATED, Calibration
from spark_lax.core.shard import NONE, Vocabulary
from spark_lax.core.vote import SMALLEST_PRIOR, UNVOTED_MARGIN, AnswerWeights, Weights, WorkerWeights
from spark_lax.engines.base import Engine
from spark_lax.engines.distributed_counts import count_parts
from spark_lax.engines.spark.expressions import constant, tie_priority
from spark_lax.engines.tables import Computed
from spark_lax.votes import columns


def weights_frame(
    engine: Engine, counts: SummedCounts, weights_of: Callable[[Counts], Weights], vocabulary: Vocabulary
) -> DataFrame:
    """A row for each worker: their weight, or one per [group, answer, truth]."""

    def to_rows(part: Counts) -> pa.Table:
        return pa.table({"worker": part.workers, "weights": lists_of(_flat_weights(weights_of(part), vocabulary))})

    made = [columns.Column("worker"), columns.Column("weights", pa.list_(pa.int64()))]
    frame = engine.frame(Computed(engine, made, lambda _: count_parts(engine, counts).map(to_rows)))
    is_small = isinstance(counts, Counts) and counts.rows.size <= 10 * limits.DRIVER_WORKERS
    return F.broadcast(frame) if is_small else frame


def _flat_weights(weights: Weights, vocabulary: Vocabulary) -> np.ndarray:
    if isinstance(weights, WorkerWeights):
        return to_fixed_point(weights.per_worker)[:, None]
    table = to_fixed_point(weights.per_answer).transpose(1, 2, 3, 0)
    return table.reshape(len(table), vocabulary.group_slots * vocabulary.class_count**2)


def native_labels(
    votes: DataFrame,
    weights: DataFrame,
    newcomer: Weights,
    vocabulary: Vocabulary,
    calibration: Calibration,
    label_type: T.DataType,
    seed: int,
) -> DataFrame:
    """`votes` are counted rows. `newcomer` holds the weights of one worker who has no votes yet."""
    unknown = constant(_flat_weights(newcomer, vocabulary)[0].tolist(), "array<long>")
    weighted = votes.join(weights, "worker", "left").withColumn("weights", F.coalesce("weights", unknown))
    carried: list[str] = [name for name in ("group", "prior") if name in votes.columns]
    if isinstance(newcomer, WorkerWeights):
        options = _voted_options(weighted, newcomer, vocabulary, carried)
        sharpness = newcomer.sharpness
        tie_winner = newcomer.tie_winner
    else:
        options = _all_options(weighted, newcomer, vocabulary, carried)
        sharpness = 1.0
        tie_winner = NONE
    per_task = options.groupBy("task").agg(
        F.sort_array(F.collect_list(F.struct("label", "score", "votes"))).alias("options"),
        F.sum("votes").alias("votes"),
        F.max("score").alias("best"),
        *([F.max("group").alias("group")] if "group" in carried else []),
    )
    favoured = None if tie_winner == NONE else vocabulary.classes[tie_winner]
    return _with_probabilities(_with_winner(per_task, favoured, seed), sharpness, vocabulary, calibration, label_type)


def _voted_options(
    weighted: DataFrame, weights: WorkerWeights, vocabulary: Vocabulary, carried: list[str]
) -> DataFrame:
    """For one weight a worker: a row for each task and each class that got a vote."""
    score = F.sum(F.col("weights")[0])
    if weights.per_class is not None:
        per_class = dict(zip(vocabulary.classes, to_fixed_point(weights.per_class).tolist(), strict=True))
        score = score + constant(per_class, "map<string,long>")[F.col("label")]
    return weighted.groupBy("task", "label").agg(
        score.alias("score"), F.count("*").alias("votes"), *(F.first(name, True).alias(name) for name in carried)
    )


def _all_options(weighted: DataFrame, weights: AnswerWeights, vocabulary: Vocabulary, carried: list[str]) -> DataFrame:
    """For confusion matrices: a row for each task and class, as every vote adds to the score of every class."""
    count = vocabulary.class_count
    classes = constant(vocabulary.classes, "array<string>")
    # The last slot is for tasks that have no group.
    slot = F.lit(len(vocabulary.groups))
    if vocabulary.groups and "group" in carried:
        slot = F.coalesce(_position("group", vocabulary.groups), slot)
    answer = _position("label", vocabulary.classes)
    first = ((slot * count + answer) * count + 1).cast("int")
    addends = weighted.select(
        "task", *carried, F.col("label").alias("answer"), F.posexplode(F.slice("weights", first, F.lit(count)))
    ).withColumn("label", classes[F.col("pos")])
    options = addends.groupBy("task", "label", "pos").agg(
        F.sum("col").alias("score"),
        F.count_if(F.col("answer") == F.col("label")).alias("votes"),
        *(F.first(name, True).alias(name) for name in carried),
    )
    base = constant(to_fixed_point(weights.per_class).T.ravel().tolist(), "array<long>")[slot * count + F.col("pos")]
    if "prior" in carried:
        base = F.when(F.col("prior").isNull(), base).otherwise(_log_prior(classes, count))
    return options.withColumn("score", F.col("score") + base)


def _position(column: str, names: Sequence[str]) -> Column:
    return F.try_element_at(constant({name: at for at, name in enumerate(names)}, "map<string,int>"), column)


def _log_prior(classes: Column, count: int) -> Column:
    """The classes that a task's prior does not name share what is left of its probability."""
    named = F.map_filter("prior", lambda name, _: F.array_contains(classes, name))
    left = F.greatest(1 - _sum(F.map_values(named)), F.lit(0.0)) / F.greatest(count - F.size(named), F.lit(1))
    prior = F.greatest(F.coalesce(F.try_element_at("prior", "label"), left), F.lit(SMALLEST_PRIOR))
    return F.rint(F.log(prior) * UNIT).cast("long")


def _sum(values: Column) -> Column:
    return F.aggregate(values, F.lit(0.0), lambda total, value: total + value)


def _on_top(option: Column) -> Column:
    """Each weight was rounded to a whole unit, so scores within one unit a vote count as equal."""
    return option["score"] >= F.col("best") - F.col("votes")


def _with_winner(per_task: DataFrame, favoured: str | None, seed: int) -> DataFrame:
    def standing(option: Column) -> Column:
        return F.struct(
            option["label"].eqNullSafe(F.lit(favoured)).alias("favoured"),
            tie_priority(F.col("task"), option["label"], seed).alias("priority"),
            option["label"].alias("label"),
            option["votes"].alias("votes"),
        )

    top = F.filter("options", _on_top)
    scores = F.transform("options", lambda o: F.when(_on_top(o), F.col("best")).otherwise(o["score"]))
    return per_task.withColumns(
        {"winner": F.array_max(F.transform(top, standing)), "tied": F.size(top) > 1, "scores": scores}
    )


def _with_probabilities(
    decided: DataFrame,
    sharpness: float | None,
    vocabulary: Vocabulary,
    calibration: Calibration,
    label_type: T.DataType,
) -> DataFrame:
    count = vocabulary.class_count
    best = F.col("best")

    def odds(logit: Column) -> Column:
        scale = calibration.scale / (1 + calibration.overlap * (F.col("votes") - 1))
        return F.exp(F.greatest(logit * scale, F.lit(LOWEST_LOGIT)))

    plain_shares = sharpness is None and calibration == UNCALIBRATED
    if sharpness is None:
        of_options = F.transform("scores", lambda s: s.cast("double") if plain_shares else odds(F.log(s / best)))
        of_other = F.lit(0.0)
    else:
        per_unit = sharpness / UNIT
        of_options = F.transform("scores", lambda score: odds((score - best) * per_unit))
        of_other = odds(F.least(-best * per_unit, F.lit(-UNVOTED_MARGIN)))
    with_odds = decided.withColumns({"odds": F.map_from_arrays("options.label", of_options), "other": of_other})
    total = _sum(F.map_values("odds")) + F.col("other") * (count - F.size("options"))

    def probability(label: Column) -> Column:
        share = F.coalesce(F.try_element_at("odds", label), F.col("other")) / F.col("total")
        return share * (1 - calibration.doubt) + calibration.doubt / count

    all_listed = count <= limits.LISTED_CLASSES and (sharpness is not None or calibration.doubt > 0)
    shown = constant(vocabulary.classes, "array<string>") if all_listed else F.col("options.label")
    return with_odds.withColumn("total", total).select(
        "task",
        F.col("winner.label").cast(label_type).alias("label"),
        probability(F.col("winner.label")).alias("confidence"),
        F.map_from_arrays(F.transform(shown, lambda c: c.cast(label_type)), F.transform(shown, probability)).alias(
            "probabilities"
        ),
        "votes",
        (F.col("winner.votes") / F.col("votes")).alias("agreement"),
        "tied",
        *(["group"] if "group" in decided.columns else []),
    )
