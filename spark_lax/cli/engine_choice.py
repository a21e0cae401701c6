"""Which engine a command runs on."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from spark_lax import limits
from spark_lax.cli.arguments import Arguments
from spark_lax.engines import engine_for, require_spark
from spark_lax.engines.base import Engine
from spark_lax.engines.files import is_remote, on_platform
from spark_lax.engines.memory import capacity
from spark_lax.engines.table_names import is_table_name
from spark_lax.errors import InputError
from spark_lax.io.source import looks_like_table

ENGINES = ("auto", "memory", "spark")
_BYTES_PER_STORED_VOTE = 200
_INPUTS = ("input", "gold", "truth", "tasks", "votes")


@contextmanager
def chosen_engine(arguments: Arguments) -> Iterator[Engine]:
    choice = arguments.get("engine", "auto")
    need = _need_of_spark(arguments)
    if choice not in ENGINES:
        raise InputError(f"There is no engine {choice!r}. Choose one of: {', '.join(ENGINES)}.")
    if choice == "memory" and need:
        raise InputError(f"{need} needs Spark. Pass --engine spark, or leave --engine out.")
    if choice == "memory" or (choice == "auto" and not need and not _suits_spark(arguments)):
        yield engine_for(None)
        return
    require_spark()
    from spark_lax.engines.spark.session import spark_session

    with spark_session(
        arguments["command"],
        properties=arguments.get("spark", {}),
        wants_delta=_wants_delta(arguments),
        wants_tables=_wants_tables(arguments),
        verbose=arguments.get("verbose", False),
    ) as spark:
        yield engine_for(spark)


def _need_of_spark(arguments: Arguments) -> str | None:
    """What in the call only Spark can do."""
    if arguments["command"] == "stream":
        return "A stream"
    if "output_table" in arguments or arguments.get("format") == "table" or is_table_name(arguments.get("publish", "")):
        return "A catalog table"
    if arguments.get("format") == "iceberg":
        return "Iceberg"
    if arguments.pick("where", "query"):
        return "SQL"
    if _wants_delta(arguments) and find_spec("deltalake") is None:
        return "Delta Lake, without pip install 'spark-lax[delta]',"
    return None


def _suits_spark(arguments: Arguments) -> bool:
    if find_spec("pyspark") is None:
        return False
    # Spark can write every feature of a Delta table, so it is preferred where delta-spark is installed.
    if _wants_delta(arguments) and find_spec("delta") is not None:
        return True
    return _is_for_a_cluster(arguments) or _names_a_table(arguments) or _is_large(arguments)


def _is_for_a_cluster(arguments: Arguments) -> bool:
    properties = arguments.get("spark", {})
    has_master = not properties.get("spark.master", "local").startswith("local")
    if on_platform() or has_master or "spark.hadoop.fs.defaultFS" in properties:
        return True
    paths = arguments.pick(*_INPUTS, "output", "output_file", "prior", "store").values()
    return any(map(is_remote, paths)) or _session_is_remote()


def _names_a_table(arguments: Arguments) -> bool:
    return any(looks_like_table(name) and not os.path.exists(name) for name in arguments.pick(*_INPUTS).values())


def _is_large(arguments: Arguments) -> bool:
    engine = engine_for(None)
    size = _stored_bytes(arguments)
    deep = arguments.get("format") in ("sagemaker", "label-studio")
    for name in arguments.pick(*_INPUTS).values():
        place = engine.locate(name)
        files = engine.files(place, is_glob=not place.exists(), deep=deep)
        size += capacity.unpacked_bytes([engine.locate(file) for file in files])
    return size > min(limits.AUTO_MEMORY_BYTES, capacity.room())


def _stored_bytes(arguments: Arguments) -> int:
    """About the size of a label store's votes in memory."""
    if "store" not in arguments:
        return 0
    from spark_lax.store.store import LabelStore

    return _BYTES_PER_STORED_VOTE * LabelStore(arguments["store"]).summary["votes"]


def _session_is_remote() -> bool:
    """Whether the caller has a session for which a plain path is not on this machine."""
    session = "pyspark.sql" in sys.modules and sys.modules["pyspark.sql"].SparkSession.getActiveSession()
    return bool(session) and is_remote(engine_for(session).locate(os.curdir).uri)


def _wants_tables(arguments: Arguments) -> bool:
    is_named = bool(arguments.pick("output_table", "query")) or arguments.get("format") == "table"
    return is_named or _names_a_table(arguments) or is_table_name(arguments.get("publish", ""))


def _wants_delta(arguments: Arguments) -> bool:
    paths = arguments.pick(*_INPUTS).values()
    is_named = "publish" in arguments or "delta" in arguments.pick("format", "output_format").values()
    is_named = is_named or "delta.`" in arguments.get("query", "").lower()
    return is_named or any(
        os.path.isdir(Path(path, *inside, "_delta_log")) for path in paths for inside in ([], ["labels"])
    )
