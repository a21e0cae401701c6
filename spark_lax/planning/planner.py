"""Spends a budget of votes: on which tasks, and of whom."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias, TypedDict

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import NONE, combine_chunks, take_or_null, to_numpy
from spark_lax.engines.base import Table
from spark_lax.errors import BudgetWarning, InputError, InputWarning, ReliabilityWarning, SparkLaxWarning
from spark_lax.planning.availability import Availability, read_availability
from spark_lax.planning.candidates import MOST_VOTES_PER_TASK, Candidates, best_candidates
from spark_lax.planning.queue import shown_queue
from spark_lax.planning.routing import Roster, Router
from spark_lax.planning.state import VotingState
from spark_lax.require import require_number, require_whole_number
from spark_lax.votes.columns import Column
from spark_lax.wording import counted, option

MOST_BUDGET = 1_000_000
# The most tasks that come to the driver in the search for some that the available workers may take.
_MOST_CANDIDATES = 2_000_000
# By default, votes are no longer worth it where a thousand of them would put less than one label right.
DEFAULT_MIN_GAIN = 0.001
_NO_GAIN = 1e-12
# A task's second vote is bought before its first is known, and often proves needless, so other tasks go first.
_LATER_VOTE_DISCOUNT = 0.25
# A better vote is both more often right and more often decisive, so its gain grows faster than its worker's skill.
_SKILL_POWER = 2.0
_MOST_GAIN = 0.95
_MOST_ROUTINGS = 5
_SECOND_VOTES_MAKE_TIES = (
    "Nearly all tasks have one vote. Under this method a second vote mostly makes a tie, so the forecast gain comes "
    "only with the third. Use method='la-confusion' (--method la-confusion) while votes are this few."
)

StopReason: TypeAlias = Literal["budget spent", "not worth it", "confidence reached", "no worker left", "round is full"]


class PlanSummary(TypedDict):
    """`plan.summary`."""

    # The votes that could be bought, those that are planned, and the tasks that they go to.
    budget: int
    votes_planned: int
    tasks_planned: int
    # Among the tasks that may be asked about: those that have no vote, and those that are done.
    tasks_without_votes: int
    tasks_at_confidence: int
    # The sum of the column: how many more labels should be right or, for numbers, how much narrower their intervals.
    expected_gain: float
    # The same for each task: the expected rise in accuracy, or the fall in the mean width.
    expected_gain_per_task: float
    # Why the plan is no longer.
    stopped_because: StopReason
    # The text of each warning.
    warnings: list[str]


class PlannedVotes(NamedTuple):
    table: Table
    summary: PlanSummary
    warnings: list[SparkLaxWarning]


class _Votes(NamedTuple):
    """Possible votes, in the order in which they would be bought."""

    # Positions among the candidates.
    task: np.ndarray
    # How many of the plan's votes on the same task come before it.
    turn: np.ndarray
    priority: np.ndarray


@dataclass(frozen=True)
class _Purchase:
    candidates: Candidates
    offered: _Votes
    # Positions among the offered votes, and among the roster's workers.
    bought: np.ndarray
    workers: np.ndarray | None
    # Whether votes were left out because the workers who could give them would gain too little.
    lacks_able_workers: bool = False

    @property
    def tasks(self) -> np.ndarray:
        return self.offered.task[self.bought]

    @property
    def is_first_vote(self) -> np.ndarray:
        return np.isinf(self.offered.priority[self.bought])


def plan_votes(
    state: VotingState, budget: int, available: Any, confidence: float | None, min_gain: float | None
) -> PlannedVotes:
    require_whole_number("budget", budget, 1, MOST_BUDGET)
    kind = next(iter(state.questions.values())).kind
    if confidence is not None:
        require_number("confidence", confidence, 0, 1)
        if not kind.has_confidence:
            raise InputError(f"Labels of the kind {kind.name} have no confidence. Stop them with {option('min_gain')}.")
    if min_gain is None:
        min_gain = DEFAULT_MIN_GAIN if kind.has_confidence else 0.0
    require_number("min_gain", min_gain, 0)

    availability = None if available is None else read_availability(available, state)
    roster = None if availability is None else Roster.of(availability.capacities, state.workers)
    purchase = _buy(state, int(budget), confidence, min_gain, availability, roster)
    rows = _plan_rows(state, purchase, roster)

    counts = purchase.candidates.counts
    total_gain = float(np.nansum(to_numpy(rows["expected_gain"])))
    summary = PlanSummary(
        budget=int(budget),
        votes_planned=len(rows),
        tasks_planned=len(np.unique(purchase.tasks)),
        tasks_without_votes=counts["unvoted"],
        tasks_at_confidence=counts["confident"],
        expected_gain=total_gain,
        expected_gain_per_task=total_gain / max(state.task_count + counts["unvoted"], 1),
        stopped_because=_stop_reason(purchase, budget),
        warnings=[],
    )
    names = rows.column_names if state.columns.question else [name for name in rows.column_names if name != "question"]
    columns = [Column(name, rows[name].type) for name in names]
    table = shown_queue(state.engine, rows.select(names), columns, state.columns, state.tasks)
    warnings = _budget_warnings(summary, min_gain)
    if state.forecasts_ties:
        warnings.append(ReliabilityWarning(_SECOND_VOTES_MAKE_TIES))
    if roster and roster.is_all_new:
        text = (
            f"None of the available workers, such as '{roster.names[0]}', has a vote so far. Unless all are new, spell "
            "them as the votes do, or they may be asked about tasks that they have answered."
        )
        warnings.append(InputWarning(text))
    return PlannedVotes(table, summary, warnings)


def _buy(
    state: VotingState,
    budget: int,
    confidence: float | None,
    min_gain: float,
    availability: Availability | None,
    roster: Roster | None,
) -> _Purchase:
    if availability is None or roster is None:
        candidates = best_candidates(state, budget, confidence, pairs=None)
        offered = _worthwhile_votes(candidates, min_gain)
        return _Purchase(candidates, offered, np.arange(min(budget, len(offered.task))), None)

    # Some of the best tasks may have no worker left. If too many have none, the search is repeated among more.
    most = 2 * budget + 1000
    class_count = next(iter(state.questions.values())).value.class_count
    while True:
        candidates = best_candidates(state, most, confidence, availability.pairs)
        offered = _worthwhile_votes(candidates, min_gain)
        router = Router(state, availability, roster, candidates.rows)
        # A task that only weak workers can take gains less than it would from the crowd at large.
        skill = np.nan_to_num(_relative_skill(router.best_qualities(), roster, class_count))
        order = np.argsort(-offered.priority * skill.clip(0.01)[offered.task] ** _SKILL_POWER, kind="stable")
        offered = _Votes(*(values[order] for values in offered))
        purchase = _buy_from_workers(state, router, candidates, offered, budget, min_gain)
        bought = purchase.bought
        if candidates.is_complete or most >= _MOST_CANDIDATES:
            return purchase
        is_finished = len(bought) == budget or roster.is_full
        lowest_seen = to_numpy(candidates.rows["priority"])[-1]
        if is_finished and np.all(offered.priority[bought] >= lowest_seen):
            return purchase
        if not np.any(offered.task == len(candidates.rows) - 1):
            # Even the last of these tasks is not worth a vote, and the others gain still less.
            return purchase
        most = min(8 * most, _MOST_CANDIDATES)


def _worthwhile_votes(candidates: Candidates, min_gain: float) -> _Votes:
    gains = candidates.gains
    # A vote is worth the best average of the runs that it begins, because two votes can turn a label that one cannot.
    worth = np.zeros((len(gains), MOST_VOTES_PER_TASK))
    for earlier in range(MOST_VOTES_PER_TASK):
        run_gains = gains[:, earlier + 1 :] - gains[:, [earlier]]
        worth[:, earlier] = (run_gains / np.arange(1, MOST_VOTES_PER_TASK - earlier + 1)).max(axis=1)
    priority = (worth * _LATER_VOTE_DISCOUNT ** np.arange(MOST_VOTES_PER_TASK)).astype(np.float32).astype(float)
    priority[:, 0] = to_numpy(candidates.rows["priority"])
    worth[np.isinf(priority[:, 0]), 0] = np.inf
    priority = np.minimum.accumulate(priority, axis=1)

    task, turn = np.nonzero(np.minimum.accumulate(worth, axis=1) >= max(min_gain, _NO_GAIN))
    order = np.lexsort((task, turn, -priority[task, turn]))
    return _Votes(task[order], turn[order], priority[task, turn][order])


def _buy_from_workers(
    state: VotingState, router: Router, candidates: Candidates, offered: _Votes, budget: int, min_gain: float
) -> _Purchase:
    """A vote that is worth it from the crowd may not be from the worker who is left. It then gives way to another."""
    is_on_offer = np.ones(len(offered.task), bool)
    for _ in range(_MOST_ROUTINGS):
        router.reset()
        bought, workers = _route(router, offered, is_on_offer, budget)
        purchase = _Purchase(candidates, offered, bought, workers, lacks_able_workers=not is_on_offer.all())
        gains_too_little = ~purchase.is_first_vote & (_expected_gains(state, purchase, router.roster) < min_gain)
        if not min_gain or not gains_too_little.any():
            return purchase
        is_on_offer &= np.isinf(offered.priority) | ~np.isin(offered.task, purchase.tasks[gains_too_little])
    return _Purchase(
        candidates, offered, bought[~gains_too_little], workers[~gains_too_little], lacks_able_workers=True
    )


def _route(router: Router, offered: _Votes, is_on_offer: np.ndarray, budget: int) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the votes that somebody takes, and their workers."""
    bought: list[int] = []
    workers = []
    for position, task in zip(np.flatnonzero(is_on_offer).tolist(), offered.task[is_on_offer].tolist(), strict=True):
        if len(bought) == budget or router.roster.is_full:
            break
        worker = router.ask(task)
        if worker is not None:
            bought.append(position)
            workers.append(worker)
    return np.array(bought, np.int64), np.array(workers, np.int64)


