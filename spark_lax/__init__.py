"""Turn noisy votes into one trustworthy label per task, on Spark or in memory."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from spark_lax.errors import (
    ArgumentWarning,
    BudgetWarning,
    ConcurrentWriteError,
    GateError,
    InputError,
    InputWarning,
    PerformanceWarning,
    ReliabilityWarning,
    SparkLaxWarning,
    WriteError,
)
from spark_lax.gates import Gates
from spark_lax.version import __version__

if TYPE_CHECKING:
    from spark_lax.api.aggregation import aggregate
    from spark_lax.api.agreement import Agreement, AgreementSummary, agreement
    from spark_lax.api.auditing import Audit, audit
    from spark_lax.api.comparison import compare_methods
    from spark_lax.api.evaluation import evaluate
    from spark_lax.api.exporting import export_labels
    from spark_lax.api.fairness import FairResult, Rule, fair_crowd, load_rule
    from spark_lax.api.model import Model, load_model
    from spark_lax.api.planning import Plan
    from spark_lax.api.rank_model import RankModel
    from spark_lax.api.ranking import Ranking, RankingSummary, rank
    from spark_lax.api.rates import Rates, RatesSummary, estimate_rates
    from spark_lax.api.reading import read_votes
    from spark_lax.api.replaying import Replay, ReplaySummary, replay
    from spark_lax.api.result import Result, ResultColumns
    from spark_lax.api.simulation import simulate
    from spark_lax.api.summaries import MethodScore, Scores, Summary
    from spark_lax.fairness.summaries import AuditSummary, FairSummary
    from spark_lax.pipeline.threshold import Threshold
    from spark_lax.planning.planner import PlanSummary
    from spark_lax.report import charts
    from spark_lax.store.explanation import Explanation
    from spark_lax.store.store import LabelStore
    from spark_lax.store.summaries import BatchSummary, CleanUpSummary, HistoryEntry, PublishSummary, StoreSummary
    from spark_lax.store.view import StoreView

__all__ = [
    "Agreement",
    "AgreementSummary",
    "ArgumentWarning",
    "Audit",
    "AuditSummary",
    "BatchSummary",
    "BudgetWarning",
    "CleanUpSummary",
    "ConcurrentWriteError",
    "Explanation",
    "FairResult",
    "FairSummary",
    "GateError",
    "Gates",
    "HistoryEntry",
    "InputError",
    "InputWarning",
    "LabelStore",
    "MethodScore",
    "Model",
    "PerformanceWarning",
    "Plan",
    "PlanSummary",
    "PublishSummary",
    "RankModel",
    "Ranking",
    "RankingSummary",
    "Rates",
    "RatesSummary",
    "ReliabilityWarning",
    "Replay",
    "ReplaySummary",
    "Result",
    "ResultColumns",
    "Rule",
    "Scores",
    "SparkLaxWarning",
    "StoreSummary",
    "StoreView",
    "Summary",
    "Threshold",
    "WriteError",
    "__version__",
    "aggregate",
    "agreement",
    "audit",
    "charts",
    "compare_methods",
    "estimate_rates",
    "evaluate",
    "export_labels",
    "fair_crowd",
    "load_model",
    "load_rule",
    "rank",
    "read_votes",
    "replay",
    "simulate",
]

# Imported on first use, so that executors load only what they run, and Spark is loaded only where it is used.
_HOMES = {
    "Plan": "api.planning",
    "PlanSummary": "planning.planner",
    "Replay": "api.replaying",
    "ReplaySummary": "api.replaying",
    "replay": "api.replaying",
    "Audit": "api.auditing",
    "AuditSummary": "fairness.summaries",
    "FairResult": "api.fairness",
    "FairSummary": "fairness.summaries",
    "Rule": "api.fairness",
    "LabelStore": "store.store",
    "Explanation": "store.explanation",
    "StoreView": "store.view",
    "BatchSummary": "store.summaries",
    "CleanUpSummary": "store.summaries",
    "HistoryEntry": "store.summaries",
    "PublishSummary": "store.summaries",
    "StoreSummary": "store.summaries",
    "MethodScore": "api.summaries",
    "Model": "api.model",
    "Result": "api.result",
    "ResultColumns": "api.result",
    "Scores": "api.summaries",
    "Summary": "api.summaries",
    "Threshold": "pipeline.threshold",
    "Agreement": "api.agreement",
    "AgreementSummary": "api.agreement",
    "RankModel": "api.rank_model",
    "Ranking": "api.ranking",
    "RankingSummary": "api.ranking",
    "Rates": "api.rates",
    "RatesSummary": "api.rates",
    "aggregate": "api.aggregation",
    "agreement": "api.agreement",
    "audit": "api.auditing",
    "charts": "report.charts",
    "compare_methods": "api.comparison",
    "estimate_rates": "api.rates",
    "evaluate": "api.evaluation",
    "export_labels": "api.exporting",
    "fair_crowd": "api.fairness",
    "load_model": "api.model",
    "load_rule": "api.fairness",
    "rank": "api.ranking",
    "read_votes": "api.reading",
    "simulate": "api.simulation",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'spark_lax' has no attribute '{name}'")
    home = import_module(f"spark_lax.{_HOMES[name]}")
    return home if name == "charts" else getattr(home, name)


def __dir__() -> list[str]:
    return __all__
