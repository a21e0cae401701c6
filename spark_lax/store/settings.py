"""The settings that a store keeps from its first batch on."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any

from spark_lax import limits
from spark_lax.errors import InputError
from spark_lax.formats.rule import ALL_CLASSES, CRITERIA, PARITY
from spark_lax.kinds.base import Kind
from spark_lax.kinds.registry import SINGLE, split_settings
from spark_lax.methods.base import Method
from spark_lax.methods.classes.base import VotingMethod
from spark_lax.methods.classes.registry import DEFAULT, METHODS, method_named
from spark_lax.require import require_number, require_seed, require_whole_number
from spark_lax.sharding.crossing import crossed_name
from spark_lax.votes.columns import BY
from spark_lax.votes.counting import Counting
from spark_lax.votes.spelling import text_of
from spark_lax.wording import listed

# What a store had in effect before these settings existed.
_IMPLIED = {"criterion": PARITY, "question_col": None, "min_votes": 1, "kind": SINGLE}


@dataclass(frozen=True)
class StoreSettings:
    """`LabelStore` describes each."""

    kind: str = SINGLE
    method: str = DEFAULT
    task_col: str = "task"
    worker_col: str = "worker"
    label_col: str = "label"
    time_col: str | None = None
    group_col: str | None = None
    question_col: str | None = None
    deleted_col: str | None = None
    seed: int = 0
    shards: int | None = None
    keep_votes: bool = True
    half_life: float | None = None
    abstain: list[str] | None = None
    min_votes: int = 1
    epsilon: float | None = None
    positive: str | None = None
    criterion: str = PARITY
    # Those of the kind too.
    method_settings: dict[str, Any] = field(default_factory=dict)

    @staticmethod
    def of(given: dict[str, Any], stored: dict[str, Any] | None) -> StoreSettings:
        """What is not given comes from the store. What differs from the store is refused."""
        chosen = (stored or {}) | _in_stored_form(given)
        for name in ("kind", "method"):
            if stored and chosen.get(name, SINGLE) != stored.get(name, SINGLE):
                raise _conflict(name, chosen[name], stored.get(name, SINGLE))
        names = {setting.name for setting in fields(StoreSettings)} - {"method_settings"}
        store_settings = {name: value for name, value in chosen.items() if name in names}
        other_settings = {name: value for name, value in chosen.items() if name not in names}
        kind, method = _kind_and_method(chosen.get("kind", SINGLE), chosen.get("method"), other_settings)
        store_settings["method"] = method.name
        settings = StoreSettings(**store_settings, method_settings=method.settings | kind.settings)
        if stored:
            settings._require_same_as(_IMPLIED | stored)
        return settings

    def __post_init__(self) -> None:
        if not self.has_classes:
            self._refuse_settings_of_classes()
        elif not METHODS[self.method].takes_prior:
            online = [name for name, method in METHODS.items() if method.takes_prior]
            raise InputError(f"{self.method} needs all votes at once. In a store, use one of: {listed(online)}.")
        require_seed(self.seed)
        require_whole_number("min_votes", self.min_votes, 1, 10**9)
        if self.shards is not None:
            require_whole_number("shards", self.shards, 1, limits.MAX_SHARDS)
        if self.half_life is not None:
            require_number("half_life", self.half_life, 0.1)
        if not isinstance(self.keep_votes, bool):
            raise InputError(f"keep_votes is {self.keep_votes!r}. Give True or False.")
        if self.deleted_col is not None:
            self.require_kept_votes("deleted_col")
        self._check_fairness()

    def _refuse_settings_of_classes(self) -> None:
        self.require_kept_votes(f"The kind {self.kind}")
        for name in ("half_life", "epsilon", "positive"):
            if getattr(self, name) is not None:
                raise InputError(f"In a store, {name} is only for answers that are one class. Leave it out.")

    def _check_fairness(self) -> None:
        if self.criterion not in CRITERIA:
            raise InputError(f"There is no criterion {self.criterion!r}. Choose one of: {listed(CRITERIA)}.")
        if self.question_col and self.measures_fairness:
            raise InputError(
                "Fairness is for one question. Leave positive out, or give that question a store of its own."
            )
        if self.epsilon is not None:
            require_number("epsilon", self.epsilon, 0, 1)
            if self.group_col is None or not self.measures_fairness:
                raise InputError("epsilon needs group_col (--group-col) and positive (--positive). Give both.")

    def _require_same_as(self, stored: dict[str, Any]) -> None:
        for name, value in self.to_json().items():
            # A source can gain its column of deletions later.
            is_new = name == "deleted_col" and stored.get(name) is None
            if not is_new and stored.get(name, value) != value:
                raise _conflict(name, value, stored[name])

    def require_kept_votes(self, what: str) -> None:
        if not self.keep_votes:
            raise InputError(f"{what} needs the votes, which this store does not keep. Start one with keep_votes=True.")

    def to_json(self) -> dict[str, Any]:
        """Flat, as the settings are given, and with NumPy's numbers as Python's."""
        values = {name: value.item() if hasattr(value, "item") else value for name, value in vars(self).items()}
        del values["method_settings"]
        return values | self.method_settings

    @property
    def measures_fairness(self) -> bool:
        """Whether it is said which rates to compare between groups."""
        return self.positive is not None or self.criterion == ALL_CLASSES

    @property
    def counting(self) -> Counting:
        """For the rows of one batch. `min_votes` applies later, to all of a task's votes."""
        return Counting.of(self.abstain)

    @property
    def has_classes(self) -> bool:
        """Whether each answer is one class, so that a batch can continue from the stored counts."""
        return self.kind == SINGLE

    @property
    def answer_kind(self) -> Kind[Any]:
        return _kind_and_method(self.kind, self.method, self.method_settings)[0]

    @property
    def any_method(self) -> Method:
        return _kind_and_method(self.kind, self.method, self.method_settings)[1]

    @property
    def aggregator(self) -> VotingMethod:
        """The method of a store that `has_classes`."""
        return method_named(self.method, self.method_settings)

    @property
    def decay(self) -> float:
        """The share of the counts that survives one batch."""
        return 1.0 if self.half_life is None else float(0.5 ** (1 / self.half_life))


def _kind_and_method(kind_name: str, method_name: str | None, settings: dict[str, Any]) -> tuple[Kind[Any], Method]:
    kind, method_settings = split_settings(kind_name, settings)
    if kind_name == SINGLE:
        return kind, method_named(method_name or DEFAULT, method_settings)
    method_settings = {name: value for name, value in method_settings.items() if value is not None}
    return kind, kind.candidates(method_name, method_settings, has_gold=False)[0]


def _in_stored_form(given: dict[str, Any]) -> dict[str, Any]:
    settings = dict(given)
    if isinstance(settings.get("task_col"), list | tuple):
        settings["task_col"] = BY.join(map(str, settings["task_col"]))
    if "group_col" in settings:
        settings["group_col"] = crossed_name(settings["group_col"])
    if settings.get("positive") is not None:
        settings["positive"] = text_of(settings["positive"])
    if settings.get("abstain") is not None:
        settings["abstain"] = list(Counting.of(settings["abstain"]).abstain or ())
    return settings


def _conflict(name: str, given: object, stored: object) -> InputError:
    return InputError(
        f"{name} is {given!r}, but the store was made with {stored!r}. Leave it out, or start a new store."
    )
