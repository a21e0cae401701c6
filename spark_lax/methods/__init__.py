"""The aggregation methods, by name."""

from dataclasses import fields
from typing import Any

from spark_lax.errors import InputError
from spark_lax.methods.base import Method
from spark_lax.methods.bayes import Bayes
from spark_lax.methods.bwa import Bwa
from spark_lax.methods.dawid_skene import DawidSkene
from spark_lax.methods.ebcc import Ebcc
from spark_lax.methods.glad import Glad
from spark_lax.methods.iwmv import Iwmv
from spark_lax.methods.la_confusion import LaConfusion
from spark_lax.methods.la_onepass import LaOnePass
from spark_lax.methods.la_twopass import LaTwoPass
from spark_lax.methods.mace import Mace
from spark_lax.methods.majority import Majority
from spark_lax.methods.one_coin import OneCoin
from spark_lax.methods.panel_vote import PanelVote
from spark_lax.methods.stacked import Stacked
from spark_lax.wording import listed

AUTO, DEFAULT = "auto", "la-twopass"

_REGISTERED: list[type[Method]] = [
    Majority,
    LaOnePass,
    LaTwoPass,
    LaConfusion,
    Bayes,
    DawidSkene,
    OneCoin,
    Iwmv,
    Bwa,
    Ebcc,
    Mace,
    Glad,
    PanelVote,
    Stacked,
]
METHODS = {method.name: method for method in _REGISTERED}


def method_named(name: str, settings: dict[str, Any]) -> Method:
    if not isinstance(name, str) or name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose one of: {listed([*METHODS, AUTO])}.")
    accepted = [field.name for field in fields(METHODS[name])]
    for setting in settings:
        if setting not in accepted:
            raise InputError(f"{name} has no setting '{setting}'. Its settings are: {listed(accepted)}.")
    return METHODS[name](**settings)


def candidates_named(name: str, settings: dict[str, Any], has_gold: bool = True) -> list[Method]:
    """The method of that name or, for `auto`, those that it chooses among, with gold its default first."""
    if name != AUTO:
        return [method_named(name, settings)]
    if settings:
        raise InputError(f"auto takes no settings, but got {listed(settings)}. Name the method that they are for.")
    by_the_table: list[Method] = [LaConfusion(), PanelVote(), Majority()]
    return [Stacked(), *by_the_table, OneCoin(), DawidSkene(), Bwa()] if has_gold else by_the_table
