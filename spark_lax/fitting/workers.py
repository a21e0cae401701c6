"""The `workers` table: each worker's quality, and flags with their evidence."""

from collections.abc import Mapping

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_lax.core.intervals import wilson
from spark_lax.core.tallies import PEER_UNIT
from spark_lax.engine.columns import constant, from_text, own_name

FLAGS = ("no_better_than_chance", "always_same_answer", "systematically_wrong")
EVIDENCE = ("peer_agreement", "chance_agreement", "top_answer", "top_answer_share")
FEWEST_VOTES_TO_FLAG = 20
# A flag may cost someone their pay, so it takes three standard errors.
_SURE = 3.0


def with_quality(counts: DataFrame, alpha: float, beta: float) -> DataFrame:
    """From `worker`, `votes` and `agreed`."""
    votes, agreed = F.col("votes"), F.least(F.greatest("agreed", F.lit(0.0)), "votes")
    successes, trials = agreed + (alpha - 1), votes + (alpha + beta - 2)
    low, high = wilson(successes, trials)
    return counts.withColumns(
        {
            "quality": successes / trials,
            "quality_low": F.greatest(low, F.lit(0.0)),
            "quality_high": F.least(high, F.lit(1.0)),
        }
    )


def flags_of(tallies: DataFrame, class_votes: Mapping[str, int]) -> DataFrame:
    """From `core.tallies`. Chance is the agreement of someone who gives the same answers without looking."""
    total = max(sum(class_votes.values()), 1)
    shares = {name: votes / total for name, votes in class_votes.items()}
    share = F.coalesce(F.try_element_at(constant(shares, "map<string,double>"), "answer"), F.lit(0.0))
    sums = [F.sum(name).alias(name) for name in ("votes", "paired", "peers")]
    answers = tallies.groupBy("worker", "answer").agg(*sums).withColumn("share", share)
    workers = answers.groupBy("worker").agg(
        *sums,
        F.sum(F.col("paired") * F.round(F.col("share") * PEER_UNIT).cast("long")).alias("chance"),
        F.max(F.struct("votes", "answer", "share")).alias("top"),
    )
    crowd = workers.agg(
        F.try_divide(F.sum("peers"), F.sum("paired") * PEER_UNIT).alias("crowd_agreement"),
        F.try_divide(F.sum("peers") - F.sum("chance"), F.sum("paired") * PEER_UNIT).alias("crowd_lead"),
    )
    return workers.crossJoin(F.broadcast(crowd)).select("worker", *_flag_columns())


def _flag_columns() -> list[Column]:
    paired = F.nullif("paired", F.lit(0))
    peers = F.col("peers") / PEER_UNIT
    chance = F.col("chance") / PEER_UNIT / paired
    low, sure_high = wilson(peers, paired)[0], wilson(peers, paired, _SURE)[1]
    wrong = sure_high < chance
    guessing = ~wrong & (low <= chance) & (sure_high - chance < F.col("crowd_lead"))
    # One answer throughout is no fault where it is the usual answer, or where the others agree.
    same = (F.col("top.votes") == F.col("votes")) & (F.pow("top.share", "votes") < 1e-3)
    same = same & (peers / paired < F.col("crowd_agreement"))
    flags = [(paired >= FEWEST_VOTES_TO_FLAG) & flag for flag in (guessing, same, wrong)]
    evidence = [peers / paired, chance, F.col("top.answer"), F.col("top.votes") / F.col("votes")]
    return [value.alias(name) for name, value in zip(FLAGS + EVIDENCE, flags + evidence, strict=True)]


def with_flags(qualities: DataFrame, flags: DataFrame) -> DataFrame:
    return qualities.join(flags, "worker", "left").fillna(False, list(FLAGS))


def workers_table(workers: DataFrame, worker: T.StructField, label_type: T.DataType) -> DataFrame:
    """Under the user's name and types."""
    changed = {"votes": F.round("votes").cast("long"), "top_answer": from_text(F.col("top_answer"), label_type)}
    names = ("votes", "agreed", "quality", "quality_low", "quality_high", *FLAGS, *EVIDENCE)
    return workers.select(
        from_text(F.col("worker"), worker.dataType).alias(worker.name),
        *(changed.get(name, F.col(name)).alias(own_name(name, [worker.name])) for name in names),
    )
