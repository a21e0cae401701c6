"""Which columns can hold answers, judged by their values alone, so that the language of a file does not matter.

Answers recur: down a column, and in the columns beside it. Names, ids, times and free text do neither.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from statistics import fmean, median

from spark_lax.engines.sampling import Sample
from spark_lax.votes.spelling import spelling_key

# With fewer cells than this, all can differ by chance.
_CELLS_TO_VARY = 3
_CELLS_TO_STAND_APART = 5
_CELLS_TO_JUDGE_ALONE = 20
_NEARLY_ALL = 0.9
# The share of a column's cells that may turn up elsewhere by chance.
_CHANCE_OVERLAP = 0.2
_CHARACTERS_OF_A_REMARK = 25
_BETWEEN_CHOICES = re.compile(r"[|;,\n]")

REMARK_NAMES = ("note", "notes", "comment", "comments", "remark", "remarks")

Value = str | Decimal


@dataclass(frozen=True)
class Suspects:
    # Columns whose values are nearly all different, and are found in no other column.
    unique: list[str]
    # Columns that are filled throughout, and share no value with those that hold the answers.
    unrelated: list[str]


@dataclass(frozen=True)
class _Profile:
    name: str
    cells: list[str]
    # For each cell, the choices that it names.
    choices: list[frozenset[Value]]
    vocabulary: frozenset[Value]
    # None unless nearly all cells are numbers.
    numbers: list[float] | None

    @property
    def distinct(self) -> int:
        return len(set(self.choices))

    @property
    def is_varied(self) -> bool:
        return len(self.cells) >= _CELLS_TO_VARY and self.distinct >= _NEARLY_ALL * len(self.cells)

    def share_within(self, vocabulary: set[Value]) -> float:
        """The share of the cells of which at least half the choices are in the vocabulary."""
        return fmean(2 * len(choices & vocabulary) >= len(choices) for choices in self.choices)


def find_suspects(sample: Sample, columns: Sequence[str], fewest_unrelated: int = _CELLS_TO_STAND_APART) -> Suspects:
    """The columns that do not look like the others' answers. It takes `fewest_unrelated` cells to be unrelated."""
    profiles = [_profile(name, sample.filled(name)) for name in columns if sample.filled(name)]
    if len(profiles) < 2:
        return Suspects([], [])
    holders = Counter(value for profile in profiles for value in profile.vocabulary)
    anchor = max(profiles, key=lambda profile: _likeness_to_answers(profile, holders))
    shared = {value for value, count in holders.items() if count > 1}
    answers = _vocabulary_of_answers(anchor, profiles)
    is_anchor_shared = anchor.share_within(shared) > 0

    unique = []
    unrelated = []
    for profile in profiles:
        if profile.numbers and anchor.numbers and _is_on_scale(profile, anchor, sample):
            continue
        if anchor.is_varied and not is_anchor_shared and not anchor.numbers:
            # Nothing recurs anywhere, which only many rows can tell from disagreement.
            if profile.is_varied and len(profile.cells) >= _CELLS_TO_JUDGE_ALONE:
                unique.append(profile.name)
        elif _is_unique(profile, answers, sample):
            unique.append(profile.name)
        elif is_anchor_shared and _is_full(profile, sample, fewest_unrelated) and profile.share_within(answers) == 0:
            unrelated.append(profile.name)
    return Suspects(unique, unrelated)


def shares_answers(sample: Sample, columns: Sequence[str]) -> bool:
    """Whether at least two of the columns have a value in common, or all hold numbers."""
    profiles = [_profile(name, sample.filled(name)) for name in columns if sample.filled(name)]
    holders = Counter(value for profile in profiles for value in profile.vocabulary)
    return len(profiles) > 1 and (max(holders.values()) > 1 or all(profile.numbers for profile in profiles))


def is_counter(sample: Sample, name: str) -> bool:
    """Whether a column numbers the rows."""
    cells = sample.filled(name)
    if len(cells) < sample.rows or not sample.is_unique(name) or not all(re.fullmatch(r"\d{1,18}", c) for c in cells):
        return False
    numbers = list(map(int, cells))
    return max(numbers) - min(numbers) < sample.table_rows


