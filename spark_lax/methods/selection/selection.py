"""Choosing among the candidate methods, fitting the chosen one, and calibrating its confidence."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Generic

from spark_lax.core.counts import SummedCounts
from spark_lax.core.passes import Passes
from spark_lax.core.probabilities import UNCALIBRATED, Calibration
from spark_lax.methods.base import AnyMethod, Fit
from spark_lax.methods.classes.base import VotingMethod
from spark_lax.methods.selection.calibration import Evidence
from spark_lax.methods.selection.cross_validation import FEWEST_GOLD_TASKS, HeldOutScore, choose, cross_validate
from spark_lax.methods.selection.gold_sample import SkewedGold, find_skewed_gold
from spark_lax.methods.selection.panel_detection import Panel, VotePattern, detect_panel, measure_panel


@dataclass(frozen=True)
class FitOptions(Generic[AnyMethod]):
    # One method, or those that `auto` chooses among.
    candidates: Sequence[AnyMethod]
    prior: SummedCounts | None = None
    calibrate: bool = True
    gold_tasks: int = 0
    # False where the numbers of votes, tasks and workers show that this is no panel, which saves a pass.
    may_be_dense: bool = True
    has_groups: bool = False
    # A store's gold adds up over its batches, so any amount is used, together with what the earlier batches showed.
    is_batch: bool = False
    earlier: Evidence | None = None


@dataclass(frozen=True)
class Solution(Generic[AnyMethod]):
    """A fitted method. Only single classes choose and calibrate, so the other kinds leave the rest at its default."""

    method: AnyMethod
    fit: Fit
    calibration: Calibration = UNCALIBRATED
    held_out_scores: Sequence[HeldOutScore] = ()
    # The evidence that gold gave for the calibration, if it was used.
    evidence: Evidence | None = None
    pattern: VotePattern = field(default_factory=VotePattern)
    panel: Panel | None = None
    # Why `auto` chose this method.
    reason: str | None = None
    # How the gold differs from a random sample of the tasks, if it does.
    skewed_gold: SkewedGold | None = None

    @property
    def deciding_counts(self) -> SummedCounts | None:
        return self.method.counts_for_deciding(self.fit)


def solve(options: FitOptions[VotingMethod], passes: Passes) -> Solution[VotingMethod]:
    candidates = options.candidates
    is_auto = len(candidates) > 1
    pattern = detect_panel(passes) if is_auto or options.may_be_dense else VotePattern()
    method, reason = _choose_without_gold(candidates, pattern) if is_auto else (candidates[0], None)

    def starting_calibration(candidate: VotingMethod) -> Calibration:
        if options.earlier:
            return options.earlier.start
        return candidate.tempered(pattern.is_panel, options.has_groups)

    evidence = options.earlier
    scores: list[HeldOutScore] = []
    has_enough_gold = options.gold_tasks >= (1 if options.is_batch else FEWEST_GOLD_TASKS)
    if has_enough_gold and (is_auto or options.calibrate):
        scores = [
            cross_validate(passes, candidate, options.prior, starting_calibration(candidate))
            for candidate in candidates
        ]
        best = choose(scores)
        method = best.method
        evidence = best.evidence
        if options.earlier:
            evidence = replace(evidence, loss=evidence.loss + options.earlier.loss)
        if is_auto:
            lead = "no other method was clearly ahead of it" if best is scores[0] else "it was clearly ahead"
            reason = f"{lead} on {best.tasks:,} held-out gold tasks"

    if evidence:
        calibration = evidence.calibration
    elif options.calibrate:
        calibration = starting_calibration(method)
    else:
        calibration = UNCALIBRATED
    panel = measure_panel(passes, options.gold_tasks) if pattern.is_dense and not options.is_batch else None
    return Solution(
        method=method,
        fit=method.fit(passes, options.prior),
        calibration=calibration,
        held_out_scores=scores,
        evidence=evidence,
        pattern=pattern,
        panel=panel,
        reason=reason,
        skewed_gold=find_skewed_gold(passes) if options.gold_tasks and not options.is_batch else None,
    )


def _choose_without_gold(candidates: Sequence[VotingMethod], pattern: VotePattern) -> tuple[VotingMethod, str]:
    by_name = {method.name: method for method in candidates}
    if pattern.has_rules:
        share = f"{pattern.one_sided:.0%} of the votes"
        return by_name["majority"], f"{share} are from workers who only ever say one class, which no method can weigh"
    if pattern.has_copies:
        return by_name["panel"], "some of the panel are near copies, whose agreement other methods would take for skill"
    return by_name["la-confusion"], "no near copies and no one-class rules were found"
