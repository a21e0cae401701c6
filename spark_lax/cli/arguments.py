"""The options that a command was given."""

import inspect
from collections.abc import Callable, Collection
from typing import Any

from spark_lax.cli.option import flag_of
from spark_lax.errors import InputError


class Arguments(dict[str, Any]):
    """By their names with underscores. An option that was not given is not there."""

    def pick(self, *names: str) -> dict[str, Any]:
        return {name: self[name] for name in names if name in self}

    def keywords_of(self, function: Callable[..., Any], but: Collection[str] = ()) -> dict[str, Any]:
        """Those that are keywords of the function. `but` names the ones that the command has to work on first."""
        parameters = inspect.signature(function).parameters.values()
        keywords = [parameter.name for parameter in parameters if parameter.kind == parameter.KEYWORD_ONLY]
        return self.pick(*(name for name in keywords if name not in but))

    def require(self, *names: str) -> None:
        for name in names:
            if name not in self:
                shown = "INPUT" if name == "input" else flag_of(name)
                raise InputError(f"{self['command']} needs {shown}. Give it on the command line or in the config.")
