"""The kinds of answer, by name."""

from collections.abc import Mapping
from typing import Any

from spark_lax.errors import InputError
from spark_lax.kinds.base import Kind
from spark_lax.kinds.classes.kind import Classes
from spark_lax.kinds.marks.kind import Boxes, Spans
from spark_lax.kinds.numbers.kind import Numbers
from spark_lax.kinds.numbers.ratings import Ratings
from spark_lax.kinds.paths.kind import Paths
from spark_lax.kinds.sets.kind import Sets
from spark_lax.kinds.text.kind import Text
from spark_lax.methods.base import setting_names
from spark_lax.wording import listed, option

SINGLE = Classes.name
# Comparisons give a ranking and no label for each task, so they are no `Kind`.
PAIRWISE = "pairwise"
KINDS: dict[str, type[Kind[Any]]] = {
    kind.name: kind for kind in (Classes, Sets, Ratings, Numbers, Spans, Boxes, Text, Paths)
}


def register_kind(kind: type[Kind[Any]]) -> type[Kind[Any]]:
    """Makes a kind that is defined elsewhere known to `aggregate`, `evaluate` and `load_model`."""
    KINDS[kind.name] = kind
    return kind


def kind_settings() -> list[str]:
    """The names of the settings of all kinds."""
    return list(dict.fromkeys(name for kind in KINDS.values() for name in setting_names(kind)))


def kind_named(name: str, settings: Mapping[str, Any]) -> Kind[Any]:
    """A setting that is None counts as not given."""
    if name == PAIRWISE:
        raise InputError("Comparisons of two items give a ranking, and no label per task. Use rank (spark-lax rank).")
    if not isinstance(name, str) or name not in KINDS:
        raise InputError(f"There is no kind {name!r}. Choose one of: {listed(KINDS)}.")
    given = {setting: value for setting, value in settings.items() if value is not None}
    for setting in given:
        owners = [kind.name for kind in KINDS.values() if setting in setting_names(kind)]
        if name not in owners:
            remedy = f"Pass kind={owners[0]!r} (--kind {owners[0]})" if owners else "Leave it out"
            raise InputError(f"The kind {name} has no {option(setting)}. {remedy}.")
    return KINDS[name](**given)


def split_settings(name: str, settings: Mapping[str, Any]) -> tuple[Kind[Any], dict[str, Any]]:
    """The kind, with those of the settings that belong to kinds; and the rest, which are for its method."""
    of_kinds = kind_settings()
    kind = kind_named(name, {setting: value for setting, value in settings.items() if setting in of_kinds})
    return kind, {setting: value for setting, value in settings.items() if setting not in of_kinds}
