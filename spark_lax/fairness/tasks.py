"""The checked table of tasks that a rule is fitted on."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import summed_by
from spark_lax.core.placement import by_address
from spark_lax.engines.base import Parts, RunCache, Table
from spark_lax.errors import InputError, ReliabilityWarning, SparkLaxWarning
from spark_lax.fairness.blocks import Block, Encoder, Overview, add_overviews, make_block
from spark_lax.fairness.columns import ScoreColumns
from spark_lax.fairness.score_check import check_score
from spark_lax.fairness.scores import Scores
from spark_lax.formats.rule import CriterionName, FairRule
from spark_lax.sharding.checks import too_many_groups
from spark_lax.votes.spelling import text_of
from spark_lax.wording import counted, listed

FEWEST_TO_MEASURE = 30
# A column with at least this many groups, and with one for every two tasks, is taken for an id.
_FEWEST_ID_LIKE = 30
_HASHES_PER_BUCKET = 4_000_000
_MOST_SUSPECTS = 100


class TooFewGroupsError(InputError):
    """There is no gap to measure."""


class UnknownPositiveError(InputError):
    """No task has, or could have, the positive class."""


class ScoredTasks:
    """Reads the table once, checks it, and keeps it in `cache` as blocks. Only counts by group reach the driver."""

    def __init__(
        self,
        table: Table,
        columns: ScoreColumns,
        *,
        seed: int,
        cache: RunCache,
        encoders: Sequence[Encoder | None] = (),
        lists_classes: bool = False,
    ) -> None:
        self.table = table
        self.columns = columns
        self.seed = seed
        distinct_encoders = list(dict.fromkeys(encoder for encoder in encoders if encoder))
        to_block = partial(
            make_block, columns=columns, seed=seed, encoders=distinct_encoders, lists_classes=lists_classes
        )
        self.blocks: Parts[Block] = cache.persist(table.parts(columns.inputs).map(to_block))

        overview = self.blocks.map(lambda block: block.overview).reduce(partial(add_overviews, columns.group.name))
        if not overview or not overview.tasks_by_group:
            raise InputError("The table of labels has no rows. Check the source and any filter on it.")
        self.size = overview.tasks_by_group.total()
        self.tasks_without_group = overview.tasks_by_group[None]
        self.group_sizes = {name: size for name, size in overview.tasks_by_group.items() if name is not None}
        self.class_sizes = {name: size for name, size in overview.tasks_by_label.items() if name is not None}
        # With `lists_classes`: those that are a label or have a probability.
        self.all_classes = sorted(overview.listed_classes | self.class_sizes.keys())

        self._require_groups_and_positive(overview)
        self.score_warnings = check_score(columns, overview.positive_side, overview.other_side, len(self.class_sizes))
        self._require_one_row_per_task()

    @property
    def too_small(self) -> list[str]:
        """The groups whose rates cannot be measured."""
        return sorted(name for name, size in self.group_sizes.items() if size < FEWEST_TO_MEASURE)

    def warn_of_small_groups(self) -> list[SparkLaxWarning]:
        if not self.too_small:
            return []
        names = listed(self.too_small, most=10)
        return [
            ReliabilityWarning(f"These groups have fewer than {FEWEST_TO_MEASURE} tasks, too few to measure: {names}.")
        ]

    def blank_rule(self, criterion: CriterionName, epsilon: float, negative: Any = None) -> FairRule:
        """A rule that changes no label."""
        return FairRule(
            positive=self.columns.positive,
            negative=self.columns.default_negative(self.class_sizes) if negative is None else text_of(negative),
            epsilon=float(epsilon),
            seed=int(self.seed),
            columns=self.columns.column_names,
            thresholds={},
            cuts={},
            criterion=criterion,
        )

    def _require_groups_and_positive(self, overview: Overview) -> None:
        group_col = self.columns.group.name
        groups = len(self.group_sizes)
        if groups >= max(_FEWEST_ID_LIKE, sum(self.group_sizes.values()) / 2):
            raise too_many_groups(group_col)
        if len(self.class_sizes) > 1 and self.columns.positive and not overview.lists_positive:
            raise UnknownPositiveError(
                f"positive is '{self.columns.positive}', which is not a class. "
                f"Name one of: {listed(sorted(self.class_sizes))}."
            )
        if groups < 2:
            raise TooFewGroupsError(
                f"Column '{group_col}' has {counted(groups, 'group')}, and a gap needs two or more. "
                "Check group_col (--group-col)."
            )

    def _require_one_row_per_task(self) -> None:
        """Hashes are cheap to compare, so the tasks themselves are compared only where their hashes repeat."""
        buckets = -(-self.size // _HASHES_PER_BUCKET)
        repeats = self.blocks.flat_map(partial(_hashes_by_bucket, buckets)).shuffle(buckets, _repeated_hashes)
        hashes = repeats.reduce(lambda arrays: np.sort(np.concatenate(arrays))[:_MOST_SUSPECTS])
        if hashes is None or not len(hashes):
            return
        rows = self.table.parts(self.columns.inputs).map(partial(_rows_with_hashes, self.columns, self.seed, hashes))
        suspects = rows.reduce(lambda tables: summed_by(pa.concat_tables(tables), ["task", "group"], ["rows"]))
        assert suspects is not None
        by_task = suspects.group_by("task").aggregate([("rows", "sum"), ("group", "min"), ("group", "max")])
        for row in by_task.sort_by("task").to_pylist():
            if row["group_min"] != row["group_max"]:
                raise InputError(
                    f"Task '{row['task']}' has two groups, '{row['group_min']}' and '{row['group_max']}'. "
                    "Give each task one group."
                )
            if row["rows_sum"] > 1:
                raise InputError(
                    f"Task '{row['task']}' has {row['rows_sum']} rows. Give one row per task, such as result.labels."
                )


def _hashes_by_bucket(buckets: int, block: Block) -> Iterator[tuple[int, np.ndarray]]:
    if not block.groups:
        return
    hashes = np.concatenate([group.hashed for group in block.groups.values()])
    for bucket, rows in enumerate(by_address(hashes % buckets, buckets)):
        yield bucket, hashes[rows]


def _repeated_hashes(bucket: int, pieces: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    hashes = np.sort(np.concatenate(list(pieces)))
    is_repeat = hashes[1:] == hashes[:-1]
    yield np.unique(hashes[1:][is_repeat])[:_MOST_SUSPECTS]


def _rows_with_hashes(columns: ScoreColumns, seed: int, hashes: np.ndarray, rows: pa.Table) -> pa.Table:
    scores = Scores(columns, rows)
    tasks = pa.table({"task": scores.task, "group": scores.group, "rows": np.ones(len(rows), np.int64)})
    return tasks.filter(np.isin(scores.hashed(seed), hashes))
