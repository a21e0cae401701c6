"""The `spark-lax` command."""

from spark_lax.cli.entry import main, run

__all__ = ["main", "run"]
