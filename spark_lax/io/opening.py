"""From what the user named to one table, with the columns that the source has."""

import os
import re
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from spark_lax import limits
from spark_lax.engines.base import Engine, Table
from spark_lax.engines.stacking import stacked
from spark_lax.errors import InputError
from spark_lax.io.exports.nested import sagemaker_jobs
from spark_lax.io.exports.open_answers import OPEN_KINDS
from spark_lax.io.exports.platforms import EXPORTS, FILE_COLUMN, recognise_export
from spark_lax.io.layouts.lists import LABEL_NAMES, WORKER_NAMES
from spark_lax.io.layouts.qualtrics import LEGACY_NAMES
from spark_lax.io.layouts.survey_columns import OWN_COLUMNS
from spark_lax.io.layouts.task_column import ID_NAMES
from spark_lax.io.options import COUNTS, LISTS, SURVEY, WIDE, Query, Reading
from spark_lax.io.source import CONTAINERS, TEXT_CONTAINERS, Source
from spark_lax.io.tables import USUAL_NAMES, read_table
from spark_lax.io.text.json_files import read_documents, read_json
from spark_lax.io.text.json_records import unkeyed
from spark_lax.votes import names
from spark_lax.votes.columns import Column
from spark_lax.wording import listed

_DOCCANO_SHARED_FILE = "all"


@dataclass(frozen=True)
class OpenSource:
    table: Table
    # See `Source.container`. That of a frame is "table".
    container: str
    # The one that was named or, if none was, that of an export which was recognised.
    format: str | None
    files: int = 0
    # Whether the table has FILE_COLUMN, which names each row's worker.
    has_file_column: bool = False
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def is_text(self) -> bool:
        return self.container in TEXT_CONTAINERS

    @property
    def has_column_order(self) -> bool:
        """The keys of JSON have none."""
        return self.container != "json"


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike | list)


def open_source(engine: Engine, source: Any, reading: Reading) -> OpenSource:
    """`source` is a path, a list of files, a query or a frame."""
    if not isinstance(source, Query) and not reading.where:
        return _open(engine, source, reading)
    if engine.name != "spark":
        raise InputError(
            "SQL needs Spark. Pass --engine spark or, in Python, give a session first or filter the frame."
        )
    from spark_lax.engines.spark.queries import filter_rows, run_query

    if isinstance(source, Query):
        source = run_query(engine.session, source.sql, reading.params)  # type: ignore[attr-defined]
    opened = _open(engine, source, reading)
    if not reading.where:
        return opened
    kept = filter_rows(engine.frame(opened.table), reading.where, reading.params)
    return replace(opened, table=engine.table(kept, "source"))


def _open(engine: Engine, source: Any, reading: Reading) -> OpenSource:
    if not is_path(source):
        return OpenSource(engine.table(source, "source"), "table", reading.format)
    if reading.format is not None:
        return _open_files(_find_files(engine, source, reading.format), reading)
    try:
        opened = _open_files(_find_files(engine, source, None), reading)
    except InputError:
        if isinstance(source, list) or not _is_sagemaker_folder(engine, source):
            raise
        return _open_as_export(engine, source, reading, "sagemaker")
    # Read as a plain table, an export would count the answers that its platform rejected.
    may_be_export = opened.is_text and reading.kind != "pairwise"
    export = recognise_export(opened.table, is_json=opened.container == "json") if may_be_export else None
    if export is None:
        return opened
    if not export.is_certain:
        raise InputError(
            f"This looks like an export from {export.format}. If it is, pass format='{export.format}' (--format "
            f"{export.format}); to read it as a plain table, pass format='{opened.container}' (--format "
            f"{opened.container})."
        )
    return _open_as_export(engine, source, reading, export.format)


def _open_as_export(engine: Engine, path: Any, reading: Reading, format: str) -> OpenSource:
    opened = _open(engine, path, replace(reading, format=format))
    return replace(opened, notes=[f"Recognised an export from {format}, and read it as one.", *opened.notes])


