"""Which column plays which role, whatever its case, its spacing or the usual synonym."""

import re
from collections.abc import Collection, Sequence

from spark_lax.errors import InputError
from spark_lax.wording import listed, option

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
    """Without case, spaces, underscores, hyphens or a byte order mark."""
    return re.sub(r"[\s_\-\ufeff]+", "", name).casefold()


def matching(columns: Sequence[str], names: Sequence[str | None]) -> list[str]:
    wanted = {plain(name) for name in names if name}
    return [name for name in columns if plain(name) in wanted]


def named(columns: Sequence[str], name: str, setting: str, table: str = "table") -> str:
    """The column that the user named."""
    name = str(name)
    if name != name.rstrip() and name in columns:
        return name
    exact = [column for column in columns if column.rstrip() == name]
    ignoring_case = [column for column in columns if column.lower() == name.lower()]
    return only_one(exact or ignoring_case or matching(columns, [name]), columns, name, setting, table)


def for_role(columns: Sequence[str], role: str, given: str | None, table: str = "table") -> str:
    if given is not None:
        return named(columns, given, f"{role}_col", table)
    matches = matching(columns, [role]) or matching(columns, SYNONYMS[role])
    return only_one(matches, columns, role, f"{role}_col", table)


def in_side_table(columns: Sequence[str], role: str, preferred: Sequence[str | None], table: str) -> str:
    """The first of the preferred names that the table has, or else a usual name for the role."""
    first_present = next((name for name in preferred if matching(columns, [name])), None)
    if first_present is None and role == "task" and not matching(columns, SYNONYMS[role]):
        raise InputError(
            f"Column '{preferred[0] or role}' not found. The {table} has: {listed(columns)}. Give its column of tasks "
            f"that name, or give both tables the name that is in {option('task_col')}."
        )
    return for_role(columns, role, first_present, table)


def only_one(matches: Sequence[str], columns: Sequence[str], name: str, setting: str, table: str = "table") -> str:
    if len(matches) == 1:
        return matches[0]
    if len({column.rstrip() for column in matches}) == 1:
        raise InputError(f"The {table} has {len(matches)} columns named '{matches[0]}'. Rename or drop all but one.")
    if matches:
        raise InputError(f"Several columns could be the {name}: {listed(matches)}. Name one with {option(setting)}.")
    raise InputError(f"Column '{name}' not found. The {table} has: {listed(columns)}. Name it with {option(setting)}.")


def unused_name(name: str, taken: Collection[str]) -> str:
    """The name of one of our columns. It gives way to a user's column of the same name."""
    lowered = {other.lower() for other in taken}
    while name.lower() in lowered:
        name = f"lax_{name}"
    return name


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
