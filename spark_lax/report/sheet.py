"""The names that callers are moving away from."""

from spark_lax.report.html import Card, Page
from spark_lax.report.tables import listing, top_rows

Sheet = Page
__all__ = ["Card", "Sheet", "listing", "top_rows"]
