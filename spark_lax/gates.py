"""Limits that a result must meet before it is published."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from spark_lax.errors import GateError, InputError
from spark_lax.require import require_number

# The reason that `votes.counting` gives. That layer lies above this one.
_EXCLUDED = "excluded worker"


@dataclass(frozen=True, kw_only=True)
class Gates:
    """Limits that a batch or a result must meet. One that is left out is not checked.

    Args:
        max_rejected_share: The largest share of rows that may be rejected. Rows of excluded workers, and rows that
            delete a vote, are no fault of the source, and are left out of the share.
        min_agreement: The lowest Krippendorff's alpha. It is passed where alpha is undefined.
        max_gap: The largest gap between the groups' rates.

    Raises:
        InputError: If a limit is out of its range.

    Examples:
        >>> result = sl.aggregate(sl.simulate(tasks=100).votes)
        >>> sl.Gates(max_rejected_share=0.1, min_agreement=0.05).check(result.summary)
    """

    max_rejected_share: float | None = None
    min_agreement: float | None = None
    max_gap: float | None = None

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if limit is not None:
                require_number(name, limit, -1 if name == "min_agreement" else 0, 1)

    def check(self, summary: Mapping[str, Any], fairness: Mapping[str, Any] | None = None) -> None:
        """Checks a result against the limits.

        Args:
            summary: The summary of `aggregate`, or of a store's batch.
            fairness: The summary of `fair_crowd`, which `max_gap` needs.

        Raises:
            GateError: If a limit is breached. The message names each.
            InputError: If `max_gap` is set and there is no `fairness`.

        Examples:
            >>> result = sl.aggregate(sl.simulate(tasks=100).votes)
            >>> sl.Gates(min_agreement=0.99).check(result.summary)  # doctest: +ELLIPSIS
            Traceback (most recent call last):
            spark_lax.errors.GateError: Quality gate failed: agreement is ...
        """
        breaches = []
        rejected = _rejected_share(summary)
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


def _rejected_share(summary: Mapping[str, Any]) -> float:
    excluded = summary.get("rejected_by_reason", {}).get(_EXCLUDED, 0)
    judged_rows = summary["rows_in"] - excluded - summary.get("rows_deleted", 0)
    return float((summary["rows_rejected"] - excluded) / max(judged_rows, 1))
