"""What Spark itself recorded about some work. Classic sessions only."""

import uuid
from contextlib import contextmanager


@contextmanager
def stages_during(spark):
    """Yields a list, which gets the stages that ran once the block is over."""
    context, group, stages = spark.sparkContext, uuid.uuid4().hex, []
    context.setJobGroup(group, "measured")
    try:
        yield stages
    finally:
        context.setLocalProperty("spark.jobGroup.id", None)
    context._jsc.sc().listenerBus().waitUntilEmpty()
    tracker, store, seen = context.statusTracker(), context._jsc.sc().statusStore(), set()
    for job in tracker.getJobIdsForGroup(group):
        for number in set(tracker.getJobInfo(job).stageIds) - seen:
            seen.add(number)
            # Past 1,000 stages Spark forgets some, and first those that it skipped.
            if tracker.getStageInfo(number) is None:
                continue
            stage = store.lastStageAttempt(number)
            if stage.numCompleteTasks():
                counts = {"read": stage.inputRecords(), "shuffled": stage.shuffleWriteRecords()}
                sizes = {"shuffle_bytes": stage.shuffleWriteBytes(), "result_bytes": stage.resultSize()}
                stages.append({"job": job, **counts, **sizes})


def cached_tables(spark):
    return spark.sparkContext._jsc.getPersistentRDDs().size()
