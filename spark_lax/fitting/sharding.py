"""Size the votes up, shuffle them into shards, and check them."""

from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_lax import limits
from spark_lax.core.counts import CELLS
from spark_lax.core.shard import Space
from spark_lax.engine.hold import Holder
from spark_lax.engine.layout import Layout
from spark_lax.engine.rejects import columns_of, unusable_reason
from spark_lax.engine.rows import with_gold
from spark_lax.engine.shards import Shards
from spark_lax.engine.shuffle import packed
from spark_lax.errors import InputError, require_seed, require_whole_number
from spark_lax.fitting import checks
from spark_lax.methods.base import Method

# Spark's estimate of a distinct count is well within this factor of the truth.
_ESTIMATE_SLACK = 1.25
_NO_CLASSES = Space(())


@dataclass(frozen=True)
class Sharding:
    layout: Layout
    # Every method that will run over the shards.
    methods: Sequence[Method]
    shards: int | None
    seed: int

    def __post_init__(self) -> None:
        require_seed(self.seed)
        if self.shards is not None:
            require_whole_number("shards", self.shards, 1, limits.MAX_SHARDS)

    def run(self, rows: DataFrame, gold: DataFrame | None, holder: Holder, known: Space = _NO_CLASSES) -> Shards:
        """`known` holds the classes of an earlier model."""
        count = self._shard_count(rows)
        is_fresh = gold is None and not known.classes and len(self.methods) == 1
        opening = self.methods[0].opening if is_fresh else None
        frame, (survey, counts) = packed(with_gold(rows, gold), count, self.seed, holder, opening)
        checks.check_votes(survey, self.layout, known.classes)
        if gold is not None:
            checks.check_gold(survey)
        by_group = self.layout.group and any(method.by_group for method in self.methods)
        if self.layout.group and by_group and len(survey.groups) > limits.MAX_GROUPS:
            raise checks.too_many_groups(self.layout.group.name)
        space = known.including([*survey.class_votes, *survey.gold_classes], survey.groups if by_group else ())
        width = CELLS + max(checks.cells_per_worker(method, space) for method in self.methods)
        limit, refusal = self._worker_limit(space)
        if refusal and survey.shard_workers > limit * count:
            raise refusal
        return Shards(
            frame,
            count,
            survey,
            space,
            holder,
            limit,
            width,
            refusal,
            (opening, counts) if opening and counts else None,
        )

    def _worker_limit(self, space: Space) -> tuple[int, InputError | None]:
        limited = [(checks.worker_limit(method, space), method) for method in self.methods if method.iterates]
        if not limited:
            return limits.DRIVER_WORKERS, None
        limit, method = min(limited, key=lambda pair: pair[0] or 0)
        return limit or 0, checks.too_large(method, space)

    def _shard_count(self, rows: DataFrame) -> int:
        """Follows the table alone, so that the same votes give the same answer on any cluster."""
        per_shard = limits.VOTES_PER_SHARD
        row_count = rows.count()
        if not row_count:
            raise InputError("The table of votes has no rows. Check the source and any filter on it.")
        if row_count > per_shard:
            checks.peek_at_labels(rows)
        if row_count > per_shard and any(method.iterates for method in self.methods):
            classes = self._refuse_by_estimate(rows)
            if any(method.has_confusion for method in self.methods):
                per_shard = min(per_shard, limits.SCORES_PER_SHARD // max(classes, 1))
        return self.shards or -(-row_count // per_shard)

    def _refuse_by_estimate(self, rows: DataFrame) -> int:
        """Refuses what is far too large before it is shuffled. Returns about how many classes there are."""
        usable = rows.where(unusable_reason(columns_of(rows)).isNull())
        workers, classes = usable.agg(F.approx_count_distinct("worker"), F.approx_count_distinct("label")).take(1)[0]
        at_least = classes if classes < 20 else int(classes / _ESTIMATE_SLACK)
        limit, refusal = self._worker_limit(Space(("",) * at_least))
        if refusal and workers > limit * _ESTIMATE_SLACK:
            raise self._worker_limit(Space(("",) * classes))[1] or refusal
        return int(classes)
