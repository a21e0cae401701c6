"""CSV and TSV files, read by Spark as text, with every setting that Spark's defaults get wrong."""

import codecs
from collections.abc import Sequence
from functools import reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_lax import limits
from spark_lax.errors import InputError, listed
from spark_lax.io.dialect import PADDING, Dialect, dialect_of
from spark_lax.io.names import distinct_names, plain
from spark_lax.io.source import NoRowsError, Source

# Columns read beyond the header's, to notice a row that has too many.
_SPARE = 8
_SPLIT_ABOVE_BYTES = 128_000_000
_UNICODE = {"utf-8": "UTF-8", "utf-8-sig": "UTF-8", "ascii": "UTF-8", "utf-16": "UTF-16"}
_UNICODE |= {"utf-16-le": "UTF-16LE", "utf-16-be": "UTF-16BE"}


def read_delimited(source: Source, expected: Sequence[str], encoding: str | None, separator: str | None) -> DataFrame:
    """Files may differ in encoding, separator and order of columns. Cells are trimmed, and null if blank."""
    if len(source.files) > limits.MAX_TEXT_FILES:
        raise InputError(
            f"'{source.name}' has {len(source.files):,} files; the limit for CSV is {limits.MAX_TEXT_FILES:,}. "
            "Join them, or use Parquet."
        )
    by_dialect: dict[Dialect, list[str]] = {}
    for file in source.files:
        dialect = dialect_of(*source.head(file), str(source.place(file)), expected, encoding, separator)
        if dialect:
            by_dialect.setdefault(dialect, []).append(file)
    if not by_dialect:
        raise NoRowsError(source.name)

    (first, first_files), *_ = by_dialect.items()
    spelling = {plain(name): name for name in first.header}
    frames = []
    for dialect, files in by_dialect.items():
        needed = {plain(name) for name in expected}
        if {plain(name) for name in dialect.header} & needed != spelling.keys() & needed:
            raise InputError(
                f"'{source.place(files[0])}' has the columns {listed(dialect.header)}, but "
                f"'{source.place(first_files[0])}' has {listed(first.header)}. Read only files of one kind."
            )
        header = dialect.header if dialect == first else [spelling.get(plain(name), name) for name in dialect.header]
        frames.append(_read(source, files, dialect).toDF(*distinct_names(header)))
    return reduce(lambda one, other: one.unionByName(other, allowMissingColumns=True), frames)


def _read(source: Source, files: list[str], dialect: Dialect) -> DataFrame:
    width, codec = len(dialect.header), codecs.lookup(dialect.encoding).name
    names = [f"c{position}" for position in range(width + _SPARE)]
    reader = source.reader(
        sep=dialect.separator,
        lineSep=dialect.line_end,
        encoding=_UNICODE.get(codec, "ISO-8859-1"),
        escape='"',
        multiLine=not _has_one_line_rows(source, files, codec),
        ignoreLeadingWhiteSpace=True,
        ignoreTrailingWhiteSpace=True,
        maxColumns=10 * limits.MAX_COLUMNS,
    )
    raw = reader.schema(", ".join(f"{name} string" for name in names)).csv(
        [source.place(file).pattern for file in files]
    )
    cells = [_cleaned(_decoded(F.col(name), codec)).alias(name) for name in names]
    rows = raw.select(*cells, F.col("_metadata.file_name").alias("file"), F.monotonically_increasing_id().alias("row"))
    is_data = F.coalesce(*names).isNotNull()
    for skipped in (dialect.header, *dialect.titles):
        is_data &= ~_is_row(names, skipped)
    with source.reading():
        _refuse_bad_rows(rows, is_data, names, dialect)
    # From a filter over many columns the optimiser infers exponentially many others, unless it is not deterministic.
    return raw.select(*cells).where(F.when(F.spark_partition_id() >= 0, is_data)).select(names[:width])


def _cleaned(cell: Column) -> Column:
    return F.nullif(F.btrim(F.replace(cell, F.lit("\r\n"), F.lit("\n")), F.lit(PADDING)), F.lit(""))


def _decoded(cell: Column, codec: str) -> Column:
    """Spark 4 takes no Windows code page, so those are read as Latin-1 and mapped byte for byte."""
    if codec in _UNICODE:
        return cell
    upper = [bytes([byte]) for byte in range(128, 256)]
    if any(codecs.getincrementaldecoder(codec)("replace").decode(byte) == "" for byte in upper):
        raise InputError(f"Spark cannot read the encoding {codec}. Save the file as UTF-8.")
    return F.translate(cell, b"".join(upper).decode("latin-1"), b"".join(upper).decode(codec, "replace"))


def _has_one_line_rows(source: Source, files: list[str], codec: str) -> bool:
    """Spark can share a large file among its tasks only if no quoted cell spans lines."""
    places = [source.place(file) for file in files]
    if codec.startswith("utf-16") or max(place.size() for place in places) < _SPLIT_ABOVE_BYTES:
        return False
    quotes = F.length("value") - F.length(F.translate("value", '"', ""))
    return source.reader().text([place.pattern for place in places]).where(quotes % 2 == 1).isEmpty()


def _is_row(names: list[str], cells: Sequence[str]) -> Column:
    """Quotes are ignored, because Spark keeps those that follow a byte-order mark."""
    shown = names[: min(len(cells) + 1, 12)]
    expected = [*cells, ""]
    same = [
        F.coalesce(F.translate(name, '"\r\n', ""), F.lit("")) == cell.translate(dict.fromkeys(b'"\r\n'))
        for name, cell in zip(shown, expected, strict=False)
    ]
    return reduce(lambda one, other: one & other, same)


def _refuse_bad_rows(rows: DataFrame, is_data: Column, names: list[str], dialect: Dialect) -> None:
    width = len(dialect.header)
    whole = F.concat_ws(dialect.separator, *names)
    longest = F.greatest(*(F.length(name) for name in names))
    problem = (
        F.when(longest > limits.MAX_CELL_CHARACTERS, 0)
        .when(F.coalesce(*names[width:]).isNotNull(), 1)
        .when(whole.contains("\ufffd"), 2)
    )
    found = F.when(is_data & problem.isNotNull(), F.struct("row", problem.alias("kind"), F.substring(whole, 1, 80)))
    per_file = rows.groupBy("file").agg(F.min("row").alias("first"), F.min(found).alias("found"))
    for file, first, (row, kind, text) in per_file.where("found is not null").orderBy("file").take(1):
        cause = (
            f"a cell has more than {limits.MAX_CELL_CHARACTERS:,} characters. Shorten it, or close its quote.",
            f"it has more fields than the header's {width}. Put quotes around a cell that holds {dialect.separator!r}.",
            f"it has a character that is not {dialect.encoding}. Give the file's encoding= (--encoding).",
        )[kind]
        # Rows are numbered only where one task read the whole file.
        place = f"row {row - first + 1:,}" if row >> 33 == first >> 33 else "a row"
        raise InputError(f"'{file}', {place} ({text!r}): {cause}")
