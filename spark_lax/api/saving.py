"""Writing a result: its tables, model, report and summary. Every `save`, and so every command, ends here."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias

from spark_lax.engines.base import Engine, Table
from spark_lax.engines.files import Location, PathLike, path_text
from spark_lax.engines.tables import Derived, all_of
from spark_lax.io.output import TABLES, OutputFolder, write_summary
from spark_lax.io.output_file import OutputFile, folder_name_warnings
from spark_lax.io.writing import output_format, require_folder_format, write_table
from spark_lax.steps import Steps, announce
from spark_lax.votes.names import matching

if TYPE_CHECKING:
    from spark_lax.engines.spark.output_tables import OutputTables
    from spark_lax.report.html import Page

OutputFormat: TypeAlias = Literal["parquet", "csv", "json", "jsonl", "orc", "delta"]


class Saveable(Protocol):
    def save(self, path: PathLike) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Contents:
    """What is to be written. The names are those that the parts get in an output folder."""

    # The most important first, because a single CSV file takes only that.
    tables: Mapping[str, Table]
    summary: Mapping[str, Any]
    # For the tables that may be too large for one file.
    row_counts: Mapping[str, int] = field(default_factory=dict)
    # Models and rules.
    saveables: Mapping[str, Saveable] = field(default_factory=dict)
    make_report: "Callable[[], Page] | None" = None
    # The tables whose order means something. As text files, the others are sorted by their first column.
    ordered: tuple[str, ...] = ()


class Destination:
    """Where a result goes: a folder, a set of catalog tables, one file, or several of these.

    Making one checks that all of them can be written, so a command makes it before any work.
    """

    def __init__(
        self,
        engine: Engine,
        folder: PathLike | None,
        *,
        format: str | None = None,
        overwrite: bool = False,
        table_prefix: str | None = None,
        file: PathLike | None = None,
        inputs: Iterable[PathLike] = (),
        has_plain_task: bool = False,
        source: str | None = None,
    ) -> None:
        """`inputs` are never replaced, and the report names `source` as its input.

        With `has_plain_task`, tables of tasks also call their first column `task`.
        """
        self._source = source
        self._engine = engine
        self._format = output_format(format)
        self._has_plain_task = has_plain_task
        if table_prefix is None:
            require_folder_format(format)
        self._warnings = [] if folder is None else folder_name_warnings(folder)
        self._folder = None if folder is None else OutputFolder(engine, path_text(folder), overwrite)
        self._file = None if file is None else OutputFile(engine, file, overwrite, inputs)
        self._catalog = None if table_prefix is None else _catalog_tables(engine, table_prefix, format, overwrite)

    @staticmethod
    def of(engine: Engine, folder: "PathLike | Destination", format: str, overwrite: bool) -> "Destination":
        """From the arguments of a `save`."""
        if isinstance(folder, Destination):
            return folder
        return Destination(engine, folder, format=format, overwrite=overwrite)

    def write(self, contents: Contents) -> dict[str, Any]:
        """Returns the summary as it was written, with the time that writing took."""
        steps = Steps()
        summary = dict(contents.summary)
        summary["warnings"] = [*summary.get("warnings", []), *announce(self._warnings)]
        tables = dict(contents.tables)
        if self._has_plain_task:
            task = tables["labels"].names[0]
            tables = {name: _with_plain_task(table, task) for name, table in tables.items()}
        if self._catalog:
            with steps.step("tables", "Writing the catalog tables"):
                self._catalog.write({name: self._engine.frame(tables[name]) for name in tables if name in TABLES})
        if self._folder:
            with self._folder.replacing() as staging:
                with steps.step("write", f"Writing to {self._folder.root}"):
                    self._write_parts(staging, {} if self._catalog else tables, contents)
                if contents.make_report:
                    with steps.step("report", "Making the report"):
                        (staging / "report.html").write_text(contents.make_report().titled(source=self._source).html)
                summary["timings"] = summary.get("timings", {}) | steps.seconds
                write_summary(staging, summary)
        if self._file:
            with steps.step("file", f"Writing {self._file.file}"):
                self._file.write(tables, contents.ordered)
        return summary

    def _write_parts(self, staging: Location, tables: Mapping[str, Table], contents: Contents) -> None:
        for name, table in tables.items():
            write_table(
                table,
                staging / name,
                self._format,
                contents.row_counts.get(name, 0),
                is_sorted=name not in contents.ordered,
            )
        for name, saveable in contents.saveables.items():
            saveable.save((staging / name).uri)


def _catalog_tables(engine: Any, prefix: str, format: str | None, overwrite: bool) -> "OutputTables":
    from spark_lax.engines.spark.output_tables import OutputTables

    return OutputTables(engine.session, prefix, TABLES, format, overwrite)


def _with_plain_task(table: Table, task: str) -> Table:
    if table.names[0] != task or matching(table.names, ["task"]):
        return table
    return Derived(table, all_of(table) | {"task": task})
