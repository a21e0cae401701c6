"""What a night costs: on a large store against a small one, against a one-off run, and after a year."""

import argparse
import logging
import statistics
import tempfile
from functools import partial
from itertools import count

import pandas as pd
from pyspark.sql import functions as F

import spark_lax as sl
from benchmarks.harness import header, medians, report, saved, seconds, session, votes_table, write

FAIR = {"group_col": "group", "epsilon": 0.05, "positive": "c1"}


def by_size(spark, folder, repeats, large):
    """Both stores were filled a million votes a night, at most. Late votes fall on tasks from all over the store."""
    nights = {}
    for size in (100_000, large):
        store, shape = sl.LabelStore(spark, f"{folder}/store-{size}", **FAIR), min(size, 1_000_000)
        votes = spark.read.parquet(saved(folder, f"fair-{shape}", partial(votes_table, spark, shape, groups=2)))
        stored = {entry["batch_id"] for entry in store.history}
        for night in (each for each in range(size // shape) if str(each) not in stored):
            store.update(votes.withColumn("task", F.concat("task", F.lit(f"-{night}"))), str(night))
        store.publish(f"{folder}/delta-{size}")
        sample = votes.where(F.xxhash64("task") % (shape // 12_000) == 0).toPandas().sort_values("task")
        nights[size] = partial(
            _night, spark, store, f"{folder}/delta-{size}", sample, size // shape, count(len(stored) + 99)
        )
    medians(nights, 2)
    times = medians(nights, repeats)
    report(f"a night of 10,000 votes on {large:,} votes, against 100,000", times[large], times[100_000])


def _night(spark, store, table, sample, earlier, numbers):
    night, late = next(numbers), sample.drop_duplicates("task")[:1000].reset_index(drop=True)
    late = late.assign(task=late["task"] + "-" + ((late.index + night) % earlier).astype(str), worker=f"late {night}")
    new = sample[:9000].assign(task=sample["task"] + f"-{night}")
    summary = store.update(spark.createDataFrame(pd.concat([new, late])), f"night {night}")
    assert summary["tasks"] - summary["new_tasks"] == 1000
    store.publish(table)


def by_changes(spark, folder, repeats, large):
    """A store follows a Delta table, in which a night inserts 8,000 votes, updates 1,000 and deletes 1,000."""
    nights = {size: _FollowedTable(spark, f"{folder}/followed-{size}", size) for size in (100_000, large)}
    rounds = []
    for _ in range(repeats + 1):
        for night in nights.values():
            night.change_source()
        rounds.append({size: seconds(night.follow) for size, night in nights.items()})
    times = {size: statistics.median(by_size[size] for by_size in rounds[1:]) for size in nights}
    report(
        f"a night of 10,000 changes to a Delta table of {large:,} votes, against 100,000", times[large], times[100_000]
    )


class _FollowedTable:
    VOTES_A_TASK = 5

    def __init__(self, spark, folder, size):
        self.spark = spark
        self.size = size
        self.source = f"{folder}/votes"
        self.store = sl.LabelStore(spark, f"{folder}/store")
        if not self.store.history:
            features = {"delta.enableChangeDataFeed": "true", "delta.enableDeletionVectors": "true"}
            self.votes(spark.range(size)).write.format("delta").options(**features).mode("overwrite").save(self.source)
            self.store.follow(self.source)

    def votes(self, ids):
        """A thousand workers, each right four times in five, and three classes."""
        task = F.floor(F.col("id") / self.VOTES_A_TASK)
        worker = (F.pmod(F.xxhash64(task), F.lit(1000)) + 7 * (F.col("id") % self.VOTES_A_TASK)) % 1000
        answer = F.when(F.xxhash64("id") % 5 == 0, F.col("id")).otherwise(task) % 3
        ids_as_text = {"task": F.hex(F.xxhash64(task)), "worker": F.concat(F.lit("w"), worker)}
        return ids.withColumns(ids_as_text | {"label": F.concat(F.lit("c"), answer)})

    def change_source(self):
        """The updated and the deleted votes lie all over the table, and are others each night."""
        night = len(self.store.history)
        step = self.size // 1000
        first_new = self.size + 8000 * night
        inserted = self.votes(self.spark.range(first_new, first_new + 8000))
        updated = self.votes(self.spark.range(2 * night, self.size, step)).withColumn("label", F.lit("changed"))
        deleted = self.votes(self.spark.range(2 * night + 1, self.size, step)).withColumn("label", F.lit("deleted"))
        inserted.union(updated).union(deleted).createOrReplaceTempView("night")
        self.spark.sql(
            f"MERGE INTO delta.`{self.source}` AS old USING night AS new ON old.id = new.id "
            "WHEN MATCHED AND new.label = 'deleted' THEN DELETE WHEN MATCHED THEN UPDATE SET * "
            "WHEN NOT MATCHED THEN INSERT *"
        )

    def follow(self):
        summary = self.store.follow(self.source)
        assert (summary["votes_counted"], summary["votes_changed"], summary["votes_withdrawn"]) == (9000, 1000, 1000)


def against_one_off(spark, folder, repeats):
    votes = spark.read.parquet(saved(folder, "million", lambda: votes_table(spark, 1_000_000)))
    store, numbers = sl.LabelStore(spark, tempfile.mkdtemp(dir=folder)), count()

    paths = [
        saved(folder, f"million-{night}", partial(votes.withColumn, "task", F.concat("task", F.lit(f"-{night}"))))
        for night in range(repeats + 2)
    ]

    def night():
        store.update(spark.read.parquet(paths[number := next(numbers)]), str(number))

    def one_off():
        with sl.aggregate(spark.read.parquet(paths[0])) as result:
            write(result.labels, folder)

    medians({"night": night, "one-off": one_off}, 2)
    times = medians({"night": night, "one-off": one_off}, repeats)
    report("a night of 1M votes, against `aggregate` writing its labels", times["night"], times["one-off"])


def by_age(spark, folder, repeats):
    """Nights of 1,000 votes. The earlier ones are added by the same code in memory, which is quicker."""
    votes, actions = sl.simulate(tasks=200, workers=100).votes, {}

    def of(night):
        is_late = votes.index % 10 == 0
        born = pd.Series(night, votes.index).mask(is_late, night // 2)
        return votes.assign(task=votes["task"] + "-" + born.astype(str))

    def add(store, numbers):
        store.update(spark.createDataFrame(of(night := next(numbers))), str(night))

    for age in (10, 365):
        filling = sl.LabelStore(path := tempfile.mkdtemp(dir=folder))
        for night in range(age):
            filling.update(of(night), str(night))
        store = sl.LabelStore(spark, path)
        actions["night", age] = partial(add, store, count(age))
        actions["read", age] = lambda store=store: store.labels.write.format("noop").mode("overwrite").save()
    medians(actions, 1)
    times = medians(actions, repeats)
    for what in ("night", "read"):
        report(f"a {what} after 365 nights, against 10", times[what, 365], times[what, 10])


def main():
    parts = {"size": by_size, "changes": by_changes, "million": against_one_off, "age": by_age}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=parts, default=list(parts))
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--large", type=int, default=20_000_000)
    parser.add_argument("--folder", help="keeps the stores for the next run")
    options, spark = parser.parse_args(), session(with_delta=True)
    logging.disable()
    header()
    with tempfile.TemporaryDirectory() as temporary:
        for part in options.only:
            sizes = [options.large] if part in ("size", "changes") else []
            parts[part](spark, options.folder or temporary, options.repeats, *sizes)


if __name__ == "__main__":
    main()
