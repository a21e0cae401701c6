"""The tasks on which one more vote would help most."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_lax.errors import require_whole_number
from spark_lax.methods.la_onepass import TYPICAL_QUALITY

MOST_TASKS = 1_000_000


def worth_another_vote(labels: DataFrame, classes: int, tasks: int) -> DataFrame:
    """`expected_gain` is the rise in the chance that the label is right, after a typical worker's vote."""
    require_whole_number("The number of tasks to review", tasks, 1, MOST_TASKS)
    by_mistake = F.col("confidence") * ((1 - TYPICAL_QUALITY) / max(classes - 1, 1))
    rivals = F.map_values(F.map_filter("probabilities", lambda name, _: name != F.col("label")))
    gain = F.aggregate(
        rivals, F.lit(0.0), lambda total, rival: total + F.greatest(rival * TYPICAL_QUALITY - by_mistake, F.lit(0.0))
    )
    ranked = labels.withColumn("expected_gain", gain)
    return ranked.orderBy(F.desc("expected_gain"), "confidence", "votes", "task").limit(tasks)