def number_in(cell: str) -> Decimal | None:
    """With a point or a comma as the decimal mark."""
    key = spelling_key(cell.replace(",", "."))
    return key if isinstance(key, Decimal) else None


def _profile(name: str, cells: list[str]) -> _Profile:
    numbers_by_cell = {cell: number_in(cell) for cell in set(cells)}
    choices_by_cell = {cell: _choices_in(cell, number) for cell, number in numbers_by_cell.items()}
    numbers = [float(number) for cell in cells if (number := numbers_by_cell[cell]) is not None]
    return _Profile(
        name=name,
        cells=cells,
        choices=[choices_by_cell[cell] for cell in cells],
        vocabulary=frozenset().union(*choices_by_cell.values()),
        numbers=numbers if len(numbers) >= _NEARLY_ALL * len(cells) else None,
    )


def _choices_in(cell: str, number: Decimal | None) -> frozenset[Value]:
    if number is not None:
        return frozenset([number])
    pieces = [piece.strip(" []\"'") for piece in _BETWEEN_CHOICES.split(cell)]
    # A sentence with commas is one value, though it may share a word with another.
    if any(len(piece) > _CHARACTERS_OF_A_REMARK for piece in pieces) and not re.search(r'[|;]|^\["', cell):
        pieces = [cell]
    return frozenset(spelling_key(piece) for piece in pieces if piece) or frozenset([cell])


def _likeness_to_answers(profile: _Profile, holders: Counter[Value]) -> tuple[bool, bool, float, int]:
    other_holders = fmean(max(holders[value] for value in choices) - 1 for choices in profile.choices)
    recurs = len(profile.cells) >= _CELLS_TO_VARY and not profile.is_varied
    if profile.is_varied and profile.numbers:
        return False, False, other_holders + 0.5, -profile.distinct
    # A constant column, such as a language, is the last choice among those that share nothing.
    few_values = -profile.distinct if profile.distinct > 1 else -len(profile.cells)
    return recurs and other_holders >= 0.5, recurs and profile.distinct > 1, other_holders, few_values


def _vocabulary_of_answers(anchor: _Profile, profiles: list[_Profile]) -> set[Value]:
    """The anchor's values, and those of the columns that are linked to it by shared values."""
    vocabulary = set(anchor.vocabulary)
    waiting = [profile for profile in profiles if profile is not anchor]
    while linked := [profile for profile in waiting if _is_linked(profile, vocabulary)]:
        vocabulary.update(*(profile.vocabulary for profile in linked))
        linked_names = {profile.name for profile in linked}
        waiting = [profile for profile in waiting if profile.name not in linked_names]
    return vocabulary


def _is_linked(profile: _Profile, vocabulary: set[Value]) -> bool:
    # Row numbers take in small classes such as 0, 1 and 2.
    return profile.share_within(vocabulary) >= (0.5 if profile.numbers else _CHANCE_OVERLAP)


def _is_on_scale(profile: _Profile, anchor: _Profile, sample: Sample) -> bool:
    """Measurements seldom recur, so for numbers it is the range that counts."""
    assert profile.numbers
    assert anchor.numbers
    if len(profile.cells) >= _CELLS_TO_STAND_APART and is_counter(sample, profile.name):
        return is_counter(sample, anchor.name)
    if anchor.is_varied:
        return True
    pairs = ((profile.numbers, anchor.numbers), (anchor.numbers, profile.numbers))
    return all(min(other) <= median(numbers) <= max(other) for numbers, other in pairs)


def _is_unique(profile: _Profile, answers: set[Value], sample: Sample) -> bool:
    if _is_linked(profile, answers):
        return False
    is_remark = (
        profile.distinct == len(profile.cells) <= sample.rows / 2
        and fmean(map(len, profile.cells)) > _CHARACTERS_OF_A_REMARK
    )
    return profile.is_varied or is_remark


def _is_full(profile: _Profile, sample: Sample, fewest: int) -> bool:
    return len(profile.cells) >= max(fewest, _NEARLY_ALL * sample.rows)
