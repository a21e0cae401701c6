"""Simulated votes with known truth, made in Spark at any size."""

import math
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_lax import limits
from spark_lax.errors import InputError, require_number, require_seed, require_whole_number


@dataclass(frozen=True)
class Simulation:
    # task, worker, label; with groups, also group.
    votes: DataFrame
    # task, label; with groups, also group.
    truth: DataFrame
    # worker, skill, favourite.
    workers: DataFrame


def simulate(
    spark: SparkSession,
    *,
    tasks: int = 10_000,
    workers: int = 200,
    classes: int = 3,
    votes_per_task: int = 5,
    skill: tuple[float, float] = (0.3, 0.95),
    long_tail: float = 1.0,
    class_bias: float = 0.0,
    groups: int = 0,
    group_gap: float = 0.2,
    seed: int = 0,
) -> Simulation:
    """Ids are text and classes are the integers from 0. The same arguments give the same votes.

    Args:
        skill: A worker's chance of answering right is drawn evenly from this range.
        long_tail: 0 spreads the work evenly; the higher, the more of it a few workers do.
        class_bias: The chance that a worker gives their favourite class without looking.
        group_gap: How much more often class 1 is the truth in the last group than in the first.
    """
    require_whole_number("tasks", tasks, 1, 10**12)
    require_whole_number("workers", workers, 1, 10**9)
    require_whole_number("classes", classes, 2, limits.MAX_CLASSES)
    require_whole_number("votes_per_task", votes_per_task, 1, workers)
    require_whole_number("groups", groups, 0, limits.MAX_GROUPS)
    if not isinstance(skill, tuple | list) or len(skill) != 2:
        raise InputError(f"skill is {skill!r}. Give the lowest and the highest, such as (0.3, 0.95).")
    require_number("The lowest skill", skill[0], 0, 1)
    require_number("The highest skill", skill[1], skill[0], 1)
    require_number("long_tail", long_tail, 0, 100)
    require_number("class_bias", class_bias, 0, 1)
    require_number("group_gap", group_gap, 0, 1)
    require_seed(seed)

    def chance(purpose: str, *of: Column) -> Column:
        return F.shiftrightunsigned(F.xxhash64(F.lit(f"{purpose} {seed}"), *of), 11) / 2.0**53

    def pick(count: int, purpose: str, *of: Column) -> Column:
        return F.floor(chance(purpose, *of) * count)

    def other_than(label: Column, purpose: str, *of: Column) -> Column:
        return (label + 1 + pick(classes - 1, purpose, *of)) % classes

    task, worker, vote, truth = F.col("task"), F.col("worker"), F.col("id"), F.col("truth")
    group = pick(max(groups, 1), "group", task)
    share_of_one = min(1 / classes, 1 - group_gap) + group * (group_gap / (groups - 1)) if groups > 1 else 1 / classes
    true_label = F.when(chance("one", task) < share_of_one, 1).otherwise(other_than(F.lit(1), "truth", task))
    own_skill = chance("skill", worker) * (skill[1] - skill[0]) + skill[0]
    favourite = pick(classes, "favourite", worker)
    answer = (
        F.when(chance("bias", vote) < class_bias, favourite)
        .when(chance("right", vote) < own_skill, truth)
        .otherwise(other_than(truth, "wrong", vote))
    )

    # Each of a task's seats draws from its own share of the workers, so nobody votes twice.
    seat = F.floor(vote / tasks)
    in_share = F.floor((workers - 1 - seat) / votes_per_task) + 1
    drawn = F.floor(F.pow(chance("worker", vote), 1.0 + long_tail) * in_share) * votes_per_task + seat
    # A stride with no factor in common with the number of tasks scatters a task's votes over the table.
    stride = next(step for step in range(1_000_003, 2_000_000) if math.gcd(step, tasks) == 1)
    scattered = ((vote % tasks) * stride + pick(tasks, "offset", seat)) % tasks

    def named(prefix: str, number: Column, name: str) -> Column:
        return F.concat(F.lit(prefix), number.cast("string")).alias(name)

    task_id, worker_id = named("t", task, "task"), named("w", worker, "worker")
    grouped = [named("g", group, "group")] if groups else []
    votes = spark.range(tasks * votes_per_task).withColumn("task", scattered)
    votes = votes.withColumns({"worker": drawn, "truth": true_label})
    return Simulation(
        votes.select(task_id, worker_id, answer.cast("int").alias("label"), *grouped),
        spark.range(tasks).toDF("task").select(task_id, true_label.cast("int").alias("label"), *grouped),
        spark.range(workers)
        .toDF("worker")
        .select(worker_id, own_skill.alias("skill"), favourite.cast("int").alias("favourite")),
    )
