"""What Qualtrics adds to a survey: further rows of headers, trial responses and columns of its own.

Its machine names, such as ResponseId and ImportId, are the same in every language.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import mask
from spark_lax.engines.base import Table
from spark_lax.engines.sampling import sample_table
from spark_lax.engines.tables import Derived
from spark_lax.votes import names
from spark_lax.votes.blanks import is_blank
from spark_lax.votes.text import as_text

OWN_COLUMNS = (
    *("StartDate", "EndDate", "RecordedDate", "Status", "IPAddress", "Progress", "Duration (in seconds)", "Finished"),
    *("ResponseId", "ResponseSet", "RecipientLastName", "RecipientFirstName", "RecipientEmail", "ExternalReference"),
    *("ExternalDataReference", "LocationLatitude", "LocationLongitude", "LocationAccuracy", "DistributionChannel"),
    "UserLanguage",
)
# The legacy export calls its own columns V1 to V10, and names them in the second row.
LEGACY_NAMES = {
    "V1": "ResponseId",
    "V2": "ResponseSet",
    "V3": "RecipientLastName",
    "V4": "ExternalDataReference",
    "V5": "RecipientEmail",
    "V6": "IPAddress",
    "V7": "Status",
    "V8": "StartDate",
    "V9": "EndDate",
    "V10": "Finished",
}
_IMPORT_ID = r"""^\{["']ImportId["']"""
_HEADER_IN_WORDS = r"^(Start ?Date|Response ?ID)$"
_QUESTION_ID = re.compile(r"QID\d")
# What Qualtrics records about a question: timings, the order of display, and the browser.
_ABOUT_A_QUESTION = re.compile(r"_(FIRST_CLICK|LAST_CLICK|PAGE_SUBMIT|CLICK_COUNT|DO|BROWSER|VERSION|OS|RESOLUTION)\b")
_TRIALS = {"Status": r"^(Survey Preview|Survey Test|Spam|1|2|8)$", "DistributionChannel": r"^(preview|test)$"}


def with_current_names(table: Table) -> Table:
    """A legacy export, with its own columns under today's names. Any other table stays as it is."""
    legacy = {column: name for old, name in LEGACY_NAMES.items() for column in names.matching(table.names, [old])}
    if len(legacy) != len(LEGACY_NAMES):
        return table
    (first,) = names.matching(table.names, ["V1"])
    if not any(cell.startswith("R_") for cell in sample_table(table, [first]).filled(first)):
        return table
    return Derived(table, {legacy.get(name, name): name for name in table.names})


def without_extra_headers(rows: pa.Table) -> pa.Table:
    """Qualtrics repeats its header in the words of the survey's language and, in CSV, once more as JSON."""
    first_cells = as_text(rows.column(0))
    is_import_ids = _matches(first_cells, _IMPORT_ID)
    is_header = is_import_ids | _matches(first_cells, _HEADER_IN_WORDS)
    dates = names.matching(rows.column_names, ["StartDate", "EndDate", "RecordedDate"])
    if dates:
        is_header |= _matches(as_text(rows[dates[0]]), r"^\D+$")
    else:
        is_header[:-1] |= is_import_ids[1:]
    # SurveyMonkey's second row names the type of each question, and no collector.
    for collector in names.matching(rows.column_names, ["Collector ID"]):
        is_header |= mask(is_blank(as_text(rows[collector])))
    return rows.filter(~is_header)


def columns_beside_questions(rows: pa.Table) -> list[str]:
    """Those that the row of ImportIds, if there is one, shows to be no questions, such as embedded data."""
    places = np.flatnonzero(_matches(as_text(rows.column(0)), _IMPORT_ID))
    if not len(places):
        return []
    import_ids = {name: str(cell) for name, cell in rows.slice(int(places[0]), 1).to_pylist()[0].items()}
    if not any(map(_QUESTION_ID.search, import_ids.values())):
        return []
    return [
        name for name, text in import_ids.items() if not _QUESTION_ID.search(text) or _ABOUT_A_QUESTION.search(text)
    ]


def is_trial(rows: pa.Table) -> np.ndarray:
    """Whether each response is a preview, a test or spam."""
    trials = np.zeros(len(rows), bool)
    if names.matching(rows.column_names, ["ResponseId"]):
        for unused_name, pattern in _TRIALS.items():
            for name in names.matching(rows.column_names, [unused_name]):
                trials |= _matches(as_text(rows[name]), pattern)
    return trials


def _matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return mask(pc.match_substring_regex(texts, pattern, ignore_case=True)).copy()