def _expected_gains(state: VotingState, purchase: _Purchase, roster: Roster | None) -> np.ndarray:
    """Of each vote that is bought. It is NaN for a first vote, where the kind has no confidence."""
    task = purchase.tasks
    turn = purchase.offered.turn[purchase.bought]
    is_first_vote = purchase.is_first_vote
    gains = purchase.candidates.gains
    gain = gains[task, turn + 1] - gains[task, turn]
    question = next(iter(state.questions.values()))
    if roster is not None and question.kind.has_confidence:
        skill = _relative_skill(roster.quality, roster, question.value.class_count)[purchase.workers]
        # Even a guess gains something on a task that has no label.
        by_chance = is_first_vote / question.value.class_count
        gain = np.minimum(by_chance + (gain - by_chance) * skill, _MOST_GAIN)

    # A task's votes work together, so they share their gain evenly.
    later = task[~is_first_vote]
    mean_gain = np.bincount(later, gain[~is_first_vote], len(gains)) / np.bincount(later, minlength=len(gains)).clip(1)
    return np.where(is_first_vote, gain if question.kind.has_confidence else np.nan, mean_gain[task])


def _plan_rows(state: VotingState, purchase: _Purchase, roster: Roster | None) -> pa.Table:
    """Tasks without a vote first, and then by expected gain."""
    task = purchase.tasks
    turn = purchase.offered.turn[purchase.bought]
    gain = _expected_gains(state, purchase, roster)
    workers = np.full(len(task), NONE) if purchase.workers is None else purchase.workers
    order = np.lexsort((turn, task, -np.nan_to_num(gain).astype(np.float32), ~purchase.is_first_vote))
    return pa.table(
        {
            "task": combine_chunks(purchase.candidates.rows["task"]).take(task[order]),
            "question": combine_chunks(purchase.candidates.rows["question"]).take(task[order]),
            "worker": take_or_null(roster.names if roster else pa.array([], pa.string()), workers[order]),
            "expected_gain": pa.array(gain[order].astype(np.float32).astype(float), from_pandas=True),
        }
    )


