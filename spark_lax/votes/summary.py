"""What the checks found in a shard. Summaries add up, and stay small however many votes they cover."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax import limits
from spark_lax.core.arrays import index_in
from spark_lax.core.exact import quantise
from spark_lax.core.shard import NONE, Shard
from spark_lax.votes.counting import ABSTAINED


@dataclass
class VoteSummary:
    tasks: int = 0
    votes: int = 0
    tasks_without_votes: int = 0
    # Of those, the ones that had some, but fewer than `min_votes`.
    tasks_with_too_few: int = 0
    gold_tasks: int = 0
    gold_without_votes: int = 0
    corrected_tasks: int = 0
    corrections_without_votes: int = 0
    # Summed over shards, so a worker counts once for each shard that they voted in.
    shard_workers: int = 0
    matching_pairs: float = 0.0
    rejected: Counter[str] = field(default_factory=Counter)
    class_votes: Counter[str] = field(default_factory=Counter)
    paired_votes: Counter[str] = field(default_factory=Counter)
    gold_classes: Counter[str] = field(default_factory=Counter)
    prior_classes: Counter[str] = field(default_factory=Counter)
    groups: Counter[str] = field(default_factory=Counter)

    @property
    def krippendorff_alpha(self) -> float | None:
        """Agreement beyond chance, for nominal classes. None where chance explains all of it."""
        paired = self.paired_votes.total()
        unequal_by_chance = paired**2 - sum(count**2 for count in self.paired_votes.values())
        if not unequal_by_chance:
            return None
        return 1 - (paired - 1) * (paired - self.matching_pairs) / unequal_by_chance

    @property
    def row_counts(self) -> dict[str, Any]:
        """What became of the rows, under the keys of a run's summary."""
        return {
            "rows_in": self.votes + self.rejected.total(),
            "votes_counted": self.votes,
            "rows_rejected": self.rejected.total(),
            "rejected_by_reason": dict(sorted(self.rejected.items())),
            "tasks": self.tasks,
            "tasks_without_label": self.tasks_without_votes,
            "tasks_with_too_few_votes": self.tasks_with_too_few,
            "abstentions": self.rejected[ABSTAINED],
            "gold_tasks": self.gold_tasks,
        }

    def __add__(self, other: VoteSummary) -> VoteSummary:
        total = VoteSummary(**{f.name: getattr(self, f.name) + getattr(other, f.name) for f in fields(self)})
        for name in ("class_votes", "paired_votes", "gold_classes", "prior_classes", "groups"):
            counter = getattr(total, name)
            if len(counter) > limits.MAX_CLASSES + 1:
                setattr(total, name, Counter(dict(sorted(counter.items())[: limits.MAX_CLASSES + 1])))
        return total


def summary_of(shard: Shard) -> VoteSummary:
    classes = shard.vocabulary.classes
    gold = shard.gold[shard.gold != NONE]
    return replace(
        _pairs(shard, shard.option_votes, shard.sizes[shard.voted.task]),
        tasks=len(shard.tasks),
        gold_tasks=int(np.count_nonzero(shard.sampled_gold != NONE)),
        shard_workers=len(shard.workers),
        class_votes=_named(classes, np.bincount(shard.label)),
        gold_classes=_named(classes, np.bincount(gold)),
        prior_classes=_counted(None if shard.priors is None else shard.priors.keys, limits.MAX_CLASSES),
        groups=_counted(shard.groups, limits.MAX_GROUPS),
    )


def without_workers(workers: pa.Array, shard: Shard) -> VoteSummary:
    """Just what `krippendorff_alpha` needs, of the other workers' votes."""
    shard = shard.with_whole_votes()
    stays = (index_in(shard.workers, workers) == NONE)[shard.worker].astype(np.int64)
    votes = np.add.reduceat(stays, shard.option_starts[:-1])
    return _pairs(shard, votes, np.add.reduceat(stays, shard.starts[:-1])[shard.voted.task])


def _pairs(shard: Shard, votes: np.ndarray, task_sizes: np.ndarray) -> VoteSummary:
    # A task's only vote is in no pair.
    votes = np.where(task_sizes > 1, votes, 0.0)
    return VoteSummary(
        matching_pairs=float(quantise(votes * (votes - 1) / np.maximum(task_sizes - 1, 1)).sum()),
        paired_votes=_named(shard.vocabulary.classes, np.bincount(shard.voted.label, votes)),
    )


def _named(classes: tuple[str, ...], counts: np.ndarray) -> Counter[str]:
    return Counter({classes[index]: int(counts[index]) for index in np.flatnonzero(counts)})


def _counted(texts: pa.Array | None, limit: int) -> Counter[str]:
    """Stops one value past the limit, which is enough to show that it was passed."""
    if texts is None:
        return Counter()
    entries = texts.drop_null().value_counts()[: limit + 1].to_pylist()
    return Counter({entry["values"]: entry["counts"] for entry in entries})
