"""Several columns, as a user names them and as a message names them."""

import re
import shlex
from collections.abc import Mapping, Sequence

from spark_lax.votes import names
from spark_lax.wording import listed

_RANGE = ".."
_LONGEST_SPELLED_LIST = 300


def pick_columns(columns: Sequence[str], wanted: Sequence[str], setting: str) -> list[str]:
    """Each wanted entry is a column's name, or `first..last` for a run of columns."""
    picked: list[str] = []
    start = 0
    while start < len(wanted):
        stop, run = _longest_match(columns, wanted, start)
        picked += run or [names.named(columns, wanted[start], setting)]
        start = stop
    return list(dict.fromkeys(picked))


def _longest_match(columns: Sequence[str], wanted: Sequence[str], start: int) -> tuple[int, list[str]]:
    """The command line cuts a name at its commas, so neighbouring entries may be one name."""
    if wanted[start] in columns:
        return start + 1, []
    for stop in range(min(len(wanted), start + 20), start, -1):
        if run := _columns_meant(columns, ",".join(wanted[start:stop])):
            return stop, run
    return start + 1, []


def _columns_meant(columns: Sequence[str], text: str) -> list[str]:
    if len(matches := names.matching(columns, [text])) == 1:
        return matches
    for mark in re.finditer(r"(?=\.\.)", text):
        first = names.matching(columns, [text[: mark.start()]])
        last = names.matching(columns, [text[mark.start() + len(_RANGE) :]])
        if len(first) == len(last) == 1:
            return list(columns[columns.index(first[0]) : columns.index(last[0]) + 1])
    return []


def spelled_option(setting: str, chosen: Sequence[str], columns: Sequence[str]) -> str:
    """An argument and a flag that pick these columns, the flag ready to be pasted into a shell."""
    flag = "--" + setting.replace("_", "-")
    value = ",".join(chosen)
    if len(value) > _LONGEST_SPELLED_LIST:
        value = ",".join(_as_ranges(chosen, columns))
    if not chosen or len(value) > _LONGEST_SPELLED_LIST or not value.isprintable():
        return f"{setting}= ({flag})"
    return f"{setting}= ({flag}{'=' if value.startswith('-') else ' '}{shlex.quote(value)})"


def _as_ranges(chosen: Sequence[str], columns: Sequence[str]) -> list[str]:
    runs: list[list[str]] = []
    for name in chosen:
        if runs and columns.index(name) == columns.index(runs[-1][-1]) + 1:
            runs[-1].append(name)
        else:
            runs.append([name])
    return [run[0] if len(run) == 1 else run[0] + _RANGE + run[-1] for run in runs]


def quoted(columns: Sequence[str]) -> str:
    return listed((f"'{name if len(name) <= 50 else name[:47] + '...'}'" for name in columns), most=12)


def describe_roles(roles: Mapping[str, Sequence[str]], left_out: Sequence[str] = ()) -> str:
    """From {"the task": ["id"]}: "Took 'id' for the task." A role without a column is passed over."""
    taken = "; ".join(f"{quoted(columns)} for {role}" for role, columns in roles.items() if columns)
    return f"Took {taken}." + (f" Left out {quoted(left_out)}." if left_out else "")
