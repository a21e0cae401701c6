"""What every method provides: statistics that add up over the shards, and a fit from their sum."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields
from types import MappingProxyType
from typing import Any, ClassVar, TypeVar

import numpy as np

from spark_lax.core.counts import Counts, SummedCounts, WorkerCounts
from spark_lax.core.passes import Passes, Statistic
from spark_lax.core.shard import Vocabulary
from spark_lax.errors import InputError
from spark_lax.wording import listed

# Asks for the method that suits the votes.
AUTO = "auto"


def setting(default: Any, help: str) -> Any:
    """A field of a method or a kind. It becomes an argument, a flag and a config key."""
    return field(default=default, metadata={"help": help})


def setting_names(owner: Any) -> list[str]:
    """The settings of a method or a kind, or of their class."""
    return [setting.name for setting in fields(owner)]


def setting_values(owner: Any) -> dict[str, Any]:
    """The settings of a method or a kind, as values that JSON can hold."""
    return {name: value.item() if isinstance(value, np.generic) else value for name, value in asdict(owner).items()}


@dataclass(frozen=True)
class Fit:
    """What a method learnt from the votes."""

    counts: SummedCounts
    # The counts that a scan started from. It needs the same start to repeat its decisions.
    start: SummedCounts | None = None
    iterations: int = 1
    converged: bool | None = None


@dataclass(frozen=True, kw_only=True)
class Learner:
    """The layout of a table of counts, which is all that storing a model needs to know.

    The fields of a subclass are the settings that users can give.
    """

    name: ClassVar[str]
    # These two put a limit on the number of workers.
    iterates: ClassVar[bool] = False
    has_confusion: ClassVar[bool] = False
    # Whether it learns separately for each group of tasks.
    by_group: ClassVar[bool] = False
    # The totals that may be negative, because they are no counts.
    signed_totals: ClassVar[tuple[str, ...]] = ()
    # The totals that older models lack, with the values at which they predict as they did.
    totals_before_version_3: ClassVar[Mapping[str, Any]] = MappingProxyType({})

    @property
    def settings(self) -> dict[str, Any]:
        return setting_values(self)

    def cells(self, vocabulary: Vocabulary) -> int:
        """The number of counts that it keeps for each worker, besides `votes` and `agreed`."""
        return 0

    def total_shapes(self, vocabulary: Vocabulary) -> dict[str, tuple[int, ...]]:
        """The totals that it needs in order to decide, besides the sum of the workers' rows."""
        return {}

    def extend_vocabulary(self, counts: Counts, old: Vocabulary, new: Vocabulary) -> Counts:
        """The same counts, laid out for a vocabulary with more classes or groups."""
        return counts


@dataclass(frozen=True, kw_only=True)
class Method(Learner, ABC):
    """Learns how far to trust each worker. How its counts decide a task depends on the kind of answer."""

    # Whether a fit can continue from the counts of an earlier model.
    takes_prior: ClassVar[bool] = False
    # Whether it is meant to stop before it has converged.
    stops_early: ClassVar[bool] = False

    @abstractmethod
    def fit(self, passes: Passes, prior: SummedCounts | None) -> Fit:
        """Sums its statistics over the shards, as often as it needs to."""

    @abstractmethod
    def vote_weights(self, shard: Any, counts: WorkerCounts) -> np.ndarray:
        """How much each of the shard's votes weighs in the decision on its task."""

    @property
    def first_pass(self) -> Statistic | None:
        """The first pass of a fresh fit, if a shard can make it without knowing the other shards' classes.

        It then runs while the shards are packed, which saves a Spark job.
        """
        return None

    def scores_per_task(self, vocabulary: Vocabulary) -> int:
        """About how many numbers it holds for each task, if it has confusion matrices."""
        return vocabulary.class_count

    def counts_for_deciding(self, fit: Fit) -> SummedCounts | None:
        """The counts by which the votes that were fitted are decided."""
        return fit.counts

    def as_prior(self, counts: Counts) -> tuple["Method", Counts]:
        """The method and the counts that a later fit continues from."""
        return self, counts

    def check(self, vocabulary: Vocabulary) -> None:
        """Refuses settings that do not fit the classes."""


AnyMethod = TypeVar("AnyMethod", bound=Method)


def find_method(methods: Iterable[type[AnyMethod]], name: str) -> type[AnyMethod]:
    by_name = {method.name: method for method in methods}
    if not isinstance(name, str) or name not in by_name:
        raise InputError(f"There is no method {name!r}. Choose one of: {listed([*by_name, AUTO])}.")
    return by_name[name]


def configure(method: type[AnyMethod], settings: Mapping[str, Any]) -> AnyMethod:
    accepted = setting_names(method)
    for name in settings:
        if name not in accepted:
            remedy = f"Its settings are: {listed(accepted)}" if accepted else "Leave it out"
            raise InputError(f"{method.name} has no setting '{name}'. {remedy}.")
    return method(**settings)
