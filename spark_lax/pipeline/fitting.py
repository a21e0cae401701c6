"""Fits a method to the votes on each question."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from spark_lax.core.passes import Passes
from spark_lax.engines.base import Parts
from spark_lax.errors import InputError
from spark_lax.features.classes import method_with_priors
from spark_lax.features.fitting import fit_with_features, require_learner
from spark_lax.formats.model import ModelState
from spark_lax.io.classes import count_spellings
from spark_lax.io.corrections import read_corrections
from spark_lax.kinds.base import Fitted, Kind, parse_answers
from spark_lax.methods.agreeing import TooManyAnswersError, alpha_of
from spark_lax.methods.base import AnyMethod, Method
from spark_lax.methods.selection.selection import FitOptions, Solution
from spark_lax.pipeline.priors import extend_vocabulary
from spark_lax.pipeline.run import Run
from spark_lax.sharding.corrections import correction_rows, gold_and_corrections
from spark_lax.sharding.known_column import CORRECTION
from spark_lax.sharding.opening import Votes
from spark_lax.sharding.shards import VoteShards
from spark_lax.sharding.task_table import TaskTable
from spark_lax.steps import Steps
from spark_lax.votes.anonymous import is_anonymous
from spark_lax.votes.columns import VoteColumns


def fit_votes(
    votes: Votes,
    kind: Kind[Any],
    candidates: Sequence[Method],
    *,
    gold: Any,
    corrections: Any = None,
    tasks: TaskTable | None = None,
    priors: Mapping[str, ModelState],
    calibrate: bool,
    steps: Steps,
) -> Run:
    """Shuffles the votes once, and fits each question on its own. Most tables have only one, NO_QUESTION.

    `candidates` is the one method that was asked for, or those of "auto". `priors` are earlier models, by question.
    """
    gold_rows = None
    if gold is not None:
        gold_rows = kind.respell_known(votes.known_labels(gold, "gold"), votes.columns.label)
    if corrections is not None:
        gold_rows = gold_and_corrections(gold_rows, _read_corrections(votes, kind, corrections))
    if tasks and tasks.features:
        require_learner(kind, candidates[0])
    methods = list(candidates)
    if tasks and tasks.features and kind.answers.is_class:
        if priors and not candidates[0].has_confusion:
            raise InputError("With features, only la-confusion can continue a model. Leave prior= (--prior) out.")
        # The shards are checked against its limits too.
        methods.append(method_with_priors(candidates[0]))
    columns = replace(votes.columns, question=None)
    method_name = candidates[0].name if len(candidates) == 1 else "auto"
    cache = votes.new_cache()
    with cache.released_on_error():
        with steps.step("shard", "Checking the votes and sharding them by task"):
            vocabularies = {question: prior.vocabulary for question, prior in priors.items()}
            sharded = votes.shard(cache, methods, gold_rows, vocabularies)
        fits = {}
        with steps.step("fit", f"Learning the workers' qualities with {method_name}"):
            for question, shards in sharded.questions.items():
                prior = priors.get(question)
                prior_counts = extend_vocabulary(prior, shards.vocabulary, votes.engine).counts if prior else None
                fits[question] = fit_question(kind, shards, columns, FitOptions(candidates, prior_counts, calibrate))
        if tasks and tasks.features:
            with steps.step("features", "Learning from the features"):
                refit = partial(_fit_again, kind, columns)
                fits = {
                    name: fit_with_features(fit, tasks, int(votes.options.seed), refit) for name, fit in fits.items()
                }
    return Run(votes, kind, fits, sharded.unanswered, tasks)


def _read_corrections(votes: Votes, kind: Kind[Any], corrections: Any) -> Parts[pa.Table]:
    label = votes.columns.label
    has_text_classes = kind.answers.is_class and label.is_text
    classes = partial(count_spellings, votes.table, label.name) if has_text_classes else None
    table = read_corrections(votes.engine, corrections, votes.columns, classes)
    rows = correction_rows(table, votes.columns, kind.answers)
    if not rows.map(len).reduce(sum):
        raise InputError(f"No row of the corrections has an answer. Fill in the column '{CORRECTION}'.")
    return kind.respell_known(rows, label)


def _fit_again(kind: Kind[Any], columns: VoteColumns, shards: VoteShards, options: FitOptions[Any]) -> Fitted[Any]:
    return fit_question(kind, shards, columns, options)


def fit_question(
    kind: Kind[AnyMethod], shards: VoteShards, columns: VoteColumns, options: FitOptions[AnyMethod]
) -> Fitted[AnyMethod]:
    """Parses the answers on one question, and fits one of the candidates to them."""
    shards, parser = parse_answers(kind, shards, columns.label)
    kind = replace(kind, **parser.settings)
    options.candidates[0].check(shards.vocabulary)
    options = replace(
        options,
        gold_tasks=shards.summary.gold_tasks,
        may_be_dense=shards.may_be_dense and not is_anonymous(columns),
        has_groups=bool(shards.vocabulary.groups),
    )
    solution, alpha = shards.solve(partial(_solve_and_measure, kind, options), options.prior)
    return Fitted(
        kind=kind,
        shards=shards,
        columns=columns,
        parser=parser,
        options=options,
        solution=solution,
        # For single classes the shuffle has already summed what alpha needs.
        krippendorff_alpha=alpha if kind.level else shards.summary.krippendorff_alpha,
    )


def _solve_and_measure(
    kind: Kind[AnyMethod], options: FitOptions[AnyMethod], passes: Passes
) -> tuple[Solution[AnyMethod], float | None]:
    """The fit and Krippendorff's alpha together, so that a table of one shard needs only one Spark job."""
    solution = kind.solve(options, passes)
    alpha = None
    if kind.level:
        with suppress(TooManyAnswersError):
            alpha = alpha_of(passes, kind.level, kind.distances)
    return solution, alpha
