"""The names that callers are moving away from."""

from spark_lax.report.classes.report import Report

__all__ = ["Report"]
