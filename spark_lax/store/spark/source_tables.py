"""The versions and the changes of Delta and Iceberg tables, through Spark."""

from collections.abc import Callable

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.readwriter import DataFrameReader

from spark_lax.engines.base import Engine, Table
from spark_lax.engines.spark.catalog import needs_format, provider_of, quoted, sql_name
from spark_lax.engines.spark.engine import SparkEngine
from spark_lax.engines.spark.expressions import column
from spark_lax.engines.table_names import is_table_name
from spark_lax.formats.store_state import SourcePosition
from spark_lax.store.update.change_feed import CHANGE_TYPE
from spark_lax.store.warehouse.protocols import ExpiredVersionError, SourceTable
from spark_lax.wording import cause_of

_SIGN = "lax_sign"


def open_source(engine: Engine, table: str) -> SourceTable | None:
    """None for anything but a Delta table, by name or path, or an Iceberg table."""
    assert isinstance(engine, SparkEngine)
    folder = engine.locate_source(table)
    if folder.exists():
        is_delta = folder.is_folder() and (folder / "_delta_log").exists()
        return _DeltaSource(engine, str(folder), f"delta.{quoted(folder.uri)}") if is_delta else None
    if not is_table_name(table) or not engine.has_table(table):
        return None
    # Catalogs ignore the case of a name, and whether it is quoted.
    name = table.replace("`", "").lower()
    provider = provider_of(engine.session, sql_name(table))
    if provider == "delta":
        return _DeltaSource(engine, name, sql_name(table))
    return _IcebergSource(engine, name, sql_name(table)) if provider == "iceberg" else None


class _SparkSource:
    position: SourcePosition
    records_changes: bool

    def __init__(self, engine: SparkEngine, name: str, table: str) -> None:
        self.name = name
        self._engine = engine
        self._spark: SparkSession = engine.session
        self._table = table

    def read_all(self) -> Table:
        return self._engine.table(self._rows_at(self.position.version), "votes")

    def read_changes(self, since: int) -> Table:
        """A feed can begin too late, and Iceberg has none for delete files. Then the two versions are compared."""
        if self.records_changes:
            try:
                return self._engine.table(self._read_feed(since), "votes")
            except ExpiredVersionError:
                pass
        old = _readable(lambda: self._rows_at(since))
        new = self._rows_at(self.position.version)
        signed = new.withColumn(_SIGN, F.lit(1)).unionByName(old.withColumn(_SIGN, F.lit(-1)), allowMissingColumns=True)
        return self._engine.table(_net_changes(signed, new), "votes")

    def _read_feed(self, since: int) -> DataFrame:
        raise NotImplementedError

    def _rows_at(self, version: int | None) -> DataFrame:
        if version is None:
            return self._spark.table(self._table).limit(0)
        return self._load(self._spark.read.option("versionAsOf", version))

    def _load(self, reader: DataFrameReader) -> DataFrame:
        return reader.table(self._table)


class _DeltaSource(_SparkSource):
    def __init__(self, engine: SparkEngine, name: str, table: str) -> None:
        super().__init__(engine, name, table)
        with needs_format("delta"):
            detail = self._spark.sql(f"DESCRIBE DETAIL {table}").select("id", "properties").take(1)[0]
        version = self._spark.sql(f"DESCRIBE HISTORY {table} LIMIT 1").select("version").take(1)[0][0]
        self.position = SourcePosition(table_id=detail["id"], version=version)
        self.records_changes = detail["properties"].get("delta.enableChangeDataFeed", "").lower() == "true"

    def _read_feed(self, since: int) -> DataFrame:
        reader = self._spark.read.options(
            readChangeFeed=True, startingVersion=since + 1, endingVersion=self.position.version
        )
        return _readable(lambda: self._load(reader.format("delta")))


class _IcebergSource(_SparkSource):
    def __init__(self, engine: SparkEngine, name: str, table: str) -> None:
        super().__init__(engine, name, table)
        main = self._spark.table(f"{table}.refs").where("name = 'main'").select("snapshot_id").take(1)
        # Snapshot ids are random, so they tell tables apart by themselves.
        self.position = SourcePosition(table_id="iceberg", version=main[0][0] if main else None)
        self.records_changes = True

    def _read_feed(self, since: int) -> DataFrame:
        bounds = {"start-snapshot-id": since, "end-snapshot-id": self.position.version}
        changes = _readable(lambda: self._spark.read.options(**bounds).table(f"{self._table}.changes"))
        sign = F.when(F.col(CHANGE_TYPE).isin("INSERT", "UPDATE_AFTER"), 1).otherwise(-1)
        # The changelog deletes and inserts every row of a file that was written again.
        return _net_changes(changes.withColumn(_SIGN, sign), self._spark.table(self._table))


def _readable(read: Callable[[], DataFrame]) -> DataFrame:
    """Opens every file now, since Spark would find out only in the middle of the batch that one is gone."""
    try:
        frame = read()
        frame.select(F.max(F.length(column(frame.columns[0]).cast("string")))).take(1)
    except Exception as error:
        raise ExpiredVersionError(cause_of(error)) from None
    return frame


def _net_changes(signed: DataFrame, table: DataFrame) -> DataFrame:
    """With the table's columns, less those that Spark cannot compare, which hold no part of a vote."""
    names = [field.name for field in table.schema if not _is_incomparable(field.dataType.simpleString())]
    net = signed.groupBy(*map(column, names)).agg(F.sum(_SIGN).alias(_SIGN)).where(F.col(_SIGN) != 0)
    change = F.when(F.col(_SIGN) > 0, "insert").otherwise("delete")
    copies = F.array_repeat(change, F.abs(_SIGN).cast("int"))
    return net.select(*map(column, names), F.explode(copies).alias(CHANGE_TYPE))


def _is_incomparable(type_name: str) -> bool:
    return "map<" in type_name or "variant" in type_name
