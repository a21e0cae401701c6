"""How many workers and classes each method can take."""

from collections.abc import Sequence

from spark_lax import limits
from spark_lax.core.shard import Vocabulary
from spark_lax.errors import InputError
from spark_lax.methods.base import Learner
from spark_lax.methods.classes.base import VotingMethod


def tightest(methods: Sequence[Learner], vocabulary: Vocabulary) -> tuple[int, InputError] | None:
    """The most workers that all these methods can take, and what to say beyond that."""
    limited = [(limit, method) for method in methods if (limit := worker_limit(method, vocabulary)) is not None]
    if not limited:
        return None
    limit, method = min(limited, key=lambda pair: pair[0])
    return limit, too_large(method, vocabulary)


def worker_limit(method: Learner, vocabulary: Vocabulary) -> int | None:
    """The most workers that a method can take, if it has a limit."""
    if not method.has_confusion:
        return limits.MAX_ITERATED_WORKERS if method.iterates else None
    if vocabulary.class_count > limits.MAX_CONFUSION_CLASSES:
        return 0
    return min(limits.MAX_ITERATED_WORKERS, limits.MAX_CONFUSION_CELLS // max(method.cells(vocabulary), 1))


def too_large(method: Learner, vocabulary: Vocabulary) -> InputError:
    if not method.has_confusion:
        limit = f"{limits.MAX_ITERATED_WORKERS:,} workers"
    elif vocabulary.class_count > limits.MAX_CONFUSION_CLASSES:
        limit = f"at most {limits.MAX_CONFUSION_CLASSES} classes, where these have {vocabulary.class_count:,}"
    else:
        by_group = " × (groups + 1)" if method.by_group else ""
        limit = (
            f"{limits.MAX_CONFUSION_CELLS:,} cells (workers × classes²"
            f"{by_group}); with {vocabulary.class_count:,} classes that is {worker_limit(method, vocabulary):,} workers"
        )
    remedy = "Check the worker column"
    if isinstance(method, VotingMethod):
        remedy = "Use la-twopass, which has no such limit"
    return InputError(f"These votes are too large for {method.name}, which takes {limit}. {remedy}.")
