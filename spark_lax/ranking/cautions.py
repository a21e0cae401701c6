"""The warnings of a ranking: where its scores or its intervals may not keep their promise."""

import numpy as np
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.errors import InputWarning, ReliabilityWarning, SparkLaxWarning
from spark_lax.ranking.comparisons import Census
from spark_lax.ranking.gold import VOTES_PER_GOLD, Correction
from spark_lax.ranking.intervals import Uncertainty
from spark_lax.ranking.optimiser import Fit
from spark_lax.ranking.outline import Outline
from spark_lax.wording import counted, listed, option

_FEWEST_TASKS = 8
# With fewer workers than this who vote once or twice, the intervals are wide enough anyway.
_MANY_WORKERS = 200


def about_the_design(census: Census, outline: Outline, side_problem: str | None) -> list[SparkLaxWarning]:
    warnings: list[SparkLaxWarning] = []
    pieces = int(outline.piece.max()) + 1
    if pieces > 1:
        warnings.append(
            ReliabilityWarning(
                f"The comparisons fall into {pieces:,} pieces that none connects, so scores compare only within a "
                "piece."
            )
        )
    wins, ties, losses = outline.counts.of_items
    for outcome, never in (("lost", losses + ties == 0), ("won", wins + ties == 0)):
        if never.any():
            names = listed(pc.filter(census.items, never)[:5].to_pylist())
            warnings.append(
                ReliabilityWarning(
                    f"{counted(int(never.sum()), 'item')} never {outcome} ({names}), so only the prior keeps their "
                    "scores finite."
                )
            )
    if side_problem:
        warnings.append(
            ReliabilityWarning(
                f"No side bias can be measured, as {side_problem}. Any preference for a side stays in the scores. "
                "Show each pair in both orders, and record the sides as they were shown."
            )
        )
    return warnings


def about_the_sample(uncertainty: Uncertainty, *, differ_in_taste: bool) -> list[SparkLaxWarning]:
    warnings: list[SparkLaxWarning] = []
    if uncertainty.tasks is not None and np.median(uncertainty.tasks) < _FEWEST_TASKS:
        warnings.append(
            ReliabilityWarning(
                f"Most items were compared on fewer than {_FEWEST_TASKS} tasks, too few to show how tasks vary, so the "
                f"intervals may not hold for other tasks. Check that {option('task_col')} names the prompt."
            )
        )
    if differ_in_taste:
        warnings.append(
            ReliabilityWarning(
                "The workers differ in how much they favour each item, beyond chance. The intervals hold for this mix "
                f"of workers, and others may rank the items differently. Give {option('gold')} to rank by one standard."
            )
        )
    return warnings


def about_scarce_gold(outcomes: int, needed: int | None) -> list[SparkLaxWarning]:
    if not outcomes:
        return []
    remedy = f"That takes {needed:,}." if needed else f"That is done for at most {limits.JOINT_ITEMS:,} items."
    return [
        ReliabilityWarning(
            f"The gold ({counted(outcomes, 'outcome')}) cannot remove the workers' bias from the scores. {remedy} "
            f"Each outcome counts as {VOTES_PER_GOLD} votes."
        )
    ]


def about_the_correction(correction: Correction, *, has_tasks: bool) -> list[SparkLaxWarning]:
    warnings: list[SparkLaxWarning] = []
    if has_tasks and not correction.matched:
        warnings.append(
            InputWarning(
                "No gold outcome has the task and the items of a vote, so the intervals rest on the gold alone. "
                "Give the gold the column of tasks, spelled as in the votes."
            )
        )
    if correction.is_unlike_the_rest:
        warnings.append(
            ReliabilityWarning(
                "The gold is no random sample: the workers' verdicts on it are unlike those on the other tasks. The "
                "corrected scores and their intervals may not hold. Draw the gold at random."
            )
        )
    return warnings


def about_light_workers(votes: np.ndarray) -> list[SparkLaxWarning]:
    if len(votes) < _MANY_WORKERS or votes[votes <= 2].sum() <= votes.sum() / 2:
        return []
    return [
        ReliabilityWarning(
            "Most verdicts are from workers with one or two, too few to show how workers differ. If they do, the "
            "scores are nearer to 0 than one worker's would be. The order and the win rates are not affected."
        )
    ]


def about_the_fit(fit: Fit) -> list[SparkLaxWarning]:
    if fit.converged:
        return []
    return [ReliabilityWarning(f"The scores had not settled after {fit.passes} passes, so they are approximate.")]
