"""Checks of single arguments."""

import math
from numbers import Integral, Real

from spark_lax.errors import InputError


def require_seed(seed: object) -> None:
    require_whole_number("seed", seed, -(2**63), 2**63 - 1)


def require_number(name: str, value: object, low: float, high: float = math.inf) -> None:
    is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not is_number or not low <= value <= high:  # type: ignore[operator]
        bounds = f"of {low:g} or more" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{name} is {value!r}. Give a number {bounds}.")


def require_whole_number(name: str, value: object, low: int, high: int) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or not low <= int(value) <= high:
        raise InputError(f"{name} is {value!r}. Give a whole number from {low:,} to {high:,}.")
