"""Continuing from an earlier model."""

from dataclasses import replace

from spark_lax.core.counts import Counts
from spark_lax.core.shard import Vocabulary
from spark_lax.engines.base import Engine
from spark_lax.engines.distributed_counts import gathered
from spark_lax.errors import InputError
from spark_lax.formats.model import ModelState
from spark_lax.methods import method_limits
from spark_lax.methods.base import Method
from spark_lax.methods.classes.base import VotingMethod
from spark_lax.methods.classes.la_confusion import LaConfusion


def as_prior(state: ModelState) -> ModelState:
    if not isinstance(state.counts, Counts):
        return state
    method, counts = state.method.as_prior(state.counts)
    return replace(state, method=method, counts=counts)


def method_to_continue(state: ModelState) -> Method:
    """What `auto` continues a model with."""
    if state.method.name in ("panel", "majority") or not isinstance(state.method, VotingMethod):
        return state.method
    return LaConfusion()


def require_continuable(state: ModelState, method: Method) -> None:
    if not method.takes_prior:
        remedy = "Use la-twopass or la-confusion" if isinstance(method, VotingMethod) else "Leave prior= out"
        raise InputError(f"{method.name} cannot continue from a prior. {remedy}.")
    earlier = state.method
    if not earlier.takes_prior or earlier.has_confusion != method.has_confusion:
        advice = f"Continue it with {earlier.name}" if earlier.takes_prior else f"Fit one with {method.name}"
        raise InputError(f"{method.name} cannot continue from a {earlier.name} model. {advice}.")


def extend_vocabulary(state: ModelState, vocabulary: Vocabulary, engine: Engine) -> ModelState:
    """The model, laid out for more classes or groups, and within that engine's reach."""
    counts = gathered(state.counts) if engine.name == "memory" else state.counts
    if isinstance(counts, Counts):
        # That total describes the run that made the model, and not this one.
        counts = replace(counts, totals={name: total for name, total in counts.totals.items() if name != "uncompiled"})
        if vocabulary != state.vocabulary:
            limit = method_limits.worker_limit(state.method, vocabulary)
            if limit is not None and counts.size > limit:
                raise method_limits.too_large(state.method, vocabulary)
            counts = state.method.extend_vocabulary(counts, state.vocabulary, vocabulary)
    return replace(state, counts=counts, vocabulary=vocabulary)
