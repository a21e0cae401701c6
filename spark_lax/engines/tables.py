"""Tables that are computed, and tables that are made from other tables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from spark_lax.core.arrays import Array
from spark_lax.engines.base import Engine, Parts, Table
from spark_lax.votes.columns import Column
from spark_lax.votes.text import from_text

# A column that only frames in memory have, and that derived tables pass on: each row's position in the frame.
POSITION = "\0position"

Made = Mapping[str, Array]
# From runs of rows to the rows that remain, each with its new columns.
Change = Callable[[Parts[pa.Table]], Parts[tuple[pa.Table, Made]]]


@dataclass(frozen=True)
class Computed(Table):
    """A table whose rows come from a function."""

    engine: Engine
    made: Sequence[Column]
    # Gives at least the named columns.
    load: Callable[[Sequence[str]], Parts[pa.Table]]
    size: int | None = None
    sorted_by: str | None = None

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.made]

    def column(self, name: str) -> Column:
        return next(column for column in self.made if column.name == name)

    def parts(self, names: Sequence[str]) -> Parts[pa.Table]:
        wanted = list(names)
        return self.load(wanted).map(lambda rows: rows.select(wanted))

    def count(self) -> int:
        return super().count() if self.size is None else self.size

    @property
    def is_costly_to_count(self) -> bool:
        return self.size is None

    @property
    def order(self) -> str | None:
        return self.sorted_by


@dataclass(frozen=True)
class Derived(Table):
    """A table that copies some columns of another, and may add columns or drop rows."""

    source: Table
    # For each column, the name of the source's column that it copies, or else the column that `change` makes.
    layout: Mapping[str, str | Column]
    inputs: Sequence[str] = ()
    change: Change | None = None
    # Whether `change` leaves every row in.
    keeps_rows: bool = True
    size: int | None = None
    notes: Mapping[str, Mapping[str, object]] | None = None

    @property
    def engine(self) -> Engine:  # type: ignore[override]
        return self.source.engine

    @property
    def names(self) -> list[str]:
        return list(self.layout)

    def column(self, name: str) -> Column:
        entry = self.layout[name]
        column = replace(self.source.column(entry) if isinstance(entry, str) else entry, name=name)
        if self.notes and name in self.notes:
            return replace(column, notes={**column.notes, **self.notes[name]})
        return column

    def parts(self, names: Sequence[str]) -> Parts[pa.Table]:
        entries = {name: name if name == POSITION else self.layout[name] for name in names}
        copied = {name: entry for name, entry in entries.items() if isinstance(entry, str)}
        arrange = partial(_arrange, list(names), copied)
        if self.change is None or (self.keeps_rows and len(copied) == len(names)):
            source_names = list(dict.fromkeys(copied.values()))
            return self.source.parts(source_names).map(lambda rows: arrange((rows, {})))
        source_names = list(dict.fromkeys([*self.inputs, *copied.values()]))
        return self.change(self.source.parts(source_names)).map(arrange)

    def count(self) -> int:
        if self.size is not None:
            return self.size
        return self.source.count() if self.keeps_rows else super().count()

    @property
    def is_costly_to_count(self) -> bool:
        return self.size is None and (not self.keeps_rows or self.source.is_costly_to_count)

    def origin(self, name: str) -> tuple[Table, str] | None:
        entry = self.layout[name]
        return self.source.origin(entry) if isinstance(entry, str) else None

    @property
    def order(self) -> str | None:
        order = self.source.order
        return next((name for name, entry in self.layout.items() if entry == order), None)


def remembering(table: Table, rows: pa.Table) -> Table:
    """`rows` has some whole columns of the table, which are then not read again."""

    def load(names: Sequence[str]) -> Parts[pa.Table]:
        return table.engine.parts([rows]) if set(names) <= set(rows.column_names) else table.parts(names)

    return Computed(table.engine, table.columns, load, len(rows))


def of_parts(engine: Engine, columns: Sequence[Column], parts: Parts[pa.Table]) -> Table:
    return Computed(engine, columns, lambda _: parts)


def of_rows(engine: Engine, columns: Sequence[Column], rows: pa.Table) -> Table:
    """From a few rows in this process."""
    return Computed(engine, columns, lambda _: engine.parts([rows]), len(rows))


def all_of(table: Table) -> dict[str, str | Column]:
    """The layout that copies every column."""
    return {name: name for name in table.names}


def with_columns(
    table: Table, layout: Mapping[str, str | Column], inputs: Sequence[str], make: Callable[[pa.Table], Made]
) -> Derived:
    """`make` works row by row."""
    return Derived(table, layout, inputs, lambda parts: parts.map(lambda rows: (rows, make(rows))))


def rows_where(table: Table, inputs: Sequence[str], keep: Callable[[pa.Table], Array]) -> Derived:
    def change(parts: Parts[pa.Table]) -> Parts[tuple[pa.Table, Made]]:
        return parts.map(lambda rows: (rows.filter(keep(rows)), {}))

    return Derived(table, all_of(table), inputs, change, keeps_rows=False)


def with_user_names(table: Table, shown: Mapping[str, Column | str], is_sorted: bool = True) -> Table:
    """Our columns under the user's names. Text is turned back into the type of a user's column."""
    columns = {}
    for ours, theirs in shown.items():
        columns[ours] = table.column(ours).named(theirs) if isinstance(theirs, str) else theirs.named(theirs.name)
    # For each name that the user sees: our column, and the type that it gets.
    sources = {column.name: (ours, column.type) for ours, column in columns.items()}

    def load(names: Sequence[str]) -> Parts[pa.Table]:
        wanted = {name: sources[name] for name in names}
        return table.parts([ours for ours, _ in wanted.values()]).map(partial(_rename_and_cast, wanted))

    size = table.size if isinstance(table, Computed) else None
    first_name = next(iter(sources))
    return Computed(table.engine, list(columns.values()), load, size, sorted_by=first_name if is_sorted else None)


def _rename_and_cast(sources: Mapping[str, tuple[str, pa.DataType]], rows: pa.Table) -> pa.Table:
    columns = {}
    for name, (ours, data_type) in sources.items():
        columns[name] = rows[ours] if rows[ours].type == data_type else from_text(rows[ours], data_type)
    return pa.table(columns)


def _arrange(names: list[str], copied: Mapping[str, str], changed: tuple[pa.Table, Made]) -> pa.Table:
    rows, made = changed
    return pa.table({name: rows[copied[name]] if name in copied else made[name] for name in names})
