"""The errors that spark-lax raises on purpose. Each message names a cause and a remedy."""

import math
from collections.abc import Iterable
from numbers import Integral, Real

MISSING_SPARK = (
    "pyspark is not installed. Where no platform provides it, run: pip install 'spark-lax[spark]' "
    "(in a checkout: pip install '.[spark]')"
)


class InputError(ValueError):
    """The call or the data is wrong, and the same call will fail again."""


class ConcurrentWriteError(RuntimeError):
    """Another writer took over a label store. Nothing was lost; the call can be repeated."""


class GateError(RuntimeError):
    """The result breaches a quality gate, and was not published."""


def listed(values: Iterable[object], most: int = 30) -> str:
    """Values for a message, cut short when they are many or long."""
    texts = [text if len(text := str(value)) <= 60 else text[:57] + "..." for value in values]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def counted(count: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith(("s", "ch")) else "s")
    return f"{count:,} {noun if count == 1 else plural}"


def require_format(manifest: object, what: str, newest: int, place: object) -> None:
    if not isinstance(manifest, dict) or manifest.get("format") != f"spark-lax {what}":
        raise InputError(f"'{place}' is not a spark-lax {what}. Check the path.")
    if manifest.get("format_version") not in range(1, newest + 1):
        raise InputError(
            f"The {what} at '{place}' has format version {manifest.get('format_version')!r}, and this "
            f"spark-lax reads versions up to {newest}. Upgrade spark-lax."
        )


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
