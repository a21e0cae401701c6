"""Detects a panel, in which a few workers each vote on most tasks, and measures how its members err together."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import NONE, index_in, sort_order
from spark_lax.core.counts import CELLS, VOTES, Counts, WorkerCounts, only_totals, tally
from spark_lax.core.passes import Passes
from spark_lax.core.shard import Shard
from spark_lax.core.vote import WorkerWeights, vote

MAX_MEMBERS = 100
# A table is dense if this share of all pairs of task and worker have a vote.
DENSE = 0.5
# A member votes on at least this share of the tasks.
_MIN_COVERAGE = 0.2
# Near copies disagree less than this share as often as the average pair.
_COPY_RATIO = 0.25
# No rate is estimated from fewer tasks.
_MIN_TASKS = 20
_MAX_PANEL_WITHOUT_COPIES = 20


@dataclass(frozen=True)
class VotePattern:
    """What the pattern of the votes shows before any fit."""

    is_dense: bool = False
    # The share of the votes from workers who only ever give one answer, and are silent on other tasks.
    one_sided: float = 0.0
    # The busiest first.
    members: tuple[str, ...] = ()
    # [member, member]: the tasks on which both voted, and those of them on which they differ.
    shared: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    disagreed: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))

    @property
    def disagreement(self) -> np.ndarray:
        return self.disagreed / np.where(self.shared > 0, self.shared, np.nan)

    @property
    def near_copies(self) -> np.ndarray:
        pairs = (self.shared >= _MIN_TASKS) & ~np.eye(len(self.members), dtype=bool)
        usual = self.disagreement[pairs].mean() if pairs.any() else 0.0
        # On few tasks, a pair can agree that well by chance.
        return pairs & (self.disagreement < _COPY_RATIO * usual) & (self.shared * usual >= _MIN_TASKS / 2)

    @property
    def families(self) -> list[list[int]]:
        """The connected components of near copies that have several members."""
        component = np.arange(len(self.members))
        for one, other in zip(*np.nonzero(self.near_copies), strict=True):
            lower, higher = sorted((component[one], component[other]))
            component[component == higher] = lower
        with_several = np.flatnonzero(np.bincount(component) > 1)
        return [np.flatnonzero(component == number).tolist() for number in with_several]

    @property
    def has_copies(self) -> bool:
        return self.is_dense and bool(self.near_copies.any())

    @property
    def is_panel(self) -> bool:
        """Whether to expect shared mistakes. A full table of many voters, with no copies among them, is a crowd."""
        return self.has_copies or (self.is_dense and len(self.members) <= _MAX_PANEL_WITHOUT_COPIES)

    @property
    def has_rules(self) -> bool:
        """Whether many votes come from labelling functions that say one class or abstain."""
        return self.one_sided >= 1 / 3


@dataclass(frozen=True)
class Panel:
    pattern: VotePattern
    # NaN for a pair of which one never errs, or always does, on the tasks that they share.
    error_correlation: np.ndarray
    effective_votes: float | None
    # Whether a mistake is one against gold, and not against the majority.
    by_gold: bool


def detect_panel(passes: Passes) -> VotePattern:
    if "pattern" not in passes.memo:
        passes.memo["pattern"] = _measure_pattern(passes)
    return passes.memo["pattern"]


def measure_panel(passes: Passes, gold_tasks: int) -> Panel:
    """Measures the members' errors against gold or, with too little of it, against the majority.

    In that majority a family of near copies counts once. It cannot show the mistakes that nearly all members share.
    """
    pattern = detect_panel(passes)
    by_gold = gold_tasks >= _MIN_TASKS
    if len(pattern.members) < 2:
        return Panel(pattern, error_correlation=np.zeros((0, 0)), effective_votes=None, by_gold=by_gold)
    # The last weight is that of the workers who are no members.
    weights = np.ones(len(pattern.members) + 1)
    for family in pattern.families:
        weights[family] = 1 / len(family)
    sums = passes.total(partial(_error_counts, pattern.members, None if by_gold else weights)).totals

    # The phi coefficient of each pair's errors, on the tasks that they share.
    shared = sums["shared"]
    wrong = sums["wrong"]
    covariance = shared * sums["both"] - wrong * wrong.T
    variance = wrong * (shared - wrong)
    variance_product = variance * variance.T
    correlation = covariance / np.sqrt(np.where(variance_product > 0, variance_product, np.nan))
    # Copies that never differ from the reference have no mistakes to compare, and are one vote all the same.
    correlation[pattern.near_copies & np.isnan(correlation)] = 1.0

    is_measured = ~np.isnan(correlation) & ~np.eye(len(shared), dtype=bool)
    mean_correlation = 0.0
    if is_measured.any():
        mean_correlation = float(np.clip(np.average(correlation[is_measured], weights=shared[is_measured]), 0, 1))
    effective_votes = None
    if sums["tasks"] >= _MIN_TASKS:
        votes_per_task = float(sums["votes"] / sums["tasks"])
        # Kish's effective sample size.
        effective_votes = votes_per_task / (1 + (votes_per_task - 1) * mean_correlation)
    return Panel(pattern, error_correlation=correlation, effective_votes=effective_votes, by_gold=by_gold)


def answers_of(shard: Shard, members: tuple[str, ...]) -> np.ndarray:
    """[task, member]; NONE where there is no vote."""
    shard = shard.with_whole_votes()
    member = index_in(shard.workers, pa.array(members, pa.string()))[shard.worker]
    answers = np.full((len(shard.tasks), len(members)), NONE, np.int16)
    is_by_member = member != NONE
    answers[shard.task[is_by_member], member[is_by_member]] = shard.label[is_by_member]
    return answers


def _measure_pattern(passes: Passes) -> VotePattern:
    counts = passes.total(_answers_by_worker)
    if not isinstance(counts, Counts):  # So many workers are no panel.
        return VotePattern()
    votes = counts.rows[:, VOTES]
    tasks = float(counts.totals["tasks"])
    mean, mean_square = counts.rows[:, CELLS:].T / votes
    # A worker whose answers have no variance always gives the same one.
    is_rule = (mean_square == mean**2) & (votes >= _MIN_TASKS) & (votes < tasks)
    busiest = sort_order(votes=-votes, worker=counts.workers)[:MAX_MEMBERS]
    members = tuple(counts.workers.take(busiest[votes[busiest] >= _MIN_COVERAGE * tasks]).to_pylist())
    if len(members) < 2:
        shared = agreed = np.zeros((len(members), len(members)))
    else:
        pairs = passes.total(partial(_pair_counts, members)).totals
        shared = pairs["shared"]
        agreed = pairs["agreed"]
    return VotePattern(
        is_dense=bool(votes.sum() >= DENSE * tasks * len(votes)),
        one_sided=float(votes[is_rule].sum() / votes.sum()),
        members=members,
        shared=shared,
        disagreed=shared - agreed,
    )


def _answers_by_worker(shard: Shard, _: WorkerCounts) -> Counts:
    """A worker's cells are the sum and the sum of squares of their answers' codes."""
    shard = shard.with_whole_votes()
    label = shard.label.astype(float)
    votes = shard.per_worker()
    columns = [votes, votes, shard.per_worker(label), shard.per_worker(label**2)]
    return tally(shard.workers, columns, tasks=len(shard.tasks))


def _pair_counts(members: tuple[str, ...], shard: Shard, _: WorkerCounts) -> Counts:
    answers = answers_of(shard, members)
    voted = answers != NONE
    agreed = [np.count_nonzero((answers == of_member[:, None]) & voted, axis=0) for of_member in answers.T]
    return only_totals(shared=voted.T.astype(float) @ voted, agreed=np.array(agreed))


def _error_counts(members: tuple[str, ...], weights: np.ndarray | None, shard: Shard, _: WorkerCounts) -> Counts:
    """Errors against gold. With `weights`, the other tasks count too, against the weighted majority."""
    reference = shard.sampled_gold
    if weights is not None:
        of_worker = weights[index_in(shard.workers, pa.array(members))]
        majority = vote(shard, WorkerWeights(of_worker, sharpness=None)).label
        reference = np.where(reference == NONE, majority, reference)
    answers = answers_of(shard, members)[reference != NONE]
    voted = (answers != NONE).astype(float)
    wrong = voted * (answers != reference[reference != NONE, None])
    sums = {"shared": voted.T @ voted, "wrong": wrong.T @ voted, "both": wrong.T @ wrong}
    return only_totals(**sums, votes=shard.voters.sum(), tasks=len(shard.tasks))
