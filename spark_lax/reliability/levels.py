"""Reads the answers as the level of measurement needs them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple, TypeAlias

from spark_lax import limits
from spark_lax.core.value_shard import as_value_shard
from spark_lax.errors import InputError
from spark_lax.kinds.base import Kind, parse_answers
from spark_lax.kinds.numbers import parsing
from spark_lax.kinds.numbers.ratings import categories_of
from spark_lax.kinds.registry import SINGLE, kind_named
from spark_lax.methods.agreeing.distances import Distance
from spark_lax.methods.agreeing.margins import DISTANCE_LEVELS
from spark_lax.sharding.shards import VoteShards
from spark_lax.votes.columns import Column
from spark_lax.wording import listed

Level: TypeAlias = Literal["nominal", "ordinal", "interval", "sets", "jaccard", "spans", "boxes", "text", "path"]
KIND_OF_LEVEL = {"nominal": SINGLE, "ordinal": "ordinal", "interval": "numeric", "sets": "multi", "jaccard": "multi"}
KIND_OF_LEVEL |= {level: level for level in DISTANCE_LEVELS}
_OTHER_NAMES = {"set": "sets", "masi": "sets", "multi": "sets", "numeric": "interval", SINGLE: "nominal"}
# Above this, two integers can be the same float.
_LARGEST_EXACT = 2**53


class ParsedVotes(NamedTuple):
    shards: VoteShards
    # The levels from low to high, if the answers are positions among them.
    order: Sequence[str] | None
    notes: Sequence[str]
    distance: Distance | None = None


def level_named(name: object) -> str:
    """A level may also be named after its kind of answer."""
    level = _OTHER_NAMES.get(name, name) if isinstance(name, str) else None
    if level not in KIND_OF_LEVEL:
        raise InputError(f"There is no level {name!r}. Choose one of: {listed(KIND_OF_LEVEL)}.")
    return level


def kind_of_level(level: str, settings: dict[str, Any]) -> Kind[Any]:
    """Declared classes and declared steps are read as ratings are."""
    is_declared = settings["order"] is not None and level in ("nominal", "interval")
    return kind_named("ordinal" if is_declared else KIND_OF_LEVEL[level], settings)


def parse_votes(shards: VoteShards, kind: Kind[Any], label: Column) -> ParsedVotes:
    if kind.answers.is_class:
        return ParsedVotes(
            replace(shards, parts=shards.parts.map(lambda part: (part[0], as_value_shard(part[1])))), None, []
        )
    if kind.name != "ordinal":
        shards, parser = parse_answers(kind, shards, label)
        return ParsedVotes(shards, None, parser.notes, kind.distances)

    order = kind.settings.get("order") or categories_of(label) or _order_of_huge_integers(shards)
    if not order:
        # Only their order counts, and the names of the levels are their values.
        return parse_votes(shards, kind_named("numeric", {"decimal": kind.settings.get("decimal")}), label)
    parts = shards.parts.map(lambda part: (part[0], _as_steps(part[1], order)))
    return ParsedVotes(replace(shards, parts=shards.cache.persist(parts)), order, [])


def _as_steps(shard: Any, order: Sequence[str]) -> Any:
    return shard.with_values(parsing.steps_of(shard.answers, order))


def _order_of_huge_integers(shards: VoteShards) -> list[str] | None:
    """The distinct answers in order, if they are integers that floats cannot tell apart."""
    answers = shards.summarise(lambda shard: _few_answers([set(shard.answers.to_pylist())]), _few_answers)
    if not all(re.fullmatch(r"-?[1-9]\d{0,99}|0", answer) for answer in answers):
        return None
    return sorted(answers, key=int) if max(abs(int(answer)) for answer in answers) > _LARGEST_EXACT else None


def _few_answers(parts: list[set[str]]) -> set[str]:
    answers = set().union(*parts)
    if len(answers) > limits.MAX_LEVELS:
        raise InputError(
            f"The ratings have more than {limits.MAX_LEVELS:,} levels. Pass level='interval' (--level interval)."
        )
    return answers
