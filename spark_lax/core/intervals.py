"""Quantiles and Wilson's score interval, for numbers and arrays alike."""

from typing import Any

Z_95 = 1.959964


def t_95(freedom: Any) -> Any:
    """Student's quantile, to within 2% from two degrees of freedom on."""
    return Z_95 + 2.372 / freedom + 2.823 / freedom**2 + 2.556 / freedom**3 + 3.0 / freedom**4


def wilson(successes: Any, trials: Any, z: float = Z_95) -> tuple[Any, Any]:
    """`trials` must be above zero. Rounding can leave a bound a hair outside 0 to 1."""
    centre = (successes + z * z / 2) / (trials + z * z)
    spread = z * (successes * (trials - successes) / trials + z * z / 4) ** 0.5 / (trials + z * z)
    return centre - spread, centre + spread


def share_interval(successes: float, trials: float, z: float = Z_95) -> tuple[float, float]:
    low, high = wilson(successes, trials, z)
    return min(max(low, 0.0), successes / trials), max(min(high, 1.0), successes / trials)
