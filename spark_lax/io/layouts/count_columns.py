"""Which columns count the votes for a class, and which hold other numbers: ids, totals or the majority's label."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from itertools import combinations

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import mask, to_numpy
from spark_lax.engines.sampling import Sample
from spark_lax.errors import InputError
from spark_lax.io.layouts.answer_columns import is_counter, number_in
from spark_lax.io.layouts.picking import quoted, spelled_option
from spark_lax.votes import names
from spark_lax.votes.blanks import null_if_blank
from spark_lax.votes.text import as_text, each_distinct
from spark_lax.wording import listed, option

# It takes some different rows before a sum that holds in all of them is no accident.
_ROWS_FOR_A_TOTAL = 3
_ROWS_FOR_A_CONSTANT_SUM = 4
_ROWS_FOR_A_CORRELATION = 10
_NEARLY_ALL = 0.9
_COLUMNS_SEARCHED_IN_FULL = 40
# "1.000" and "1,000" are a thousand in some countries and one in others.
_AMBIGUOUS_NUMBER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_TICKS = {"true": 1, "false": 0}
_LARGEST_NUMBER = 10**12


class Likeness(Enum):
    SURELY_COUNTS = auto()
    RATHER_COUNTS = auto()
    # Too few rows, or too faint a sign, to tell. The name says which way they lean.
    PERHAPS_COUNTS = auto()
    PERHAPS_WORKERS = auto()
    NO_COUNTS = auto()


def count_in(cell: str) -> int | None:
    """None for text that is no count. A ticked box counts as one."""
    if cell.lower() in _TICKS:
        return _TICKS[cell.lower()]
    number = None if _AMBIGUOUS_NUMBER.fullmatch(cell) else number_in(cell)
    if number is None or not 0 <= number < _LARGEST_NUMBER or number != int(number):
        return None
    return int(number)


def read_counts(rows: pa.Table, classes: Sequence[str], task: str) -> np.ndarray:
    """A column for each class. A blank cell is 0."""
    counts = np.zeros((len(rows), len(classes)), np.int64)
    for at, name in enumerate(classes):
        if pa.types.is_nested(rows[name].type):
            raise InputError(f"Column '{name}' holds several values a cell. Name it with {option('label_col')}.")
        cells = null_if_blank(as_text(rows[name]))
        parsed = each_distinct(cells, lambda cell: count_in(cell.strip()), pa.int64())
        if parsed.null_count > cells.null_count:
            row = int(np.argmax(mask(cells.is_valid()) & mask(parsed.is_null())))
            raise not_a_count(name, cells[row].as_py(), as_text(rows[task])[row].as_py())
        counts[:, at] = to_numpy(parsed.fill_null(0))
    return counts


def not_a_count(column: str, cell: str, task: str | None) -> InputError:
    return InputError(
        f"For task '{task}', '{column}' holds '{cell[:60]}', which is no count of votes. Write counts in plain digits "
        f"and not as shares or, if this column is no class, name the classes with {option('class_cols')}."
    )


def numeric_columns(sample: Sample, columns: Sequence[str]) -> list[str]:
    """Those in which most cells are counts. A stray cell must not hide a class, so it is refused later."""
    return [name for name in columns if _share_of_counts(sample, name) > 0.5]


def likeness_to_counts(sample: Sample, columns: Sequence[str]) -> Likeness:
    """Workers agree, so their columns rise and fall together. A vote for one class is a vote less for the others."""
    if len(columns) < 2 or not sample.rows:
        return Likeness.NO_COUNTS
    if any(sample.filled(name) and _share_of_counts(sample, name) < 1 for name in columns):
        return Likeness.NO_COUNTS
    counts = sampled_counts(sample, columns)
    sums = counts.sum(axis=1)
    has_blanks = any(None in sample.columns[name] for name in columns)
    if not has_blanks and _share_of_constant_sum(counts) >= _NEARLY_ALL and np.median(sums) > 2 and counts.min() == 0:
        return Likeness.SURELY_COUNTS
    is_unanimous = (counts == counts[:, :1]).all(axis=1) & (sums > 0)
    if is_unanimous.mean() > 0.3:
        return Likeness.NO_COUNTS
    if has_blanks or len(counts) < 2 or not counts.var(axis=0).sum():
        return Likeness.PERHAPS_WORKERS
    # This ratio is 1 for independent columns.
    ratio = sums.var() / counts.var(axis=0).sum()
    if ratio < 0.5 and len(counts) > _ROWS_FOR_A_CONSTANT_SUM and counts.min() == 0 and counts.max() > 2:
        return Likeness.RATHER_COUNTS
    if ratio > 1.2 and len(counts) >= _ROWS_FOR_A_CORRELATION:
        return Likeness.NO_COUNTS
    return Likeness.PERHAPS_COUNTS if ratio < 1 else Likeness.PERHAPS_WORKERS


def classes_by_sums(sample: Sample, candidates: Sequence[str]) -> list[str] | None:
    """The columns that add up to another column or, failing that, to the same number in each row."""
    counts = sampled_counts(sample, candidates)
    if len(candidates) < 2 or len(np.unique(counts, axis=0)) < _ROWS_FOR_A_TOTAL:
        return None
    subsets = _likely_subsets(len(candidates))
    sums = counts @ subsets.T
    places = {counts[:, at].tobytes(): at for at in range(len(candidates)) if counts[:, at].any()}
    for subset, total in zip(subsets, sums.T, strict=True):
        place = places.get(total.tobytes())
        if place is not None and not subset[place] and np.count_nonzero(counts[:, subset > 0].any(axis=0)) > 1:
            return [name for name, is_in in zip(candidates, subset, strict=True) if is_in]

    is_constant = (counts == counts[0]).all(axis=0) & (counts[0] > 0)
    subsets = subsets[subsets @ is_constant == 0]
    shares = [_share_of_constant_sum(counts[:, subset > 0]) for subset in subsets] or [0.0]
    best = int(np.argmax(shares))
    if shares[best] < _NEARLY_ALL:
        return None
    return [name for name, is_in in zip(candidates, subsets[best], strict=True) if is_in]


def require_only_classes(sample: Sample, candidates: Sequence[str], columns: Sequence[str]) -> None:
    """Where no sum shows the classes, stops on a column that is unlike a count of votes."""
    counts = sampled_counts(sample, candidates)
    by_name = names.matching(candidates, [*names.SYNONYMS["label"], *names.SYNONYMS["truth"]])
    suspects = [
        name
        for at, name in enumerate(candidates)
        if name in by_name or names.plain(name).endswith("label") or _is_unlike_votes(sample, name, counts, at)
    ]
    if suspects:
        classes = [name for name in candidates if name not in suspects]
        raise InputError(
            f"Cannot tell whether {quoted(suspects)} count{'s' if len(suspects) == 1 else ''} the votes for a class. "
            f"If not, name the classes with {spelled_option('class_cols', classes, columns)}; if so, add to that list."
        )


def tick_columns(sample: Sample, columns: Sequence[str]) -> list[str]:
    """Those that hold only 0 and 1."""
    numeric = numeric_columns(sample, columns)
    return [name for name in numeric if all(count_in(cell) in (0, 1) for cell in set(sample.filled(name)))]


def no_class_columns(columns: Sequence[str]) -> InputError:
    return InputError(
        f"Found no columns of whole numbers to count the classes. The table has: {listed(columns)}. Name them with "
        f"{option('class_cols')}. Shares, such as 0.7, do not say how many voted: multiply them by that number first."
    )


def _is_unlike_votes(sample: Sample, name: str, counts: np.ndarray, at: int) -> bool:
    column = counts[:, at]
    if counts.shape[1] < 3:
        return False
    others = counts.sum(axis=1) - column
    if len(column) < _ROWS_FOR_A_TOTAL:
        return bool((column == others).all() and np.count_nonzero(counts.any(axis=0)) > 2)
    is_far_larger = column.min() > 3 * max(others.max(), 1)
    if len(column) <= _ROWS_FOR_A_CONSTANT_SUM:
        return bool(is_far_larger)
    is_constant = column.min() == column.max() > 0
    always_wins = len(column) >= 2 * _ROWS_FOR_A_CORRELATION and bool((column > others).all())
    return bool(is_far_larger or is_constant or always_wins or is_counter(sample, name))


def _share_of_counts(sample: Sample, name: str) -> float:
    cells = sample.filled(name)
    # TRUE and FALSE are flags, unless the user names their column as a class.
    counts = {cell for cell in set(cells) if cell.lower() not in _TICKS and count_in(cell) is not None}
    return sum(cell in counts for cell in cells) / max(len(cells), 1)


def sampled_counts(sample: Sample, columns: Sequence[str]) -> np.ndarray:
    """A row for each sampled row. What is no count is 0."""
    counts = np.zeros((sample.rows, len(columns)))
    for at, name in enumerate(columns):
        by_cell = {cell: count_in(cell) or 0 for cell in set(sample.filled(name))}
        counts[:, at] = [0 if cell is None else by_cell[cell] for cell in sample.columns[name]]
    return counts


def _share_of_constant_sum(counts: np.ndarray) -> float:
    """The share of the rows that have the commonest sum. A last row of totals is forgiven."""
    sums = counts.sum(axis=1)
    is_task = 2 * sums != sums.sum()
    if len({row.tobytes() for row in counts[is_task]}) < _ROWS_FOR_A_CONSTANT_SUM:
        return 0.0
    values, rows = np.unique(sums[is_task], return_counts=True)
    return float(rows.max() / rows.sum()) if values[rows.argmax()] > 0 else 0.0


def _likely_subsets(columns: int) -> np.ndarray:
    """As rows of 0 and 1, the largest first: all columns but one or two, and any run of neighbours."""
    everything = frozenset(range(columns))
    subsets = {everything, everything - {0}, everything - {columns - 1}}
    if columns <= _COLUMNS_SEARCHED_IN_FULL:
        subsets |= {everything - set(dropped) for size in (1, 2) for dropped in combinations(everything, size)}
        subsets |= {frozenset(range(start, stop)) for start, stop in combinations(range(columns + 1), 2)}
    ordered = sorted(sorted(subset) for subset in subsets if len(subset) > 1)
    ordered.sort(key=len, reverse=True)
    return np.array([np.bincount(places, minlength=columns) for places in ordered], float)
