"""Limits that a result must meet before it is published."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from spark_lax.errors import GateError, InputError
from spark_lax.require import require_number


@dataclass(frozen=True, kw_only=True)
class Gates:
    """`min_agreement` is Krippendorff's alpha; `max_gap` is between the groups' positive rates."""

    max_rejected_share: float | None = None
    min_agreement: float | None = None
    max_gap: float | None = None

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if limit is not None:
                require_number(name, limit, -1 if name == "min_agreement" else 0, 1)

    def check(self, summary: Mapping[str, Any], fairness: Mapping[str, Any] | None = None) -> None:
        """Raises GateError. `fairness` is the summary of `fair_crowd`, needed for `max_gap`."""
        breaches = []
        rejected = summary["rows_rejected"] / max(summary["rows_in"], 1)
        if self.max_rejected_share is not None and rejected > self.max_rejected_share:
            breaches.append(f"{rejected:.2%} of rows were rejected (max_rejected_share is {self.max_rejected_share})")
        agreement = summary["krippendorff_alpha"]
        if self.min_agreement is not None and agreement is not None and agreement < self.min_agreement:
            breaches.append(f"agreement is {agreement:.4f} (min_agreement is {self.min_agreement})")
        if self.max_gap is not None:
            if fairness is None:
                raise InputError("max_gap needs groups and a positive class. Give group_col and positive.")
            if fairness["gap_after"] > self.max_gap:
                breaches.append(f"the gap between groups is {fairness['gap_after']:.4f} (max_gap is {self.max_gap})")
        if breaches:
            raise GateError(
                f"Quality gate failed: {'; '.join(breaches)}. Nothing was published. "
                "Correct the votes, or change the gate."
            )
