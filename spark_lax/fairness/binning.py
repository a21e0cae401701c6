"""Group-wise histograms of the scores. Only bins reach the driver."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import summed_by
from spark_lax.engines.base import RunCache, Table
from spark_lax.errors import InputError
from spark_lax.fairness import blocks
from spark_lax.fairness.histogram import HASH_BITS, LOWEST_HASH, Bin, Histogram
from spark_lax.fairness.scores import ScoreColumns, Scores
from spark_lax.fitting.checks import too_many_groups
from spark_lax.formats.rule import PARITY
from spark_lax.wording import counted, listed

FEWEST_TO_MEASURE = 30
_MOST_BINS = 2048
_BINS_IN_ALL = 100_000
_FEWEST_ID_LIKE = 30
_HASHES_PER_BUCKET = 4_000_000
_MOST_SUSPECTS = 100


class Binning:
    """Checks the table, and holds a narrow copy of it for the passes that refine the histograms."""

    def __init__(
        self, table: Table, columns: ScoreColumns, seed: int, cache: RunCache, criteria: Sequence[str] = (PARITY,)
    ) -> None:
        self._table, self._columns, self._seed = table, columns, seed
        self.blocks = cache.hold(table.parts(columns.inputs).map(partial(blocks.block_of, columns, seed, criteria)))
        self.tasks_without_group, self.classes, sizes = self._overview()
        self.sizes, self.groups = sizes, dict[str, Histogram]()
        self.size = sum(sizes.values()) + self.tasks_without_group
        self._refuse_repeated_tasks(-(-self.size // _HASHES_PER_BUCKET))
        self._bins = min(_MOST_BINS, _BINS_IN_ALL // len(sizes))
        whole = {name: (0, 2**63 - 1, size) for name, size in sizes.items()}
        if PARITY in criteria:
            self.groups = {name: Histogram(bins) for name, bins in sorted(self._bins_within(whole).items())}

    @property
    def too_small(self) -> list[str]:
        """The groups whose rates cannot be measured."""
        return sorted(name for name, size in self.sizes.items() if size < FEWEST_TO_MEASURE)

    @property
    def warnings(self) -> list[str]:
        names = listed(self.too_small, most=10)
        small = f"These groups have fewer than {FEWEST_TO_MEASURE} tasks, too few to measure: {names}."
        return [small] * bool(self.too_small)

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
        binned = self.blocks.flat_map(partial(blocks.part_bins, plans)).total(blocks.add_bins)
        assert binned is not None
        found: dict[str, list[Bin]] = {}
        for name, _, own, low_key, *rest in zip(*binned.to_pydict().values(), strict=True):
            low_hash = ((low_key % 2**HASH_BITS) << HASH_BITS) + LOWEST_HASH if own is None else own
            found.setdefault(name, []).append(Bin(low_key, low_hash, *rest))
        return found

    def _overview(self) -> tuple[int, dict[str, int], dict[str, int]]:
        columns = self._columns
        seen = self.blocks.map(lambda block: block.overview).total(partial(blocks.add_overviews, columns.group.name))
        if not seen or not seen.groups:
            raise InputError("The table of labels has no rows. Check the source and any filter on it.")
        sizes, classes = (
            {name: tasks for name, tasks in each.items() if name is not None} for each in (seen.groups, seen.labels)
        )
        if len(sizes) >= max(_FEWEST_ID_LIKE, sum(sizes.values()) / 2):
            raise too_many_groups(columns.group.name)
        self.listed_classes = seen.classes
        if len(classes) > 1 and not seen.lists_positive and columns.positive:
            raise UnknownPositiveError(
                f"positive is '{columns.positive}', which is not a class. Name one of: {listed(sorted(classes))}."
            )
        if len(sizes) < 2:
            raise TooFewGroupsError(
                f"Column '{columns.group.name}' has {counted(len(sizes), 'group')}, and a gap needs two or more. "
                "Check group_col (--group-col)."
            )
        return seen.groups[None], classes, sizes

    def _refuse_repeated_tasks(self, buckets: int) -> None:
        """Hashes are cheap to compare; the tasks themselves are compared only where those repeat."""
        pieces = self.blocks.flat_map(partial(blocks.by_bucket, buckets))
        repeated = pieces.shard(buckets, partial(blocks.repeated, _MOST_SUSPECTS))
        hashes = repeated.total(lambda parts: np.sort(np.concatenate(parts))[:_MOST_SUSPECTS])
        if hashes is None or not len(hashes):
            return
        rows = self._table.parts(self._columns.inputs).map(partial(_suspects, self._columns, self._seed, hashes))
        suspects = rows.total(lambda parts: summed_by(pa.concat_tables(parts), ["task", "group"], ["rows"]))
        assert suspects is not None
        per_task = suspects.group_by("task").aggregate([("rows", "sum"), ("group", "min"), ("group", "max")])
        for each in per_task.sort_by("task").to_pylist():
            task, one, other = each["task"], each["group_min"], each["group_max"]
            if one != other:
                raise InputError(f"Task '{task}' has two groups, '{one}' and '{other}'. Give each task one group.")
            if each["rows_sum"] > 1:
                raise InputError(
                    f"Task '{task}' has {each['rows_sum']} rows. Give one row per task, such as result.labels."
                )


def _suspects(columns: ScoreColumns, seed: int, hashes: np.ndarray, rows: pa.Table) -> pa.Table:
    scores = Scores(columns, rows)
    counted_once = pa.table({"task": scores.task, "group": scores.group, "rows": np.ones(len(rows), np.int64)})
    return counted_once.filter(np.isin(scores.hashed(seed), hashes))


class TooFewGroupsError(InputError):
    """There is no gap to measure."""


class UnknownPositiveError(InputError):
    """No task has, or could have, the positive class."""
