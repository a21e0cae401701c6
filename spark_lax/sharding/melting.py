"""Several columns of labels as one, beside a column that names the question."""

from collections.abc import Mapping, Sequence

from spark_lax import limits
from spark_lax.engines.base import Table
from spark_lax.engines.stacking import stacked
from spark_lax.engines.tables import Derived, all_of
from spark_lax.errors import InputError
from spark_lax.votes import names
from spark_lax.votes.columns import QUESTION_NAME, Column

QUESTION = "question"


def melted(table: Table, labels: Sequence[str]) -> Table:
    label_names = [names.named(table.names, name, "label_col") for name in labels]
    others = {_renamed_if_taken(name, ["label"]): name for name in table.names if name not in label_names}
    return asked({name: Derived(table, others | {"label": name}) for name in label_names})


def asked(votes: Mapping[str, Table]) -> Table:
    """From the votes on each question, which have a column `label`."""
    if not 0 < len(votes) <= limits.MAX_QUESTIONS:
        raise InputError(f"There are {len(votes):,} label columns. Name from 1 to {limits.MAX_QUESTIONS}.")
    tables = {
        question: Derived(table, {_renamed_if_taken(name, [QUESTION]): name for name in table.names})
        for question, table in votes.items()
    }
    table = stacked(tables, Column(QUESTION))
    return Derived(table, all_of(table), notes={"label": {QUESTION_NAME: QUESTION}})


def _renamed_if_taken(name: str, taken: list[str]) -> str:
    return f"source_{name}" if name.lower() in taken else name
