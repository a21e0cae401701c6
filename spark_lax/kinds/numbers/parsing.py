"""Answers that are numbers, as people type them."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import Array, combine_chunks, mask, only_where, to_numpy
from spark_lax.errors import InputError
from spark_lax.votes.hints import example_of_several
from spark_lax.votes.spelling import find_class
from spark_lax.votes.text import as_text, each_distinct
from spark_lax.votes.times import NUMBER
from spark_lax.wording import listed

# By decimal mark, a number that may have the other mark between its thousands.
_SPELLED = {
    ".": r"^[+-]?((\d+|\d{1,3}(,\d{3})+)(\.\d*)?|\.\d+)([eE][+-]?\d+)?$",
    ",": r"^[+-]?((\d+|\d{1,3}(\.\d{3})+)(,\d*)?|,\d+)([eE][+-]?\d+)?$",
}
_EITHER = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_LARGEST = 1e100
# Comes before a number that has a decimal point, whatever the other answers have.
EXACT = "\x1e"


def texts_of(values: Array) -> pa.Array:
    values = combine_chunks(values)
    if pa.types.is_floating(values.type):
        return only_where(pc.invert(pc.is_nan(values)), values.cast(pa.string()))
    return values.cast(pa.int8()).cast(pa.string()) if pa.types.is_boolean(values.type) else as_text(values)


def marks_in(answers: pa.Array) -> dict[str, str]:
    """An example for each decimal mark that is certain; under "?", one of a comma that may be either."""
    texts = _tidied(answers.filter(pc.match_substring_regex(answers, f"^[^{EXACT}]*[.,]")))
    is_either = mask(pc.match_substring_regex(texts, _EITHER))
    found = {mark: mask(pc.match_substring_regex(texts, pattern)) & ~is_either for mark, pattern in _SPELLED.items()}
    small = mask(pc.match_substring_regex(texts, r"^[+-]?0[.,]"))
    for mark in _SPELLED:
        found[mark] &= ~small | mask(pc.match_substring(texts, f"0{mark}"))
    found["?"] = is_either & mask(pc.match_substring(texts, ","))
    return {mark: pc.min(pc.filter(texts, where)).as_py() for mark, where in found.items() if where.any()}


def add_marks(parts: list[dict[str, str]]) -> dict[str, str]:
    return {mark: min(part[mark] for part in parts if mark in part) for mark in set().union(*parts)}


def decimal_for(marks: dict[str, str]) -> str | None:
    """None where both are in use, and no number is in doubt."""
    certain = [mark for mark in _SPELLED if mark in marks]
    if "?" in marks and len(certain) != 1:
        raise InputError(
            f"The comma in '{marks['?']}' may mark decimals or thousands. "
            f"Give the decimal mark with decimal= (--decimal)."
        )
    return certain[0] if len(certain) == 1 else None


def values_of(answers: pa.Array, decimal: str | None) -> pa.Array:
    if decimal != "," and (values := _cast(answers)) is not None:
        return values
    is_exact = pc.starts_with(answers, EXACT)
    texts = _tidied(answers)
    if decimal:
        fits = pc.match_substring_regex(texts, _SPELLED[decimal])
        texts = pc.if_else(fits, pc.replace_substring(texts, ".,"[decimal == "."], ""), "?")
    else:
        texts = pc.if_else(
            pc.match_substring_regex(texts, r"\..*,|\..*\."), pc.replace_substring(texts, ".", ""), texts
        )
        texts = pc.if_else(pc.match_substring_regex(texts, r",.*\.|,.*,"), pc.replace_substring(texts, ",", ""), texts)
    texts = pc.replace_substring_regex(pc.replace_substring(texts, ",", "."), r"^\+", "")
    texts = pc.if_else(is_exact, pc.utf8_ltrim(answers, EXACT), texts)
    values = only_where(pc.match_substring_regex(texts, NUMBER), texts).cast(pa.float64())
    if len(odd := pc.filter(answers, ~(np.abs(to_numpy(values)) < _LARGEST))):
        raise _not_numbers(sorted(odd[:50].to_pylist()))
    return values


def steps_of(answers: pa.Array, order: Sequence[str]) -> pa.Array:
    """Each answer's position in the order."""
    place = {name: float(at) for at, name in enumerate(order)}

    def step(text: str) -> float:
        if (name := find_class(text, order) or find_class(text.strip(), order)) is None:
            raise InputError(
                f"The answer '{text[:60]}' is not in order ({listed(order)}). Add it there or, if it is no rating, "
                "name it with abstain= (--abstain)."
            )
        return place[name]

    return each_distinct(answers, step, pa.float64())


def _cast(texts: pa.Array) -> pa.Array | None:
    try:
        values = texts.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    return values if np.all(np.abs(to_numpy(values)) < _LARGEST) else None


def _tidied(texts: pa.Array) -> pa.Array:
    ungrouped = pc.replace_substring_regex(texts, "[ '’\u00a0\u202f](\\d{3})", r"\1")
    return pc.utf8_trim_whitespace(pc.replace_substring(ungrouped, "\u2212", "-"))


def _not_numbers(odd: list[str]) -> InputError:
    other = "kind='multi'" if example_of_several(odd) else "kind='single' or, with order= (--order), kind='ordinal'"
    return InputError(
        f"These answers are no numbers: {listed(odd, most=5)}. Correct them, or name them with abstain= (--abstain). "
        f"For classes, pass {other}."
    )
