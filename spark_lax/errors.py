"""The errors that spark-lax raises on purpose. Each message names a cause and a remedy."""

MISSING_SPARK = (
    "pyspark is not installed. Where no platform provides it, run: pip install 'spark-lax[spark]' "
    "(in a checkout: pip install '.[spark]')"
)


class InputError(ValueError):
    """The call or the data is wrong, and the same call will fail again."""


class ConcurrentWriteError(RuntimeError):
    """Another writer took over a label store. Nothing was lost; the call can be repeated."""


class GateError(RuntimeError):
    """The result breaches a quality gate, and was not published."""
