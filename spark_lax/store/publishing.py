"""Keeping a Delta table equal to a store's labels."""

import re
import uuid

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_lax.engines.spark.catalog import needs_delta, needs_mapping, quoted, sql_name
from spark_lax.engines.spark.files import locate
from spark_lax.engines.table_names import is_table_name
from spark_lax.errors import InputError

_OWNER = "spark_lax.store_id"


def publish(labels: DataFrame, target: str, store_id: str) -> dict[str, int]:
    """One MERGE, which writes only the rows that differ. Repeating it changes nothing."""
    spark = labels.sparkSession
    table = sql_name(target) if is_table_name(target) else f"delta.{quoted(locate(spark, target).uri)}"
    _create(spark, table, target, labels.schema, store_id)
    labels = _with_same_columns(labels, table)
    view, task = f"lax_{uuid.uuid4().hex}", quoted(labels.columns[0])
    differs = " OR ".join(
        f"NOT ({_comparable('old', field)} <=> {_comparable('new', field)})" for field in labels.schema
    )
    labels.createTempView(view)
    try:
        merged = spark.sql(
            f"MERGE INTO {table} AS old USING {view} AS new ON old.{task} = new.{task} "
            f"WHEN MATCHED AND ({differs}) THEN UPDATE SET * "
            "WHEN NOT MATCHED THEN INSERT * WHEN NOT MATCHED BY SOURCE THEN DELETE"
        ).take(1)[0]
    finally:
        spark.catalog.dropTempView(view)
    return {change: merged[f"num_{change}_rows"] for change in ("inserted", "updated", "deleted")}


def _create(spark: SparkSession, table: str, target: str, schema: T.StructType, store_id: str) -> None:
    columns = ", ".join(f"{quoted(field.name)} {field.dataType.simpleString()}" for field in schema)
    properties = {_OWNER: re.sub(r"\W", "", store_id)}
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
