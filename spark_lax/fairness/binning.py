"""Group-wise histograms of the scores, computed in Spark. Only bins reach the driver."""

from collections.abc import Mapping
from functools import partial

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from spark_lax import limits
from spark_lax.engine.columns import text_column
from spark_lax.engine.hold import Holder
from spark_lax.errors import InputError, counted, listed
from spark_lax.fairness import blocks
from spark_lax.fairness.histogram import HASH_BITS, LOWEST_HASH, Bin, Histogram
from spark_lax.fairness.scores import Scored
from spark_lax.fitting.checks import too_many_groups

_MOST_BINS = 2048
_BINS_IN_ALL = 100_000
_FEWEST_ID_LIKE = 30
_HASHES_PER_BUCKET = 4_000_000
_MOST_SUSPECTS = 100


class Binning:
    """Checks the table, and holds a narrow copy of it for the passes that refine the histograms."""

    def __init__(self, table: DataFrame, scored: Scored, seed: int, holder: Holder) -> None:
        self._table, self._scored, self._seed = table, scored, seed
        with_scores, rank = scored.ranked(table)
        narrow = with_scores.select(
            scored.group_text.alias("group"),
            F.coalesce(rank.cast("int"), F.lit(-1)).alias("rank"),
            scored.hashed(seed).alias("hash"),
            (scored.label_text if scored.label else F.lit(None).cast("string")).alias("label"),
        )
        self._held = holder.hold(narrow.mapInArrow(blocks.packed, blocks.BLOCKS))
        self.tasks_without_group, self.classes, sizes = self._overview()
        buckets = -(-(sum(sizes.values()) + self.tasks_without_group) // _HASHES_PER_BUCKET)
        self._blocks = self._held.where("side = 0")
        if buckets == 1:
            # In one partition, no pass needs a shuffle.
            self._blocks = self._blocks.coalesce(1)
        self._refuse_repeated_tasks(buckets)
        self._bins = min(_MOST_BINS, _BINS_IN_ALL // len(sizes))
        whole = {name: (0, 2**63 - 1, size) for name, size in sizes.items()}
        self.groups = {name: Histogram(bins) for name, bins in sorted(self._bins_within(whole).items())}

    def refine(self, cuts: Mapping[str, int]) -> None:
        """Splits the bins in which the given numbers of tasks end."""
        windows = {}
        for name, taken in cuts.items():
            bins = self.groups[name].around(taken, self._bins)
            windows[name] = (bins[-1].low_key, bins[0].high_key, sum(each.tasks for each in bins))
        for name, finer in self._bins_within(windows).items():
            if len(finer) == 1:
                raise InputError("Two tasks on a threshold have the same 64-bit hash. Choose another seed.")
            self.groups[name] = self.groups[name].refined(*windows[name][:2], finer)

    def _bins_within(self, windows: Mapping[str, tuple[int, int, int]]) -> dict[str, list[Bin]]:
        """A window is a range of keys and its number of tasks. In a small one each task gets its own bin."""
        plans = {
            name: blocks.Window(
                low, high, None if tasks <= self._bins else (max(high - low, 1) // self._bins).bit_length()
            )
            for name, (low, high, tasks) in windows.items()
        }
        wanted = self._blocks.where(F.col("name").isin(list(plans))).select("name", "ranks", "hashes")
        parts = wanted.mapInArrow(partial(blocks.part_bins, plans), blocks.PART_BINS)
        binned = parts.groupBy("name", "position", "own_hash").agg(
            F.min("low_key"), F.max("high_key"), *map(F.sum, Bin._fields[3:])
        )
        found: dict[str, list[Bin]] = {}
        for name, _, own, low_key, *rest in binned.collect():  # At most `_bins` + 1 rows a group.
            low_hash = ((low_key % 2**HASH_BITS) << HASH_BITS) + LOWEST_HASH if own is None else own
            found.setdefault(name, []).append(Bin(low_key, low_hash, *rest))
        return found

    def _overview(self) -> tuple[int, dict[str, int], dict[str, int]]:
        scored = self._scored
        sums = [F.sum("tasks").alias("tasks"), F.sum("unscored").alias("unscored")]
        most = limits.MAX_GROUPS + limits.MAX_CLASSES + 3
        rows = self._held.groupBy("side", "name").agg(*sums).orderBy("side", "name").take(most)
        groups: dict[str | None, Row] = {row["name"]: row for row in rows if row["side"] == 0}
        classes = {row["name"]: row["tasks"] for row in rows if row["side"] == 1 and row["name"] is not None}
        sizes = {name: row["tasks"] for name, row in groups.items() if name is not None}
        if not groups:
            raise InputError("The table of labels has no rows. Check the source and any filter on it.")
        if len(sizes) > limits.MAX_GROUPS or len(sizes) >= max(_FEWEST_ID_LIKE, sum(sizes.values()) / 2):
            raise too_many_groups(scored.group.name)
        if any(row["unscored"] for row in groups.values()):
            scored.require_probabilities(self._table)
        if scored.label and len(classes) > 1 and scored.positive not in classes and not self._lists_positive():
            raise UnknownPositiveError(
                f"positive is '{scored.positive}', which is not a class. Name one of: {listed(sorted(classes))}."
            )
        if len(sizes) < 2:
            raise TooFewGroupsError(
                f"Column '{scored.group.name}' has {counted(len(sizes), 'group')}, and a gap needs two or more. "
                "Check group_col (--group-col)."
            )
        return groups[None]["tasks"] if None in groups else 0, classes, sizes

    def _refuse_repeated_tasks(self, buckets: int) -> None:
        """Hashes are cheap to compare; the tasks themselves are compared only where those repeat."""
        scored, found = self._scored, self._blocks.select("hashes")
        if buckets > 1:
            found = found.mapInArrow(partial(blocks.by_bucket, buckets), blocks.BUCKETS).repartition(buckets, "bucket")
        repeated = found.mapInArrow(partial(blocks.repeated, _MOST_SUSPECTS), "hash long")
        hashes = [row[0] for row in repeated.take(_MOST_SUSPECTS)]
        if not hashes:
            return
        suspects = self._table.where(scored.hashed(self._seed).isin(hashes))
        per_task = suspects.groupBy(text_column(scored.task).alias("task")).agg(
            F.count("*").alias("rows"), F.min(scored.group_text), F.max(scored.group_text)
        )
        for task, rows, one, other in per_task.where("rows > 1").orderBy("task").take(1):
            if one != other:
                raise InputError(f"Task '{task}' has two groups, '{one}' and '{other}'. Give each task one group.")
            raise InputError(f"Task '{task}' has {rows} rows. Give one row per task, such as result.labels.")

    def _lists_positive(self) -> bool:
        """A class that no task has as its label can still have a probability."""
        return not self._table.where(self._scored.lists_positive).isEmpty()


class TooFewGroupsError(InputError):
    """There is no gap to measure."""


class UnknownPositiveError(InputError):
    """No task has, or could have, the positive class."""
