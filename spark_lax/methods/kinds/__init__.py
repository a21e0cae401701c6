"""The kinds of answer other than one class, each with the one method that learns it."""

from dataclasses import fields
from typing import Any

from spark_lax.errors import InputError
from spark_lax.methods.kinds.base import Kind
from spark_lax.methods.kinds.multi import Multi
from spark_lax.methods.kinds.numeric import Numeric
from spark_lax.methods.kinds.ordinal import Ordinal
from spark_lax.wording import listed, option

SINGLE, PAIRWISE = "single", "pairwise"
KINDS: dict[str, type[Kind]] = {kind.name: kind for kind in (Multi, Ordinal, Numeric)}
KIND_SETTINGS = list(dict.fromkeys(each.name for kind in KINDS.values() for each in fields(kind)))


def kind_named(name: str, settings: dict[str, Any]) -> Kind | None:
    """None for one class. Settings that are None were not given."""
    if name == PAIRWISE:
        raise InputError("Comparisons of two items give a ranking, and no label per task. Use rank (spark-lax rank).")
    if name not in (SINGLE, *KINDS):
        raise InputError(f"There is no kind {name!r}. Choose one of: {listed([SINGLE, *KINDS])}.")
    given = {setting: value for setting, value in settings.items() if value is not None}
    for setting in given:
        owners = [each for each, kind in KINDS.items() if setting in {field.name for field in fields(kind)}]
        if name not in owners:
            remedy = f"Pass kind={owners[0]!r} (--kind {owners[0]})" if owners else "Leave it out"
            raise InputError(f"The kind {name} has no {option(setting)}. {remedy}.")
    return None if name == SINGLE else KINDS[name](**given)
