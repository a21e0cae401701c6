"""The name that callers are moving away from."""

from spark_lax.fairness.apply import apply_rule

applied = apply_rule
