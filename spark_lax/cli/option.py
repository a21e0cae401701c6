"""What an option is, and the options that methods and kinds declare as their settings."""

import typing
from collections.abc import Iterable, Sequence
from dataclasses import Field, dataclass, fields
from typing import Any


@dataclass(frozen=True)
class Option:
    """It is both a flag and, with underscores, a key of the config file."""

    name: str
    type: type
    # The names of the commands that take it, separated by spaces.
    commands: str
    help: str
    # What stands for its value in the help, if not the usual word for its type.
    metavar: str | None = None

    @property
    def flag(self) -> str:
        return flag_of(self.name)

    def is_for(self, command: str) -> bool:
        return command in self.commands.split()


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def settings_of(owners: Iterable[Any]) -> dict[str, dict[Any, Field[Any]]]:
    """For each setting, by its name: the methods or kinds that have it, each with its field."""
    settings: dict[str, dict[Any, Field[Any]]] = {}
    for owner in owners:
        for field in fields(owner):
            settings.setdefault(field.name, {})[owner] = field
    return settings


def option_for_setting(name: str, declared: dict[Any, Field[Any]], commands: str) -> Option:
    """Its help names the owners, by what the setting means to them."""
    descriptions = [field.metadata["help"] for field in declared.values() if field.metadata]
    owners_by_description: dict[str, list[str]] = {}
    for owner, field in declared.items():
        # A subclass that only changes the default does not repeat the description.
        description = field.metadata.get("help") or (descriptions[0] if descriptions else name.replace("_", " "))
        owners_by_description.setdefault(description, []).append(owner.name)
    help = "; ".join(f"{', '.join(owners)}: {description}" for description, owners in owners_by_description.items())
    defaults = {field.default for field in declared.values()}
    if len(defaults) > 1:
        help += " (each has its own default)"
    elif defaults != {None}:
        help += f" (default {defaults.pop()})"
    return Option(name, _type_of(next(iter(declared.values()))), commands, help)


def _type_of(field: Field[Any]) -> type:
    if field.default is not None:
        return type(field.default)
    alternatives = typing.get_args(field.type)
    if any(typing.get_origin(alternative) is Sequence for alternative in alternatives):
        return list
    return next((number for number in (int, float) if number in alternatives), str)
