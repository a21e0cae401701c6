"""A row for each respondent and a column for each task, as Google Forms and Qualtrics write."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.arrays import mask
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.tables import Computed
from spark_lax.errors import InputError
from spark_lax.io.layouts.shape import Named, Shape, wide_shape
from spark_lax.votes import names
from spark_lax.votes.blanks import null_if_blank
from spark_lax.votes.columns import LEFT_OUT_COL, Column
from spark_lax.votes.text import as_text

_WORKERS = (
    *names.SYNONYMS["worker"],
    "Email Address",
    "Email",
    "Username",
    "respondent",
    "participant",
    "Name",
    "ResponseId",
)
_TIMES = ("Timestamp", "RecordedDate", "EndDate", "Completion time")
_QUALTRICS = (
    *("StartDate", "Status", "IPAddress", "Progress", "Duration (in seconds)", "Finished", "RecipientLastName"),
    *("RecipientFirstName", "RecipientEmail", "ExternalReference", "LocationLatitude", "LocationLongitude"),
    *("DistributionChannel", "UserLanguage"),
)
OWN_COLUMNS = (*_WORKERS, *_TIMES, *_QUALTRICS, "Start time", "Score", "Total score")
_RESPONDENT = "\0respondent"
# Qualtrics repeats its header in words, and then as JSON.
_HEADER = r'^(\{"ImportId"|Start Date$|Response ID$|StartDate$|ResponseID$)'
_NO_RESPONSE = r"^(Survey Preview|Survey Test|Spam|1|2|8)$"


def survey_shape(table: Table, given: Named) -> Shape:
    def first_of(usual: Sequence[str], name: str | None, setting: str) -> str | None:
        found = [each for wanted in usual for each in names.matching(table.names, [wanted])]
        return names.named(table.names, name, setting) if name else next(iter(found), None)

    worker, time = first_of(_WORKERS, given.worker, "worker_col"), first_of(_TIMES, given.time, "time_col")
    status = first_of(["Status"], None, "") if names.matching(table.names, ["ResponseId"]) else None
    tasks = [name for name in table.names if name not in (worker, time, *names.matching(table.names, OWN_COLUMNS))]
    if not tasks or table.count() * len(table.names) > limits.MAX_WORKBOOK_CELLS:
        raise InputError(
            f"A survey needs a column for each task, and at most {limits.MAX_WORKBOOK_CELLS:,} cells. Check the format."
        )

    def responses(_: int, parts: Iterator[pa.Table]) -> Iterator[pa.Table]:
        """Respondents without a name are numbered, in an order that follows from their rows alone."""
        rows = pa.concat_tables(parts)
        rows = rows.filter(~mask(pc.match_substring_regex(as_text(rows.column(0)), _HEADER)))
        plain = [
            name
            for name in (time, *tasks)
            if name and not pa.types.is_nested(rows[name].type) and not pa.types.is_null(rows[name].type)
        ]
        rows = rows.sort_by([(name, "ascending") for name in plain]) if plain else rows
        numbered = pa.array([f"respondent {at}" for at in np.arange(len(rows)) + 1], pa.string())
        is_trial = (
            mask(pc.match_substring_regex(as_text(rows[status]), _NO_RESPONSE)) if status else np.zeros(len(rows), bool)
        )
        rows = rows.append_column(
            _RESPONDENT, pc.coalesce(null_if_blank(as_text(rows[worker])), numbered) if worker else numbered
        )
        yield rows.append_column(LEFT_OUT_COL, pc.if_else(is_trial, "a preview or spam", pa.scalar(None, pa.string())))

    def load(_: Sequence[str]) -> Parts[pa.Table]:
        return table.parts(table.names).map(lambda rows: (0, rows)).shard(1, responses)

    rows = Computed(table.engine, [*table.columns, Column(_RESPONDENT), Column(LEFT_OUT_COL)], load)
    # A wide table, with the parts of task and worker swapped.
    wide = wide_shape(rows, Named(task=_RESPONDENT, time=time, group=LEFT_OUT_COL), tasks, False)
    return replace(wide, roles={"task": wide.roles["worker"], "worker": _RESPONDENT, "label": wide.roles["label"]})
