"""The settings that a store keeps from its first batch on."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any

from spark_lax import limits
from spark_lax.errors import InputError
from spark_lax.formats.rule import ALL_CLASSES, CRITERIA, PARITY
from spark_lax.methods import DEFAULT, METHODS, method_named
from spark_lax.methods.base import Method
from spark_lax.require import require_number, require_seed, require_whole_number
from spark_lax.tables.crossing import crossed_name
from spark_lax.votes.counting import Counting
from spark_lax.votes.spelling import text_of
from spark_lax.wording import listed

_BEFORE_VERSION_2 = {"criterion": PARITY, "question_col": None}
COLUMNS = ("task_col", "worker_col", "label_col", "time_col", "group_col", "question_col")


@dataclass(frozen=True)
class StoreSettings:
    method: str = DEFAULT
    task_col: str = "task"
    worker_col: str = "worker"
    label_col: str = "label"
    time_col: str | None = None
    group_col: str | None = None
    seed: int = 0
    shards: int | None = None
    keep_votes: bool = True
    half_life: float | None = None
    epsilon: float | None = None
    positive: str | None = None
    abstain: list[str] | None = None
    question_col: str | None = None
    criterion: str = PARITY
    method_settings: dict[str, Any] = field(default_factory=dict)

    @staticmethod
    def of(given: dict[str, Any], stored: dict[str, Any] | None) -> StoreSettings:
        """What is not given comes from the store. What differs from the store is refused."""
        if (kind := given.get("kind", "single")) != "single":
            raise InputError(
                f"A label store takes only answers that are one class, and not the kind {kind!r}. Use aggregate."
            )
        given = {name: value for name, value in given.items() if name != "kind"}
        given |= {"group_col": crossed_name(given["group_col"])} if "group_col" in given else {}
        if given.get("positive") is not None:
            given = given | {"positive": text_of(given["positive"])}
        if given.get("abstain") is not None:
            given = given | {"abstain": list(Counting.of(given["abstain"]).abstain or ())}
        chosen = (stored or {}) | given
        own = {each.name for each in fields(StoreSettings)} - {"method_settings"}
        if stored and chosen["method"] != stored["method"]:
            raise _conflict("method", chosen["method"], stored["method"])
        method = method_named(chosen.get("method", DEFAULT), {k: v for k, v in chosen.items() if k not in own})
        settings = StoreSettings(**{k: v for k, v in chosen.items() if k in own}, method_settings=method.settings)
        for name, value in settings.flat.items():
            if stored and (was := (_BEFORE_VERSION_2 | stored).get(name, value)) != value:
                raise _conflict(name, value, was)
        return settings

    def __post_init__(self) -> None:
        if not METHODS[self.method].takes_prior:
            online = [name for name, method in METHODS.items() if method.takes_prior]
            raise InputError(f"{self.method} needs all votes at once. In a store, use one of: {listed(online)}.")
        require_seed(self.seed)
        if self.shards is not None:
            require_whole_number("shards", self.shards, 1, limits.MAX_SHARDS)
        if not isinstance(self.keep_votes, bool):
            raise InputError(f"keep_votes is {self.keep_votes!r}. Give True or False.")
        if self.half_life is not None:
            require_number("half_life", self.half_life, 0.1)
        if self.criterion not in CRITERIA:
            raise InputError(f"There is no criterion {self.criterion!r}. Choose one of: {listed(CRITERIA)}.")
        if self.question_col and self.is_measured:
            raise InputError(
                "Fairness is for one question. Leave positive out, or give that question a store of its own."
            )
        if self.epsilon is not None:
            require_number("epsilon", self.epsilon, 0, 1)
            if self.group_col is None or not self.is_measured:
                raise InputError("epsilon needs group_col (--group-col) and positive (--positive). Give both.")

    @property
    def flat(self) -> dict[str, Any]:
        own = {name: value.item() if hasattr(value, "item") else value for name, value in vars(self).items()}
        return {name: value for name, value in own.items() if name != "method_settings"} | self.method_settings

    @property
    def is_measured(self) -> bool:
        """Whether it is said which rates to compare between groups."""
        return self.positive is not None or self.criterion == ALL_CLASSES

    @property
    def counting(self) -> Counting:
        return Counting.of(self.abstain)

    @property
    def aggregator(self) -> Method:
        return method_named(self.method, self.method_settings)

    @property
    def kept_per_batch(self) -> float:
        """The share of the counts that survives one batch."""
        return 1.0 if self.half_life is None else float(0.5 ** (1 / self.half_life))


def _conflict(name: str, given: object, stored: object) -> InputError:
    return InputError(
        f"{name} is {given!r}, but the store was made with {stored!r}. Leave it out, or start a new store."
    )
