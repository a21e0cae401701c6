"""Learns from the features what the votes say, and gives each task's prediction to its shard as a prior.

The features are shuffled once and read twice: for their sums, and for the predictions.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import NONE, index_in, lists_of, maps_of, take_or_null
from spark_lax.core.counts import SummedCounts, WorkerCounts
from spark_lax.core.feature_model import FeatureModel, Predictor
from spark_lax.core.hashing import task_keys
from spark_lax.core.placement import by_address, shard_of
from spark_lax.core.shard import Shard
from spark_lax.engines.base import Parts
from spark_lax.engines.grouping import cogroup
from spark_lax.errors import InputError, InputWarning
from spark_lax.features.classes import ClassLearner
from spark_lax.features.learner import LEAST_EVIDENCE, FeatureLearner
from spark_lax.features.matrix import as_matrix, vector_rows
from spark_lax.features.moments import Examples, add_moments, covariances, examples_of, moments_of
from spark_lax.features.numbers import NumberLearner
from spark_lax.features.sets import SetLearner
from spark_lax.formats.model import ModelState
from spark_lax.kinds.base import Description, FeatureSummary, Fitted, Kind, Labeller
from spark_lax.methods.base import Method
from spark_lax.sharding.shards import VoteShards
from spark_lax.sharding.task_table import TaskTable
from spark_lax.wording import counted, listed

LEARNERS: dict[str, type[FeatureLearner]] = {
    "single": ClassLearner,
    "multi": SetLearner,
    "ordinal": NumberLearner,
    "numeric": NumberLearner,
}
_TASKS_PER_SHARD = 32_000
_SAMPLED_TASKS = 5_000


def require_learner(kind: Kind[Any], method: Method) -> None:
    if kind.name not in LEARNERS:
        raise InputError(f"features are for the kinds {listed(LEARNERS)}, and not for {kind.name}. Leave them out.")
    if not kind.answers.is_class and type(method) is not kind.methods[0]:
        raise InputError(f"{method.name} cannot weigh votes against features. Leave method= (--method) out.")


def fit_with_features(
    fitted: Fitted[Any], tasks: TaskTable, seed: int, refit: Callable[..., Fitted[Any]]
) -> Fitted[Any]:
    """`fitted` knows nothing of the features. It is kept as it is, unless they predict held-out votes."""
    shards = fitted.shards
    learner = LEARNERS[fitted.kind.name](fitted.labeller)
    examples = shards.cache.persist(_examples(learner, shards, fitted.solution.deciding_counts, tasks))
    moments = examples.map(partial(moments_of, _SAMPLED_TASKS / shards.summary.tasks)).reduce(add_moments, fan_in=4)
    if moments is None:
        raise InputError("No task that has a vote has features. Check their columns, and how the tasks are spelled.")

    choice = learner.choose(moments, fitted) if len(moments.sample.tasks) else None
    is_used = choice is not None and bool(choice.evidence >= LEAST_EVIDENCE)
    summary = FeatureSummary(
        tasks=int(moments.count.sum()),
        dimensions=moments.sample.length,
        used=is_used,
        model=choice.predictor.scores.description if choice and is_used else None,
        weight=choice.weight if choice and is_used else 0.0,
    )
    if choice is None or not is_used:
        return replace(fitted, features=summary)
    priors = examples.map(partial(_prior_rows, learner, choice.predictor))
    with_priors = _with_priors(shards, priors, learner.prior_names(shards.vocabulary), seed)
    model = FeatureModel(
        predictor=choice.predictor,
        columns=tuple(column.name for column in tasks.features),
        length=moments.sample.length,
        means=covariances(moments).feature_mean,
    )
    return replace(learner.apply(fitted, with_priors, refit), features=summary, feature_model=model)


def apply_features(
    state: ModelState, labeller: Labeller[Any], shards: VoteShards, counts: SummedCounts, tasks: TaskTable
) -> tuple[Labeller[Any], VoteShards]:
    """New votes get the priors of a fitted model, and a labeller that heeds them. Nothing is learnt."""
    assert state.features
    learner = LEARNERS[labeller.kind.name](labeller)
    examples = _examples(learner, shards, counts, tasks, state.features)
    priors = examples.map(partial(_prior_rows, learner, state.features.predictor))
    with_priors = _with_priors(shards, priors, learner.prior_names(state.vocabulary), state.seed)
    return replace(labeller, method=learner.with_priors(labeller.method)), with_priors


def _examples(
    learner: FeatureLearner,
    shards: VoteShards,
    counts: SummedCounts | None,
    tasks: TaskTable,
    model: FeatureModel | None = None,
) -> Parts[Examples]:
    votes = shards.map_shards(partial(_target_rows, learner), counts)
    features = tasks.rows(tasks.features).map(partial(vector_rows, [column.name for column in tasks.features]))
    shard_count = max(math.ceil(shards.summary.tasks / _TASKS_PER_SHARD), 1)
    return cogroup("task", shard_count, votes=votes, features=features).flat_map(partial(examples_of, model=model))


def _target_rows(learner: FeatureLearner, shard: Shard, counts: WorkerCounts) -> pa.Table:
    targets, evidence = learner.targets(shard, counts)
    return pa.table({"task": shard.tasks, "targets": lists_of(targets), "evidence": lists_of(evidence)})


def _prior_rows(learner: FeatureLearner, predictor: Predictor, examples: Examples) -> pa.Table:
    # Rounded to single precision, so that the order of the sums decides no label.
    return pa.table({"task": examples.tasks, "prior": lists_of(learner.priors(predictor, examples).astype(np.float32))})


def _with_priors(shards: VoteShards, priors: Parts[pa.Table], names: Sequence[str], seed: int) -> VoteShards:
    addressed = priors.flat_map(partial(_by_shard, shards.count, seed))
    parts = shards.parts.union(addressed).shuffle(shards.count, partial(_attach_priors, names))
    return replace(shards, parts=shards.cache.persist(parts), first_pass=None, memo={})


def _by_shard(count: int, seed: int, rows: pa.Table) -> Iterator[tuple[int, pa.Table]]:
    addresses = shard_of(task_keys(rows["task"].combine_chunks(), seed), count)
    for address, at in enumerate(by_address(addresses, count)):
        if len(at):
            yield address, rows.take(at)


def _attach_priors(
    names: Sequence[str], address: int, arrived: Iterator[Shard | pa.Table]
) -> Iterator[tuple[int, Shard]]:
    pieces = list(arrived)
    (shard,) = (piece for piece in pieces if isinstance(piece, Shard))
    tables = [piece for piece in pieces if isinstance(piece, pa.Table)]
    if not tables:
        yield address, replace(shard, priors=maps_of(*_no_entries(), np.zeros(len(shard.tasks), bool)))
        return
    rows = pa.concat_tables(tables)
    values = as_matrix(rows["prior"]).astype(np.float64)
    entry_row, entry_name = np.divmod(np.arange(values.size), len(names))
    maps = maps_of(entry_row, pa.array(names).take(entry_name), values.ravel(), np.ones(len(rows), bool))
    row = index_in(shard.tasks, rows["task"])
    assert np.count_nonzero(row != NONE) == len(rows)
    yield address, replace(shard, priors=take_or_null(maps, row))


def _no_entries() -> tuple[np.ndarray, pa.Array, np.ndarray]:
    return np.zeros(0, np.int64), pa.array([], pa.string()), np.zeros(0)


def describe_features(fitted: Fitted[Any]) -> Description:
    features = fitted.features
    if features is None:
        return Description()
    description = Description({"features": features})
    if features["used"]:
        description.notes.append(f"Each task has a prior from {features['model']}.")
    else:
        description.notes.append("The features do not predict held-out votes, so they were not used.")
    if missing := fitted.shards.summary.tasks - features["tasks"]:
        text = f"{counted(missing, 'task')} had no features, so only their votes decide them."
        description.warnings.append(InputWarning(text))
    return description
