"""Which column of a table of gold or truth holds the known answers.

People often make gold by adding a column to one of our own tables, such as `review`. Its `label` is then the crowd's
answer, and taking that for gold would confirm every mistake.
"""

import shlex
from collections.abc import Sequence

import pyarrow as pa

from spark_lax.engines.base import Table
from spark_lax.engines.sampling import Sample, sample_table
from spark_lax.engines.tables import Derived
from spark_lax.errors import InputError
from spark_lax.steps import log
from spark_lax.votes import names
from spark_lax.votes.spelling import spelling_key
from spark_lax.wording import listed, option

# The column of a review file in which the expert answers. It comes before any `label`, which is the crowd's.
CORRECTION = "correction"
_OUR_COLUMNS = {
    *("confidence", "probabilities", "votes", "agreement", "tied", "without_gold", "difficulty", "low", "high"),
    *("wild_votes", "expected_gain", "extra_votes", "original_label", "flipped", "fair_probabilities", "question"),
}
_WORDS_FOR_AN_ANSWER = ("label", "gold", "truth")


def with_known_column(table: Table, name: str | None, what: str) -> Table:
    """The table with that column as its only known answers, under the name `what`, which is "gold" or "truth"."""
    if name is None:
        return table
    chosen = names.named(table.names, name, f"{what}_col", f"{what} table")
    dropped = {chosen, *names.matching(table.names, [what, "gold", "lax_gold"])}
    kept = [column for column in table.names if column not in dropped and not _is_ours(column, "question")]
    return Derived(table, {column: column for column in kept} | {what: chosen})


def require_no_rival(table: Table, label: str, other_roles: Sequence[str], what: str) -> None:
    """Stops if `label` is our own and another column may hold the known answers. In any other table, says so."""
    if names.matching([label], [*names.SYNONYMS["truth"], CORRECTION]):
        return
    ours = {name.removeprefix("lax_") for name in table.names} & _OUR_COLUMNS
    is_result = {"confidence", "votes"} <= ours or bool({"expected_gain", "wild_votes"} & ours)
    added = [name for name in table.names if name not in (label, *other_roles) and not _is_ours(name)]
    if not is_result:
        added = [name for name in added if _is_named_like_an_answer(name)]
    if not added:
        return
    sample = sample_table(table, [label, *added])
    is_review = "expected_gain" in ours
    rivals = [name for name in added if _may_hold_answers(table, sample, name, label, is_review)]
    if is_result and "doubt" in table.names and names.matching(added, [CORRECTION]):
        raise InputError(
            f"The {what} table is a review of doubtful tasks, which are no random sample and would bias estimates. "
            f"Give it to aggregate or update as {option('corrections')}."
        )
    if rivals and is_result:
        raise InputError(
            f"The {what} table is a result of spark-lax, so its '{label}' is the crowd's answer, and it has gained "
            f"{listed(rivals)}. Name the column of known answers with {what}_col= (--{what}-col {_as_word(rivals)})."
        )
    if rivals:
        log.info(f"Took '{label}' for the {what}, and not {listed(rivals)}. {option(f'{what}_col')} names another.")


def _is_ours(name: str, *but: str) -> bool:
    return name.removeprefix("lax_") in _OUR_COLUMNS.difference(but)


def _is_named_like_an_answer(name: str) -> bool:
    return any(word in name.lower() for word in _WORDS_FOR_AN_ANSWER)


def _may_hold_answers(table: Table, sample: Sample, name: str, label: str, is_review: bool) -> bool:
    cells = sample.filled(name)
    if name.removeprefix("lax_") == "gold" and {cell.lower() for cell in cells} <= {"true", "false"}:
        return False  # Our own mark on the labels that were given as gold.
    if _is_named_like_an_answer(name):
        return True
    if pa.types.is_nested(table.column(name).type) != pa.types.is_nested(table.column(label).type):
        return False
    classes = set(map(spelling_key, sample.filled(label)))
    # Any column of flags or counts has the values of classes that are numbers.
    if not is_review and not any(isinstance(key, str) for key in classes):
        return False
    return sum(spelling_key(cell) in classes for cell in cells) >= len(cells) / 3


def _as_word(columns: Sequence[str]) -> str:
    return shlex.quote(columns[0]) if len(columns) == 1 else "COLUMN"