def _open_files(files: Source, reading: Reading) -> OpenSource:
    export = EXPORTS.get(reading.format or "")
    if reading.named.worker or not (reading.worker_from_file or (export and export.by_file)):
        return OpenSource(
            _read(files, reading), files.container, reading.format, files=len(files.files), warnings=files.warnings
        )

    by_worker = _files_by_worker(files)
    warnings = files.warnings
    if export and export.by_file and list(by_worker) == [_DOCCANO_SHARED_FILE]:
        warnings.append(
            "doccano gives the name 'all' to the shared export of a collaborative project, and it is read as one "
            "worker's. If several users labelled it, pass format='lists' (--format lists)."
        )
    return OpenSource(
        table=stacked({worker: _read(file, reading) for worker, file in by_worker.items()}, Column(FILE_COLUMN)),
        container=files.container,
        format=reading.format,
        files=len(by_worker),
        has_file_column=True,
        notes=[f"Took the name of each file for its worker: {listed(by_worker, most=12)}."],
        warnings=warnings,
    )


def _find_files(engine: Engine, path: Any, format: str | None) -> Source:
    container = format if format in CONTAINERS else None
    # Whatever their names end in, these are read as records.
    if format == "sagemaker" or (format in EXPORTS and EXPORTS[format].kind):
        container = "json"
    if isinstance(path, list):
        if not path:
            raise InputError("The list of files is empty. Name at least one.")
        return Source.of_files(engine, [str(file) for file in path], container)
    source = Source.of(engine, path, container, deep=format == "sagemaker")
    if format == "label-studio" and source.container == "json" and source.left_out:
        return Source.of(engine, path, "json", deep=True)
    return source


def _is_sagemaker_folder(engine: Engine, path: Any) -> bool:
    try:
        return any("/iteration-1/" in file for file in Source.of(engine, path, "json", deep=True).files)
    except InputError:
        return False


def _files_by_worker(source: Source) -> dict[str, Source]:
    places = [place for place in source.places if place.size()]
    by_worker = {re.sub(r"(\.\w+)?(\.gz)?$", "", place.name, count=1, flags=re.IGNORECASE): place for place in places}
    if len(by_worker) != len(places) or not 0 < len(places) <= limits.MAX_WORKER_FILES:
        raise InputError(
            f"A file for each worker takes from 1 to {limits.MAX_WORKER_FILES} files, each with its own name. "
            f"Check '{source.name}'."
        )
    return {
        worker: Source.of_files(source.engine, [place.uri], source.container) for worker, place in by_worker.items()
    }


def _read(source: Source, reading: Reading) -> Table:
    export = EXPORTS.get(reading.format or "")
    if source.container != "json":
        return read_table(source, _expected_names(reading), reading.text)
    if export is None:
        return read_json(source, unkeyed)
    if export.kind and reading.kind != export.kind:
        raise InputError(
            f"The format {reading.format} holds {export.kind}. Pass kind='{export.kind}' (--kind {export.kind})."
        )
    if export.rows_of_file:
        return read_documents(source, export.rows_of_file)
    if export.flatten_open and reading.kind in OPEN_KINDS:
        return read_json(source, partial(export.flatten_open, reading.kind))
    if export.flatten and reading.format == "sagemaker":
        return read_json(source, partial(export.flatten, jobs=sagemaker_jobs(source.files)))  # type: ignore[call-arg]
    return read_json(source, export.flatten)


def _expected_names(reading: Reading) -> list[str]:
    """The names that help to find the header below a title."""
    given = reading.named.header_names
    if reading.format == WIDE:  # Its cells may well say "answer" or "label".
        return [*given, *names.SYNONYMS["task"], *reading.worker_cols]
    if reading.format == SURVEY:
        return [*given, *OWN_COLUMNS, *LEGACY_NAMES, *reading.answer_cols]
    if reading.format == COUNTS:
        return [*given, *USUAL_NAMES, *ID_NAMES, *(name for name in reading.class_cols if not name.isdigit())]
    if reading.format == LISTS:
        return [*given, *USUAL_NAMES, *ID_NAMES, *LABEL_NAMES, *WORKER_NAMES]
    expected = [*given, *USUAL_NAMES, *reading.label_cols]
    if export := EXPORTS.get(reading.format or ""):
        expected += export.header_names
    if reading.kind == "pairwise":
        expected += ["left", "right"]
    return expected
