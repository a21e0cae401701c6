"""Which column plays which role, whatever its case, its spacing or the usual synonym."""

import re
from collections.abc import Sequence

from spark_lax.errors import InputError, listed

SYNONYMS = {
    "task": ("task", "task_id", "item", "item_id", "example_id", "sample_id", "question_id", "unit_id"),
    "worker": (
        *("worker", "worker_id", "annotator", "annotator_id", "rater", "rater_id", "judge", "judge_id"),
        *("labeler", "labeller", "labeler_id", "labeller_id", "coder"),
    ),
    "label": ("label", "answer", "response", "vote", "annotation", "rating", "class", "judgment", "judgement"),
    "truth": ("truth", "gold", "true_label", "gold_label", "ground_truth"),
}


def plain(name: str) -> str:
    return re.sub(r"[\s_\-\ufeff]+", "", name).casefold()


def matching(columns: Sequence[str], names: Sequence[str]) -> list[str]:
    wanted = {plain(name) for name in names}
    return [name for name in columns if plain(name) in wanted]


def named(columns: Sequence[str], name: str, setting: str, table: str = "table") -> str:
    """The column that the user named."""
    return name if name in columns else only_one(matching(columns, [name]), columns, name, setting, table)


def for_role(columns: Sequence[str], role: str, given: str | None, table: str = "table") -> str:
    if given is not None:
        return named(columns, given, f"{role}_col", table)
    found = matching(columns, [role]) or matching(columns, SYNONYMS[role])
    return only_one(found, columns, role, f"{role}_col", table)


def only_one(found: Sequence[str], columns: Sequence[str], name: str, setting: str, table: str = "table") -> str:
    if len(found) == 1:
        return found[0]
    option = f"{setting}= (--{setting.replace('_', '-')})"
    if found:
        raise InputError(f"Several columns could be the {name}: {listed(found)}. Name one with {option}.")
    raise InputError(f"Column '{name}' not found. The {table} has: {listed(columns)}. Name it with {option}.")


def distinct_names(header: Sequence[str]) -> list[str]:
    """A name for every column: a blank one is named by its position, and a repeated one gains a space."""
    names: list[str] = []
    taken: set[str] = set()
    for position, cell in enumerate(header, 1):
        name = cell or f"column {position}"
        # `plain` ignores the space, so a role that wants either column finds both, and asks.
        while name.lower() in taken:
            name += " "
        names.append(name)
        taken.add(name.lower())
    return names


def header_position(rows: Sequence[Sequence[str]], expected: Sequence[str]) -> int | None:
    """The row of column names, below any title: the first with two known names, else the first full one."""
    filled = [[cell for cell in row if cell] for row in rows]
    known = [len(matching(cells, expected)) for cells in filled]
    widest = max(map(len, filled), default=0)
    for wanted in (
        lambda at: known[at] >= 2,
        lambda at: known[at] and len(filled[at]) >= 2,
        lambda at: len(filled[at]) >= max(min(widest, 2), widest - 1, 1),
    ):
        for at in filter(wanted, range(len(rows))):
            return at
    return None
