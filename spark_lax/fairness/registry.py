"""The criteria, by name."""

from spark_lax.errors import InputError
from spark_lax.fairness.criterion import Criterion
from spark_lax.fairness.gaps import FALSE_POSITIVE_RATE, TRUE_POSITIVE_RATE
from spark_lax.fairness.lp.criteria import AllClassesParity, EqualErrorRates
from spark_lax.fairness.parity.criterion import Parity
from spark_lax.formats.rule import ALL_CLASSES, CRITERIA, ODDS, OPPORTUNITY, PARITY

_BY_NAME: dict[str, Criterion] = {
    PARITY: Parity(),
    OPPORTUNITY: EqualErrorRates(OPPORTUNITY, (TRUE_POSITIVE_RATE,)),
    ODDS: EqualErrorRates(ODDS, (TRUE_POSITIVE_RATE, FALSE_POSITIVE_RATE)),
    ALL_CLASSES: AllClassesParity(),
}


def criterion_named(name: str) -> Criterion:
    if name not in CRITERIA:
        raise InputError(f"There is no criterion {name!r}. Choose one of: {', '.join(CRITERIA)}.")
    return _BY_NAME[name]
