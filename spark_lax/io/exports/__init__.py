"""The exports of labelling platforms."""

from spark_lax.io.exports.platforms import EXPORTS

__all__ = ["EXPORTS"]
