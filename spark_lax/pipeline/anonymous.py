"""The method for votes that have no worker ids."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from spark_lax.errors import ArgumentWarning, InputError, SparkLaxWarning
from spark_lax.kinds.base import Kind
from spark_lax.methods.base import AUTO, find_method, setting_names
from spark_lax.methods.classes.registry import DEFAULT
from spark_lax.votes.anonymous import require_worker_ids
from spark_lax.votes.columns import VoteColumns
from spark_lax.wording import no_effect, option

# The methods that learn nothing about a worker. Of those that a kind has, the first is taken.
_PLAIN_METHODS = ("median", "majority", "mean")


@dataclass(frozen=True)
class PlainChoice:
    method: str
    settings: dict[str, Any]
    # About the arguments that were set aside.
    warnings: list[SparkLaxWarning]


def choose_without_ids(
    kind: Kind[Any], method: str | None, settings: Mapping[str, Any], columns: VoteColumns
) -> PlainChoice:
    """The method that was asked for if it needs no ids, and otherwise the kind's plain one."""
    if columns.prior:
        require_worker_ids(columns, option("prior_col"))
    if method in _PLAIN_METHODS:
        return PlainChoice(str(method), dict(settings), [])
    if method not in (None, AUTO, DEFAULT):
        find_method(kind.methods, str(method))  # A wrong name is still an error.
    offered = [name for name in _PLAIN_METHODS if any(candidate.name == name for candidate in kind.methods)]
    if not offered:
        raise InputError(f"The kind {kind.name} needs to know who gave each answer, and these votes have no ids.")

    of_plain = setting_names(find_method(kind.methods, offered[0]))
    of_any = {name for candidate in kind.methods for name in setting_names(candidate)}
    set_aside = [name for name in settings if name in of_any and name not in of_plain]
    unused = [name for name in set_aside if settings[name] is not None]
    if method not in (None, AUTO):
        unused.insert(0, "method")
    cause = f"the votes have no worker ids, so the method is {offered[0]}"
    return PlainChoice(
        method=offered[0],
        settings={name: value for name, value in settings.items() if name not in set_aside},
        warnings=[ArgumentWarning(no_effect(name, cause)) for name in unused],
    )
