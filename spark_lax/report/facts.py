"""The names that callers are moving away from."""

from spark_lax.report.tables import SHOWN_ROWS

__all__ = ["SHOWN_ROWS"]
