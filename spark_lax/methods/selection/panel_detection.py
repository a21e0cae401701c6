"""A look at the table before any fit: is it a panel, are its members near copies, and who errs with whom."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import NONE, positions, sort_order
from spark_lax.core.counts import CELLS, VOTES, Counts, WorkerCounts, only_totals, tally
from spark_lax.core.passes import Passes
from spark_lax.core.shard import Shard
from spark_lax.core.vote import WorkerWeights, vote

MOST_MEMBERS = 100
DENSE = 0.5
# A member votes on at least this share of the tasks.
_COVERAGE = 0.2
# Near copies disagree less than this share as often as the average pair.
_COPY = 0.25
_FEWEST = 20


@dataclass(frozen=True)
class Survey:
    is_dense: bool = False
    # The share of the votes from workers who only ever give one answer, and are silent on other tasks.
    one_sided: float = 0.0
    # The busiest first. The matrices have a row and a column for each.
    members: tuple[str, ...] = ()
    shared: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    unlike: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))

    @property
    def disagreement(self) -> np.ndarray:
        return self.unlike / np.where(self.shared > 0, self.shared, np.nan)

    @property
    def near_copies(self) -> np.ndarray:
        pairs = (self.shared >= _FEWEST) & ~np.eye(len(self.members), dtype=bool)
        usual = self.disagreement[pairs].mean() if pairs.any() else 0.0
        # On few tasks, a pair can agree that well by chance.
        return pairs & (self.disagreement < _COPY * usual) & (self.shared * usual >= _FEWEST / 2)

    @property
    def families(self) -> list[list[int]]:
        """Members joined by being near copies."""
        family, copies = np.arange(len(self.members)), self.near_copies
        for one, other in zip(*np.nonzero(copies), strict=True):
            family[family == max(family[one], family[other])] = min(family[one], family[other])
        return [np.flatnonzero(family == each).tolist() for each in np.flatnonzero(np.bincount(family) > 1)]

    @property
    def has_copies(self) -> bool:
        return self.is_dense and bool(self.near_copies.any())

    @property
    def is_panel(self) -> bool:
        """Whether to expect shared mistakes. A full table of many voters, with no copies among them, is a crowd."""
        return self.has_copies or (self.is_dense and len(self.members) <= _FEWEST)

    @property
    def has_rules(self) -> bool:
        return self.one_sided >= 1 / 3


@dataclass(frozen=True)
class Panel:
    survey: Survey
    # NaN for a pair of which one never errs, or always does, on the tasks that they share.
    error_correlation: np.ndarray
    effective_votes: float | None
    # Whether a mistake is one against gold, and not against the majority.
    by_gold: bool


def survey_of(passes: Passes) -> Survey:
    if "survey" not in passes.memo:
        passes.memo["survey"] = _surveyed(passes)
    return passes.memo["survey"]


def panel_of(passes: Passes, gold_tasks: int) -> Panel:
    """Against the majority, in which a family counts once, mistakes that nearly all share cannot be seen."""
    survey, by_gold = survey_of(passes), gold_tasks >= _FEWEST
    if len(survey.members) < 2:
        return Panel(survey, np.zeros((0, 0)), None, by_gold)
    weights = np.ones(len(survey.members) + 1)
    for family in survey.families:
        weights[family] = 1 / len(family)
    sums = passes.total(partial(_mistakes, survey.members, None if by_gold else weights)).totals
    shared, wrong = sums["shared"], sums["wrong"]
    spread = wrong * (shared - wrong)
    correlation = (shared * sums["both"] - wrong * wrong.T) / np.sqrt(
        np.where(spread * spread.T > 0, spread * spread.T, np.nan)
    )
    # Copies that never differ from the reference have no mistakes to compare, and are one vote all the same.
    correlation[survey.near_copies & np.isnan(correlation)] = 1.0
    known = ~np.isnan(correlation) & ~np.eye(len(shared), dtype=bool)
    usual = float(np.clip(np.average(correlation[known], weights=shared[known]), 0, 1)) if known.any() else 0.0
    votes = float(sums["votes"] / sums["tasks"])
    return Panel(survey, correlation, votes / (1 + (votes - 1) * usual) if sums["tasks"] >= _FEWEST else None, by_gold)


def answers_of(shard: Shard, members: tuple[str, ...]) -> np.ndarray:
    """[task, member]; NONE where there is no vote."""
    shard = shard.with_whole_votes()
    member = positions(shard.workers, pa.array(members, pa.string()))[shard.worker]
    answers, theirs = np.full((len(shard.tasks), len(members)), NONE, np.int16), member != NONE
    answers[shard.task[theirs], member[theirs]] = shard.label[theirs]
    return answers


def _surveyed(passes: Passes) -> Survey:
    counts = passes.total(_answers_by_worker)
    if not isinstance(counts, Counts):  # So many workers are no panel.
        return Survey()
    votes, tasks = counts.rows[:, VOTES], float(counts.totals["tasks"])
    mean, mean_square = counts.rows[:, CELLS:].T / votes
    is_rule = (mean_square == mean**2) & (votes >= _FEWEST) & (votes < tasks)
    busiest = sort_order(votes=-votes, worker=counts.workers)[:MOST_MEMBERS]
    members = tuple(counts.workers.take(busiest[votes[busiest] >= _COVERAGE * tasks]).to_pylist())
    shape = bool(votes.sum() >= DENSE * tasks * len(votes)), float(votes[is_rule].sum() / votes.sum()), members
    if len(members) < 2:
        return Survey(*shape, *np.zeros((2, len(members), len(members))))
    pairs = passes.total(partial(_pairs, members)).totals
    return Survey(*shape, pairs["shared"], pairs["shared"] - pairs["alike"])


def _answers_by_worker(shard: Shard, _: WorkerCounts) -> Counts:
    shard = shard.with_whole_votes()
    label, votes = shard.label.astype(float), shard.per_worker()
    return tally(
        shard.workers, [votes, votes, shard.per_worker(label), shard.per_worker(label**2)], tasks=len(shard.tasks)
    )


def _pairs(members: tuple[str, ...], shard: Shard, _: WorkerCounts) -> Counts:
    answers = answers_of(shard, members)
    voted = answers != NONE
    alike = [np.count_nonzero((answers == each[:, None]) & voted, axis=0) for each in answers.T]
    return only_totals(shared=voted.T.astype(float) @ voted, alike=np.array(alike))


def _mistakes(members: tuple[str, ...], weights: np.ndarray | None, shard: Shard, _: WorkerCounts) -> Counts:
    right = shard.sampled_gold
    if weights is not None:
        of_worker = weights[positions(shard.workers, pa.array(members))]
        right = np.where(right == NONE, vote(shard, WorkerWeights(of_worker, None)).label, right)
    answers = answers_of(shard, members)[right != NONE]
    voted = (answers != NONE).astype(float)
    wrong = voted * (answers != right[right != NONE, None])
    sums = {"shared": voted.T @ voted, "wrong": wrong.T @ voted, "both": wrong.T @ wrong}
    return only_totals(**sums, votes=shard.voters.sum(), tasks=len(shard.tasks))
