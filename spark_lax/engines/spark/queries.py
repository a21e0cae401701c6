"""A user's SQL, as a query or as a condition, with values that can never become SQL themselves."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from spark_lax.engines.spark.catalog import needs_delta
from spark_lax.errors import InputError
from spark_lax.wording import cause_of, listed

_TOKEN = re.compile(
    r"""
      (?P<raw>\b[rR](?:'[^']*'|"[^"]*"))
    | (?P<text>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")
    | (?P<name>`[^`]*`)
    | (?P<comment>--[^\n]*|/\*(?!\+).*?\*/)
    | (?<![\w:`\])]):(?P<parameter>[A-Za-z_]\w*)
    """,
    re.VERBOSE | re.DOTALL,
)


def run_query(spark: SparkSession, query: str, parameters: Mapping[str, str]) -> DataFrame:
    """As a subquery, anything but a query fails to parse, so nothing can be changed or dropped by it."""
    sql = bind(query, parameters).strip().rstrip(";")
    with _explaining("query"), needs_delta():
        rows = spark.sql(f"SELECT * FROM (\n{sql}\n)")
        _ = rows.schema  # Spark Connect looks at a plan only when it has to.
    return rows


def filter_rows(rows: DataFrame, condition: str, parameters: Mapping[str, str]) -> DataFrame:
    with _explaining("where"):
        kept = rows.where(bind(condition, parameters))
        # Under Spark Connect, a filter takes its schema from its input without being checked.
        _ = kept.selectExpr("*").schema
    return kept


def bind(sql: str, parameters: Mapping[str, str]) -> str:
    """Puts each parameter's text in the place of its `:name`.

    Spark replaces ${name} anywhere in SQL, even within quotes, so no such mark is left in what it gets.
    """

    def replace(token: re.Match[str]) -> str:
        if token["parameter"]:
            return _literal(_value_of(token["parameter"], parameters))
        if token["comment"]:
            return " "
        if "${" not in token[0] or token["name"]:
            return token[0]
        if token["raw"]:
            return _literal(token[0][2:-1])
        # Spark joins two literals that stand side by side.
        quote = token[0][0]
        return token[0].replace("${", f"${quote} {quote}{{")

    bound = _TOKEN.sub(replace, sql)
    if "${" in bound:
        raise InputError(
            "The SQL has ${...} outside a text in quotes, and Spark would replace it. For a value, write :name and "
            "give it with params= (--param name=VALUE)."
        )
    return bound


def _value_of(name: str, parameters: Mapping[str, str]) -> str:
    if name not in parameters:
        given = f" There are values for: {listed(parameters)}." if parameters else ""
        raise InputError(f"The SQL has :{name}. Give its value with params= (--param {name}=VALUE).{given}")
    return parameters[name]


def _literal(value: str) -> str:
    """Plain values stay plain, as some clauses take only a literal. Others go as bytes, which need no escapes."""
    if re.fullmatch(r"[\w .:/@+-]*", value):
        return f"'{value}'"
    return f"CAST(X'{value.encode(errors='replace').hex()}' AS STRING)"


@contextmanager
def _explaining(setting: str) -> Iterator[None]:
    try:
        yield
    except AnalysisException as error:
        raise InputError(f"Spark cannot run the SQL of --{setting}: {cause_of(error)} Correct it.") from None
