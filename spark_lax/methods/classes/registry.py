"""The methods for single classes, by name."""

from collections.abc import Mapping
from typing import Any

from spark_lax.errors import InputError
from spark_lax.methods.base import AUTO, configure, find_method
from spark_lax.methods.classes.base import VotingMethod
from spark_lax.methods.classes.bayes import Bayes
from spark_lax.methods.classes.bwa import Bwa
from spark_lax.methods.classes.dawid_skene import DawidSkene
from spark_lax.methods.classes.ebcc import Ebcc
from spark_lax.methods.classes.glad import Glad
from spark_lax.methods.classes.iwmv import Iwmv
from spark_lax.methods.classes.la_confusion import LaConfusion
from spark_lax.methods.classes.la_onepass import LaOnePass
from spark_lax.methods.classes.la_twopass import LaTwoPass
from spark_lax.methods.classes.mace import Mace
from spark_lax.methods.classes.majority import Majority
from spark_lax.methods.classes.one_coin import OneCoin
from spark_lax.methods.classes.panel_vote import PanelVote
from spark_lax.methods.classes.stacked import Stacked
from spark_lax.wording import listed

DEFAULT = LaTwoPass.name

_REGISTERED: list[type[VotingMethod]] = [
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


def method_named(name: str, settings: Mapping[str, Any]) -> VotingMethod:
    return configure(find_method(METHODS.values(), name), settings)


def candidates_named(name: str, settings: Mapping[str, Any], has_gold: bool = True) -> list[VotingMethod]:
    """The method of that name or, for `auto`, those that it chooses among. The first is the one to beat on gold."""
    if name != AUTO:
        return [method_named(name, settings)]
    if settings:
        raise InputError(f"auto takes no settings, but got {listed(settings)}. Name the method that they are for.")
    without_gold: list[VotingMethod] = [LaConfusion(), PanelVote(), Majority()]
    return [Stacked(), *without_gold, OneCoin(), DawidSkene(), Bwa()] if has_gold else without_gold
