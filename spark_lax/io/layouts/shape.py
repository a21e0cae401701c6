"""What every reader reduces a table to: which column plays which role."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from spark_lax.engines.base import Table
from spark_lax.engines.tables import Derived
from spark_lax.io.options import Named
from spark_lax.votes import names


@dataclass(frozen=True)
class Shape:
    table: Table
    # For `task`, `worker` and `label`, the table's column that holds it.
    roles: Mapping[str, str]
    # The columns that the roles replace.
    used: Sequence[str]
    time: str | None = None
    # Whether a time that cannot be read stops the run. Otherwise the times are left out.
    needs_time: bool = True
    # For each of our extra columns, such as the reason for a rejection, the table's column that holds it.
    extras: Mapping[str, str] = field(default_factory=dict)
    # What the reader inferred, and what it doubts, in sentences for the user.
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    # The source's own name for the task, where gold may use it too.
    task_name: str | None = None

    @property
    def layout(self) -> dict[str, str]:
        """For each column of the votes, the table's column that it copies."""
        layout = {**self.roles, **self.extras}
        ours = set(layout)
        others = [name for name in self.table.names if name not in self.used and name not in self.extras]
        for name in others:
            if name.lower() in ours:
                layout[names.unused_name(f"source_{name}", [*ours, *others])] = name
            else:
                layout[name] = name
        return layout

    def votes(self) -> Table:
        """`task`, `worker` and `label`, and the other columns as they were."""
        return Derived(self.table, self.layout)


def time_column(table: Table, given: Named) -> str | None:
    return names.named(table.names, given.time, "time_col") if given.time else None


def reserved_columns(table: Table, given: Named) -> list[str]:
    """The columns that the user named as the group, the time, the question or a part of the task."""
    settings = {"group_col": given.group, "time_col": given.time, "question_col": given.question}
    named = [names.named(table.names, name, setting) for setting, name in settings.items() if name]
    return [*named, *given.task_parts]
