"""Keeping a Delta table equal to a store's labels."""

import re
import uuid
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_lax.engines.files import Location
from spark_lax.engines.spark.catalog import needs_delta, needs_mapping, quoted, sql_name
from spark_lax.engines.spark.files import locate
from spark_lax.engines.spark.frames import as_frame
from spark_lax.engines.table_names import is_table_name
from spark_lax.errors import InputError
from spark_lax.store import contents
from spark_lax.store.diff import rows_decided_since
from spark_lax.store.log.commit_log import id_digest
from spark_lax.store.snapshot import Snapshot

_OWNER = "spark_lax.store_id"
_CHANGES = ("inserted", "updated", "deleted")


def publish(now: Snapshot, target: str) -> Any:
    """One MERGE, which writes only the rows that differ. If the table is as it was left, only what changed is read."""
    engine, labels = now.engine, now.engine.frame(contents.labels(now))
    spark, columns = labels.sparkSession, contents.columns_shown(now)
    table = sql_name(target) if is_table_name(target) else f"delta.{quoted(locate(spark, target).uri)}"
    _create(spark, table, target, labels.schema, now.manifest.store_id)
    receipt, version = now.root / "published" / f"{id_digest(table)}.json", _version(spark, table)
    then, keys = _published(now, receipt, version), [each.name for each in (columns.task, columns.question) if each]
    since = rows_decided_since(then, now) if then and then.state.has_gold == now.state.has_gold else None
    if then and since and then.state.segments == now.state.segments:
        return dict.fromkeys(_CHANGES, 0)
    if since:
        rows = as_frame(since)
        kept, gone = (engine.table(rows.where(each), "labels") for each in ("label IS NOT NULL", "label IS NULL"))
        removed = engine.frame(contents.plain_labels(now, gone)).select(*map(quoted, keys))
        labels = engine.frame(contents.labels(now, kept)).unionByName(removed, allowMissingColumns=True)
    changed = _merge(_with_same_columns(labels, table), table, keys, columns.label.name if since else None)
    # If anyone else wrote in between, the next call compares all rows.
    if (after := _version(spark, table))["version"] <= version["version"] + 1:
        receipt.write_json(after | {"commit": now.commits[now.number]})
    return changed


def _merge(labels: DataFrame, table: str, keys: list[str], label: str | None) -> dict[str, int]:
    """Given the `label`, the rows are only those that changed, and one without it is to go."""
    spark, view = labels.sparkSession, f"lax_{uuid.uuid4().hex}"
    differs = " OR ".join(
        f"NOT ({_comparable('old', field)} <=> {_comparable('new', field)})" for field in labels.schema
    )
    same = " AND ".join(f"old.{key} = new.{key}" for key in map(quoted, keys))
    update = f"WHEN MATCHED AND ({differs}) THEN UPDATE SET *"
    actions = f"{update} WHEN NOT MATCHED THEN INSERT * WHEN NOT MATCHED BY SOURCE THEN DELETE"
    if label:
        is_gone = f"new.{quoted(label)} IS NULL"
        actions = f"WHEN MATCHED AND {is_gone} THEN DELETE {update} WHEN NOT MATCHED AND NOT {is_gone} THEN INSERT *"
    labels.createTempView(view)
    try:
        merged = spark.sql(f"MERGE INTO {table} AS old USING {view} AS new ON {same} {actions}").take(1)[0]
    finally:
        spark.catalog.dropTempView(view)
    return {change: merged[f"num_{change}_rows"] for change in _CHANGES}


def _version(spark: SparkSession, table: str) -> dict[str, Any]:
    last = spark.sql(f"DESCRIBE HISTORY {table} LIMIT 1").select("version", F.unix_millis("timestamp").alias("time"))
    return dict(last.take(1)[0].asDict())


def _published(now: Snapshot, receipt: Location, version: dict[str, Any]) -> Snapshot | None:
    """The state that the table holds, if nobody has touched it since."""
    try:
        stored = receipt.read_json() if receipt.exists() else {}
    except InputError:
        return None
    numbers = [number for number, name in now.commits.items() if stored == version | {"commit": name}]
    return now.at(numbers[0]) if numbers else None


def _create(spark: SparkSession, table: str, target: str, schema: T.StructType, store_id: str) -> None:
    columns = ", ".join(f"{quoted(field.name)} {field.dataType.simpleString()}" for field in schema)
    # With deletion vectors, a changed row does not make Delta write its whole file again.
    properties = {_OWNER: re.sub(r"\W", "", store_id), "delta.enableDeletionVectors": "true"}
    if needs_mapping(schema.names):
        properties["delta.columnMapping.mode"] = "name"
    listed = ", ".join(f"'{name}' = '{value}'" for name, value in properties.items())
    exists = spark.catalog.tableExists(table) if is_table_name(target) else bool(locate(spark, target).names())
    with needs_delta():
        if not exists:
            spark.sql(f"CREATE TABLE IF NOT EXISTS {table} ({columns}) USING delta TBLPROPERTIES ({listed})")
        is_delta = is_table_name(target) or (locate(spark, target) / "_delta_log").exists()
        owner = is_delta and spark.sql(f"SHOW TBLPROPERTIES {table}").where(F.col("key") == _OWNER).take(1)
    if not owner or owner[0]["value"] != store_id:
        raise InputError(
            f"'{target}' was not made by this store, and publishing would delete its other rows. Name a new table."
        )


def _with_same_columns(labels: DataFrame, table: str) -> DataFrame:
    """The labels gain `gold` with their first gold task, and lose it again by a rollback."""
    spark = labels.sparkSession
    present = spark.sql(f"SELECT * FROM {table}").schema
    for field in labels.schema:
        if field.name not in present.names:
            spark.sql(f"ALTER TABLE {table} ADD COLUMNS ({quoted(field.name)} {field.dataType.simpleString()})")
    lost = [field for field in present if field.name not in labels.columns]
    return labels.select("*", *(F.lit(None).cast(field.dataType).alias(field.name) for field in lost))


def _comparable(side: str, field: T.StructField) -> str:
    value = f"{side}.{quoted(field.name)}"
    return f"sort_array(map_entries({value}))" if isinstance(field.dataType, T.MapType) else value
