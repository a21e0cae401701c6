"""From a request to a fit: choosing the method, fitting it, and calibrating its confidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from spark_lax.core.counts import SummedCounts
from spark_lax.core.passes import Passes
from spark_lax.core.probabilities import UNCALIBRATED, Calibration
from spark_lax.methods.base import Fit, Method
from spark_lax.methods.calibrating import Evidence
from spark_lax.methods.judging import FEWEST_GOLD_TASKS, Verdict, choose, judge
from spark_lax.methods.survey import Panel, Survey, panel_of, survey_of


@dataclass(frozen=True)
class Request:
    # One method, or those that `auto` chooses among.
    candidates: Sequence[Method]
    prior: SummedCounts | None = None
    calibrate: bool = True
    gold_tasks: int = 0
    # False where the numbers of votes, tasks and workers show that this is no panel, which saves the survey.
    may_be_dense: bool = True
    has_groups: bool = False
    # For a store, whose gold adds up over the batches: what the earlier ones showed.
    is_batch: bool = False
    earlier: Evidence | None = None


@dataclass(frozen=True)
class Solution:
    method: Method
    fit: Fit
    calibration: Calibration
    verdicts: list[Verdict]
    # The evidence that gold gave for the calibration, if it was used.
    evidence: Evidence | None
    survey: Survey
    panel: Panel | None
    # Why `auto` chose this method.
    reason: str | None


def solve(request: Request, passes: Passes) -> Solution:
    candidates, is_auto = list(request.candidates), len(request.candidates) > 1
    survey = survey_of(passes) if is_auto or request.may_be_dense else Survey()
    is_judged = request.gold_tasks >= (1 if request.is_batch else FEWEST_GOLD_TASKS) and (is_auto or request.calibrate)
    method, reason = _by_the_table(candidates, survey) if is_auto else (candidates[0], None)
    evidence, verdicts = request.earlier, []

    def start(method: Method) -> Calibration:
        return request.earlier.start if request.earlier else method.tempered(survey.is_panel, request.has_groups)

    if is_judged:
        verdicts = [judge(passes, each, request.prior, start(each)) for each in candidates]
        chosen = choose(verdicts)
        method, evidence = chosen.method, chosen.evidence
        if request.earlier:
            evidence = replace(evidence, loss=evidence.loss + request.earlier.loss)
        if is_auto:
            lead = "no other method was clearly ahead of it" if chosen is verdicts[0] else "it was clearly ahead"
            reason = f"{lead} on {chosen.tasks:,} held-out gold tasks"
    calibration = evidence.calibration if evidence else start(method) if request.calibrate else UNCALIBRATED
    panel = panel_of(passes, request.gold_tasks) if survey.is_dense and not request.is_batch else None
    return Solution(method, method.fit(passes, request.prior), calibration, verdicts, evidence, survey, panel, reason)


def _by_the_table(candidates: Sequence[Method], survey: Survey) -> tuple[Method, str]:
    named = {method.name: method for method in candidates}
    if survey.has_rules:
        share = f"{survey.one_sided:.0%} of the votes"
        return named["majority"], f"{share} are from workers who only ever say one class, which no method can weigh"
    if survey.has_copies:
        return named["panel"], "some of the panel are near copies, whose agreement other methods would take for skill"
    return named["la-confusion"], "no near copies and no one-class rules were found"
