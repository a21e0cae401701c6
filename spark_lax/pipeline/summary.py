"""The summary of a run: what was counted, what was learnt, and what to beware of."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, TypeVar

import pyarrow as pa

from spark_lax.engines.base import united
from spark_lax.engines.grouping import cogroup, shards_for
from spark_lax.errors import InputWarning, PerformanceWarning, ReliabilityWarning, SparkLaxWarning
from spark_lax.features.fitting import describe_features
from spark_lax.kinds.base import Description, Fitted
from spark_lax.pipeline.run import Run
from spark_lax.sharding import checks
from spark_lax.sharding.opening import VoteOptions
from spark_lax.sharding.repeat_causes import repeat_warnings
from spark_lax.sharding.shuffle import NO_QUESTION
from spark_lax.votes import anonymous
from spark_lax.votes.columns import NOTES, WARNINGS
from spark_lax.wording import listed

Remark = TypeVar("Remark", str, SparkLaxWarning)


def describe_run(run: Run, requested_method: str, timings: dict[str, float]) -> Description:
    options = run.votes.options
    by_question = {}
    for question, fitted in run.fits.items():
        description = describe_question(fitted)
        description.facts |= {"settings": _settings(fitted, options, requested_method), "timings": timings}
        if options.counting.abstain is None:
            description.warnings += checks.failures_counted(fitted.shards.summary)
        description.warnings += checks.workers_spelled_twice(fitted.solution.fit.counts)
        by_question[question] = description
    description = _describe_all_questions(run, by_question) if run.has_questions else by_question[NO_QUESTION]
    description.warnings += run.votes.option_warnings(description.facts["rejected_by_reason"])
    description.warnings += repeat_warnings(run.votes, run.vote_summary)
    return description


def describe_question(fitted: Fitted[Any]) -> Description:
    shards = fitted.shards
    method = fitted.solution.method
    fit = fitted.solution.fit
    of_kind = fitted.kind.describe(fitted)
    of_kind.extend(describe_features(fitted))
    from_reader = fitted.columns.label.notes

    warnings: list[SparkLaxWarning] = [InputWarning(text) for text in from_reader.get(WARNINGS, [])]
    warnings += checks.warnings_about(shards.summary, shards.vocabulary)
    warnings += fitted.parser.warnings
    warnings += [PerformanceWarning(text) for text in shards.cache.warnings]
    if fit.converged is False and not method.stops_early:
        text = f"{method.name} had not converged after {fit.iterations} passes. Raise max_iterations."
        warnings.append(ReliabilityWarning(text))
    facts = {
        "method": method.name,
        "kind": fitted.kind.name,
        "engine": shards.engine.name,
        **shards.summary.row_counts,
        "workers": fit.counts.size,
        "classes": list(fitted.parser.settings.get("order") or shards.vocabulary.classes),
        "votes_by_class": dict(sorted(fitted.parser.class_votes.items())),
        "krippendorff_alpha": fitted.krippendorff_alpha,
        "shards": shards.count,
        "iterations": fit.iterations,
        "converged": fit.converged,
    }
    if shards.summary.corrected_tasks:
        facts["corrected_tasks"] = shards.summary.corrected_tasks
    notes = [*from_reader.get(NOTES, []), *fitted.parser.notes, *of_kind.notes]
    if anonymous.is_anonymous(fitted.columns):
        facts["workers"] = 0
        notes.append(anonymous.NOTE)
    return Description(facts | of_kind.facts, notes, warnings + of_kind.warnings)


def as_summary(description: Description) -> dict[str, Any]:
    """With the warnings as text, so that it can be written as JSON."""
    warnings = list(dict.fromkeys(str(warning) for warning in description.warnings))
    return description.facts | {"notes": description.notes, "warnings": warnings}


def _settings(fitted: Fitted[Any], options: VoteOptions, requested_method: str) -> dict[str, Any]:
    """The arguments with which `aggregate` would repeat the run."""
    settings: dict[str, Any] = {"method": requested_method}
    for role, column in fitted.columns.roles.items():
        settings[f"{role}_col"] = column.source_names if column.parts else column.name
    settings |= {"seed": int(options.seed), **fitted.kind.settings, **fitted.solution.method.settings}
    counting = options.counting
    if not counting.is_plain:
        settings |= asdict(counting) | {"abstain": list(counting.abstain or ()), "exclude": list(counting.exclude)}
    if not fitted.kind.answers.is_class:
        settings["kind"] = fitted.kind.name
    return settings


def _describe_all_questions(run: Run, by_question: Mapping[str, Description]) -> Description:
    """`tasks` counts a task once for each question. The agreement is the lowest, so that a gate holds for all."""
    assert run.votes.columns.question
    facts = [description.facts for description in by_question.values()]
    alphas = [question["krippendorff_alpha"] for question in facts if question["krippendorff_alpha"] is not None]
    all_facts = {
        "method": listed(dict.fromkeys(question["method"] for question in facts)),
        "kind": run.kind.name,
        "engine": run.votes.engine.name,
        **run.vote_summary.row_counts,
        "workers": 0 if anonymous.is_anonymous(run.votes.columns) else _count_workers(run),
        "classes": sorted({name for question in facts for name in question["classes"]}),
        "krippendorff_alpha": min(alphas, default=None),
        "questions": {question: as_summary(description) for question, description in by_question.items()},
        "settings": facts[0]["settings"] | {"question_col": run.votes.columns.question.name},
        "timings": facts[0]["timings"],
    }
    if run.vote_summary.corrected_tasks:
        all_facts["corrected_tasks"] = run.vote_summary.corrected_tasks
    notes = _merge_remarks({question: description.notes for question, description in by_question.items()})
    warnings = _merge_remarks({question: description.warnings for question, description in by_question.items()})
    if without_votes := [question for question in run.unanswered if question != NO_QUESTION]:
        warnings.append(InputWarning(f"These questions have no usable vote: {listed(without_votes)}."))
    return Description(all_facts, notes, warnings)


def _merge_remarks(by_question: Mapping[str, Sequence[Remark]]) -> list[Remark]:
    """A remark that all questions have is made once. The others begin with their question."""
    shared = set.intersection(*({str(remark) for remark in remarks} for remarks in by_question.values()))
    merged = [remark for remark in next(iter(by_question.values())) if str(remark) in shared]
    for question, remarks in by_question.items():
        merged += [type(remark)(f"{question}: {remark}") for remark in remarks if str(remark) not in shared]
    return merged


def _count_workers(run: Run) -> int:
    """A worker counts once, on however many questions they voted."""
    by_question = [
        fitted.shards.map_shards(lambda shard, _: pa.table({"worker": shard.workers}), None)
        for fitted in run.fits.values()
    ]
    by_worker = cogroup("worker", shards_for(run.vote_summary.shard_workers), rows=united(by_question))
    return by_worker.map(lambda group: len(group[1]["rows"]["worker"].unique())).reduce(sum) or 0
