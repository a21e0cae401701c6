"""Turn noisy votes into one trustworthy label per task, on Spark."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from spark_lax.errors import MISSING_SPARK, ConcurrentWriteError, GateError, InputError
from spark_lax.gates import Gates
from spark_lax.version import __version__

if TYPE_CHECKING:
    from spark_lax.fairness.auditing import audit
    from spark_lax.fairness.fair_labels import fair_crowd
    from spark_lax.fairness.rule import load_rule
    from spark_lax.fitting.aggregation import aggregate
    from spark_lax.fitting.comparison import compare_methods
    from spark_lax.fitting.model import load_model
    from spark_lax.fitting.scoring import evaluate
    from spark_lax.io.votes import read_votes
    from spark_lax.online.store import LabelStore
    from spark_lax.report import charts
    from spark_lax.simulation import simulate

__all__ = [
    "ConcurrentWriteError",
    "GateError",
    "Gates",
    "InputError",
    "LabelStore",
    "__version__",
    "aggregate",
    "audit",
    "charts",
    "compare_methods",
    "evaluate",
    "fair_crowd",
    "load_model",
    "load_rule",
    "read_votes",
    "simulate",
]

# Imported on first use, so that executors load only what they run and `core` loads without Spark.
_HOMES = {
    "LabelStore": "online.store",
    "aggregate": "fitting.aggregation",
    "audit": "fairness.auditing",
    "charts": "report.charts",
    "compare_methods": "fitting.comparison",
    "evaluate": "fitting.scoring",
    "fair_crowd": "fairness.fair_labels",
    "load_model": "fitting.model",
    "load_rule": "fairness.rule",
    "read_votes": "io.votes",
    "simulate": "simulation",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'spark_lax' has no attribute '{name}'")
    if find_spec("pyspark") is None:
        raise ModuleNotFoundError(MISSING_SPARK, name="pyspark")
    home = import_module(f"spark_lax.{_HOMES[name]}")
    return home if name == "charts" else getattr(home, name)


def __dir__() -> list[str]:
    return __all__
