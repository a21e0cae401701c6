"""Exports in nested JSON, flattened to one row per answer and one column per question."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_lax import limits
from spark_lax.io.dialect import too_many_columns

LABEL_STUDIO_SCHEMA = """id string, data map<string,string>, annotations array<struct<
    completed_by string, was_cancelled string, ground_truth string, created_at string, updated_at string,
    result array<struct<from_name string, value struct<choices array<string>, rating string>>>>>"""
SAGEMAKER_SCHEMA = "answers array<struct<workerId string, submissionTime string, answerContent map<string,string>>>"
QUESTION = "answer."


def label_studio_rows(tasks: DataFrame) -> DataFrame:
    annotations = tasks.select("id", "data", F.inline("annotations"))

    def answer(result: Column) -> Column:
        choices = F.to_json(F.struct(result["value"]["choices"].alias("choices")))
        value = F.when(result["value"]["choices"].isNotNull(), choices).otherwise(result["value"]["rating"])
        return F.struct(result["from_name"].alias("key"), value.alias("value"))

    rows = annotations.select(
        "id",
        F.coalesce(F.get_json_object("completed_by", "$.id"), "completed_by").alias("annotator"),
        "was_cancelled",
        "ground_truth",
        F.coalesce("updated_at", "created_at").alias("updated_at"),
        F.transform("result", answer).alias("answers"),
        F.map_entries("data").alias("data"),
    )
    return _widened(_widened(rows, "answers", QUESTION), "data", "data.")


def sagemaker_rows(files: DataFrame) -> DataFrame:
    index = F.regexp_extract("file", r"iteration-\d+/(\d+)/", 1)
    answers = files.select(index.alias("index"), F.inline("answers"))
    labels = F.transform_values("answerContent", lambda _, widget: F.get_json_object(widget, "$.label"))
    rows = answers.select("index", "workerId", "submissionTime", F.map_entries(labels).alias("answers"))
    return _widened(rows, "answers", QUESTION)


def _widened(rows: DataFrame, entries: str, prefix: str) -> DataFrame:
    """A column for each key that has a value in an array of (key, value)."""
    present = rows.select(F.inline(entries)).where("key is not null and value is not null")
    keys = sorted(row[0] for row in present.select("key").distinct().take(limits.MAX_COLUMNS + 1))
    if len(keys) > limits.MAX_COLUMNS:
        raise too_many_columns("The export", len(keys))

    def value_of(key: str) -> Column:
        return F.get(F.filter(entries, lambda entry: entry["key"] == key), 0)["value"]

    return rows.select("*", *(value_of(key).alias(prefix + key) for key in keys)).drop(entries)
