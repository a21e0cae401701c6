"""Which methods a call of `aggregate` asks for, and which of its arguments they leave unused."""

from collections.abc import Mapping, Sequence
from typing import Any

from spark_lax.errors import ArgumentWarning, InputError, SparkLaxWarning
from spark_lax.formats.model import ModelState
from spark_lax.kinds.base import Kind
from spark_lax.methods.base import Method
from spark_lax.methods.classes.registry import DEFAULT
from spark_lax.pipeline.priors import method_to_continue, require_continuable
from spark_lax.sharding.opening import Votes
from spark_lax.votes.columns import VoteColumns
from spark_lax.wording import no_effect


def choose_candidates(
    kind: Kind[Any],
    method: str | None,
    settings: Mapping[str, Any],
    columns: VoteColumns,
    priors: Mapping[str, ModelState],
    has_gold: bool,
) -> Sequence[Method]:
    """One method, or those that `auto` chooses among."""
    if _is_default_of_classes(kind, method):
        method = None
    if not kind.answers.is_class:
        settings = {name: value for name, value in settings.items() if value is not None}
    candidates = kind.candidates(method, settings, has_gold)
    if columns.prior and not candidates[0].by_group:
        raise InputError(f"{method or candidates[0].name} cannot use prior_col. Use method='bayes'.")
    if priors and len(candidates) > 1:
        candidates = [method_to_continue(next(iter(priors.values())))]
    for prior in priors.values():
        require_continuable(prior, candidates[0])
    return candidates


def unused_arguments(
    votes: Votes, kind: Kind[Any], method: str | None, candidates: Sequence[Method], calibrate: bool
) -> list[SparkLaxWarning]:
    causes = kind.unused_settings(votes.columns.label)
    if _is_default_of_classes(kind, method):
        causes["method"] = f"{method} is for single classes, and the kind {kind.name} has its own methods"
    if not calibrate and not kind.answers.is_class:
        causes["calibrate"] = "only the confidence of single classes is calibrated"
    # Without `prior_col`, a method that takes one still remembers the class for its predictions.
    if votes.options.positive is not None and not candidates[0].by_group:
        causes["positive"] = "it only names the class of prior_col. For fair labels, give it to fair_crowd"
    return [ArgumentWarning(no_effect(argument, cause)) for argument, cause in causes.items()]


def _is_default_of_classes(kind: Kind[Any], method: str | None) -> bool:
    """Programs that pass on the default method whatever the kind get that kind's own default."""
    return method == DEFAULT and not kind.answers.is_class
