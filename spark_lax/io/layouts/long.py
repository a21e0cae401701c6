"""A row for each vote."""

from spark_lax.engines.base import Table
from spark_lax.errors import InputError
from spark_lax.io.layouts.shape import Shape, time_column
from spark_lax.io.options import Named
from spark_lax.votes import names
from spark_lax.wording import listed


def long_shape(table: Table, given: Named) -> Shape:
    wanted = {"task": given.task, "worker": given.worker, "label": given.label}
    claims = wanted | {"question": given.question}
    explicit = [names.for_role(table.names, role, name) for role, name in claims.items() if name]
    unclaimed = [name for name in table.names if name not in (*explicit, *given.task_parts)]
    roles = {role: names.for_role(table.names if name else unclaimed, role, name) for role, name in wanted.items()}
    if len(set(roles.values())) < len(roles):
        raise InputError(f"One column is named for two roles ({listed(roles.values())}). Give each its own column.")
    return Shape(table, roles, used=list(roles.values()), time=time_column(table, given))