def _relative_skill(quality: np.ndarray, roster: Roster, class_count: int) -> np.ndarray:
    """How far each quality is above guessing, as a multiple of the crowd's lead."""
    chance = 1 / class_count
    return np.clip((quality - chance) / max(roster.usual_quality - chance, 0.05), 0, 2)


def _stop_reason(purchase: _Purchase, budget: int) -> StopReason:
    counts = purchase.candidates.counts
    if len(purchase.bought) == budget:
        return "budget spent"
    if not counts["open"] and counts["confident"]:
        return "confidence reached"
    if purchase.lacks_able_workers:
        return "not worth it"
    has_nobody = purchase.workers is not None and not counts["open"]
    if has_nobody or len(purchase.bought) < len(purchase.offered.task):
        return "no worker left"
    is_full = np.any(purchase.offered.turn == MOST_VOTES_PER_TASK - 1)
    return "round is full" if is_full else "not worth it"


def _budget_warnings(summary: PlanSummary, min_gain: float) -> list[SparkLaxWarning]:
    causes = {
        "not worth it": f"More votes are no longer worth it: none would gain over {min_gain:g} (min_gain). "
        "An expert can check the labels that remain doubtful.",
        "confidence reached": "Every task has reached the confidence.",
        "no worker left": "The available workers are at their capacity, or have voted on the tasks that need votes.",
        "round is full": f"A plan gives a task at most {MOST_VOTES_PER_TASK} votes, and the other tasks are not "
        "worth more. Plan again when these have come back.",
    }
    if summary["stopped_because"] not in causes:
        return []
    spent = f"The plan spends {summary['votes_planned']:,} of {counted(summary['budget'], 'vote')}."
    return [BudgetWarning(f"{spent} {causes[summary['stopped_because']]}")]
