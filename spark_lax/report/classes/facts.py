"""All that the report shows, as aggregates whose size does not depend on the number of votes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from spark_lax.fairness.summaries import FairSummary
from spark_lax.methods.selection.panel_detection import Panel
from spark_lax.report.classes.confusion_facts import ConfusionFacts
from spark_lax.report.classes.label_facts import LabelFacts
from spark_lax.report.classes.worker_facts import WorkerFacts
from spark_lax.report.tables import Rows


@dataclass(frozen=True, kw_only=True)
class Facts:
    summary: Mapping[str, Any]
    labels: LabelFacts
    workers: WorkerFacts
    confusion: ConfusionFacts
    panel: Panel | None
    judges: Rows
    fairness: FairSummary | None
    # The summaries of a store's latest batches, the oldest first. Empty for a run.
    trend: Rows
