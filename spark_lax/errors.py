"""The errors and warnings that spark-lax raises on purpose. Each message names a cause and a remedy."""

MISSING_SPARK = (
    "pyspark is not installed. Where a platform provides Spark, run the command as: spark-submit jobs/run.py COMMAND. "
    "Elsewhere, run: pip install 'spark-lax[spark]' (in a checkout: pip install '.[spark]')"
)


class InputError(ValueError):
    """The call or the data is wrong, and the same call will fail again."""


class ConcurrentWriteError(RuntimeError):
    """Another writer took over a label store. Nothing was lost; the call can be repeated."""


class WriteError(RuntimeError):
    """What was written is not what should have been. Nothing was replaced, and the call can be repeated."""


class GateError(RuntimeError):
    """The result breaches a quality gate, and was not published."""


class SparkLaxWarning(UserWarning):
    """The base of all our warnings, so that one filter can silence them or turn them into errors."""


class InputWarning(SparkLaxWarning):
    """The votes, the gold or a file may not mean what they were taken to mean."""


class ArgumentWarning(SparkLaxWarning):
    """An argument has no effect on this call."""


class ReliabilityWarning(SparkLaxWarning):
    """On this data, a label, interval, probability or threshold may not keep its promise."""


class BudgetWarning(SparkLaxWarning):
    """A part of a budget of votes is not worth spending, or cannot be spent."""


class PerformanceWarning(SparkLaxWarning):
    """The result is right, but it takes longer than it needs to."""
