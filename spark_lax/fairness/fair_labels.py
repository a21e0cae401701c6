"""The names that callers are moving away from."""

from typing import Any

from spark_lax.fairness import fit


def fit_rule(*arguments: Any, **options: Any) -> Any:
    return fit.fit_rule(*arguments, **options)
