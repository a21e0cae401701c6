"""Which columns of a survey are questions, which names the respondent, and which the form added.

The English names of the usual forms are known. In any other language the values and the order of the columns tell.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from spark_lax.engines.sampling import Sample, sample_rows
from spark_lax.errors import InputError
from spark_lax.io.layouts import qualtrics
from spark_lax.io.layouts.answer_columns import REMARK_NAMES, find_suspects, is_counter
from spark_lax.io.layouts.picking import pick_columns, quoted, spelled_option
from spark_lax.io.options import Reading
from spark_lax.votes import names
from spark_lax.votes.text import as_text
from spark_lax.wording import listed, option

_RESPONDENTS = (
    *names.SYNONYMS["worker"],
    *("Email Address", "Email", "Username", "respondent", "Respondent ID", "participant", "Name", "ResponseId"),
)
_TIMES = ("Timestamp", "RecordedDate", "EndDate", "Completion time")
_SURVEY_MONKEY = ("Collector ID", "First Name", "Last Name", "Custom Data 1")
OWN_COLUMNS = (*_RESPONDENTS, *_TIMES, *_SURVEY_MONKEY, *qualtrics.OWN_COLUMNS, "Start time", "Score", "Total score")

_DATE_AND_CLOCK = re.compile(r"\d{1,4}\D{1,2}\s?(\d{1,2}|[^\W\d]{3,10}\.?)\D{1,2}\s?\d{1,4}.{0,12}?\d{1,2}[:.]\d\d")
_NUMERIC_DATE = re.compile(r".{0,20}?\d{1,4}[./-]\d{1,2}[./-]\d{1,4}.{0,20}$")
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+$")
_IP_ADDRESS = re.compile(r"\d{1,3}(\.\d{1,3}){3}$")
_SCORE = re.compile(r"(--|\d+([.,]\d+)?) / \d+$")
_NUMBER = re.compile(r"\d+([.,]\d+)?$")


@dataclass(frozen=True)
class SurveyPlan:
    questions: list[str]
    # None means that the respondents are numbered.
    worker: str | None
    time: str | None
    # Whether the time was named, or decides between someone's responses.
    needs_time: bool
    warnings: list[str]


def plan_survey(rows: pa.Table, reading: Reading) -> SurveyPlan:
    """`rows` is the whole survey, with any further rows of headers."""
    given = reading.named
    columns = rows.column_names
    responses = qualtrics.without_extra_headers(rows)
    sample = sample_rows(responses)
    picked = pick_columns(columns, reading.answer_cols, "answer_cols")
    unpicked = [name for name in columns if name not in picked]

    worker = names.named(columns, given.worker, "worker_col") if given.worker else _respondent(sample, unpicked)
    people = as_text(responses[worker]).drop_null() if worker else pa.array([], pa.string())
    has_repeats = len(people.unique()) < len(people)
    time = names.named(columns, given.time, "time_col") if given.time else _time(sample, unpicked, has_repeats)
    needs_time = bool(given.time) or has_repeats
    if picked:
        return SurveyPlan(
            [name for name in picked if name not in (worker, time)], worker, time, needs_time, warnings=[]
        )

    added = {worker, time, *qualtrics.columns_beside_questions(rows), *_columns_of_the_form(sample)}
    candidates = [name for name in columns if name not in added and sample.filled(name)]
    if not sample.is_whole:
        candidates = [name for name in columns if name not in added and responses[name].null_count < len(responses)]
    if not candidates:
        raise InputError(
            f"Found no question with answers among the survey's columns: {listed(columns)}. Check the format, or name "
            f"the questions with {option('answer_cols')}."
        )
    suspects = find_suspects(sample, candidates, fewest_unrelated=2)
    if suspects.unique:
        raise _no_answers(suspects.unique, candidates, sample, has_worker=worker is not None)
    return SurveyPlan(candidates, worker, time, needs_time, _warn_of_unrelated(suspects.unrelated, candidates, columns))


def is_like_a_survey(sample: Sample) -> bool:
    columns = list(sample.columns)
    has_own_names = bool(names.matching(columns, ["ResponseId", "V10", "Collector ID"]))
    starts_with_a_date = any(_holds(sample, columns[0], pattern) for pattern in (_DATE_AND_CLOCK, _NUMERIC_DATE))
    return has_own_names or starts_with_a_date or bool(_microsoft_columns(sample))


def _respondent(sample: Sample, columns: Sequence[str]) -> str | None:
    by_name = [name for usual in _RESPONDENTS for name in names.matching(columns, [usual])]
    by_values = [name for name in columns if _holds(sample, name, _EMAIL)]
    by_place = [name for name in _microsoft_columns(sample)[3:5] if name in columns]
    return next((name for name in (*by_name, *by_values, *by_place) if _tells_people_apart(sample, name)), None)


def _tells_people_apart(sample: Sample, name: str) -> bool:
    """An anonymous form has the same word in each row."""
    cells = sample.filled(name)
    if not cells:
        return False
    is_one_word = len(cells) > 1 and len(set(cells)) == 1 and not _EMAIL.match(cells[0])
    return not is_one_word or bool(names.matching([name], names.SYNONYMS["worker"]))


def _time(sample: Sample, columns: Sequence[str], has_repeats: bool) -> str | None:
    by_name = [name for usual in _TIMES for name in names.matching(columns, [usual])]
    if by_name or not has_repeats:
        return next(iter(by_name), None)
    by_values = [name for name in columns[:3] if _holds(sample, name, _DATE_AND_CLOCK)]
    return by_values[-1] if by_values else None


def _columns_of_the_form(sample: Sample) -> set[str]:
    columns = list(sample.columns)
    added = set(names.matching(columns, [*OWN_COLUMNS, *REMARK_NAMES]))
    for pattern in (_DATE_AND_CLOCK, _EMAIL, _IP_ADDRESS, _SCORE):
        added.update(name for name in columns if _holds(sample, name, pattern))
    if _holds(sample, columns[0], _NUMERIC_DATE):  # Further on, a date could be an answer.
        added.add(columns[0])
    if sample.rows >= 3 and names.matching(columns[:1], ["id"]) and is_counter(sample, columns[0]):
        added.add(columns[0])

    marking = _marking_columns(sample)
    added.update(name for companions in marking.values() for name in companions)
    if microsoft := _microsoft_columns(sample):
        added.update(microsoft)
        if marking:  # A quiz has its total points before the first question.
            added.update(columns[: min(map(columns.index, marking))])
    return added


def _microsoft_columns(sample: Sample) -> list[str]:
    """Microsoft Forms begins with a number, two times, an address and a name."""
    columns = list(sample.columns)
    patterns = (_NUMBER, _DATE_AND_CLOCK, _DATE_AND_CLOCK)
    if len(columns) <= 5:
        return []
    if not all(_holds(sample, name, pattern) for name, pattern in zip(columns, patterns, strict=False)):
        return []
    addresses = set(sample.filled(columns[3]))
    is_anonymous = len(addresses) <= 1 and not sample.filled(columns[4])
    return columns[:5] if is_anonymous or any(map(_EMAIL.match, addresses)) else columns[:3]


def _marking_columns(sample: Sample) -> dict[str, list[str]]:
    """For each question of a quiz, its points and feedback: "Q [Score]" at Google, and "Points - Q" at Microsoft."""
    columns = list(sample.columns)
    marking = {}
    for at, question in enumerate(columns):
        neighbours = columns[at + 1 : at + 3]
        companions = [
            name for name in neighbours if name.startswith(f"{question} [") or name.endswith(f" - {question}")
        ]
        if len(companions) == 2:
            marking[question] = companions
    return marking


def _holds(sample: Sample, name: str, pattern: re.Pattern[str]) -> bool:
    cells = sample.filled(name)
    return sum(bool(pattern.match(cell)) for cell in cells) > len(cells) / 2


def _no_answers(suspects: list[str], candidates: list[str], sample: Sample, has_worker: bool) -> InputError:
    questions = [name for name in candidates if name not in suspects]
    remedy = f"Name the questions with {spelled_option('answer_cols', questions, list(sample.columns))}"
    if len(suspects) == 1 and not has_worker and sample.is_unique(suspects[0]):
        name_the_worker = spelled_option("worker_col", suspects, suspects)
        remedy += f" or, if that column says who answered, pass {name_the_worker}"
    return InputError(
        f"The values of {quoted(suspects)} are nearly all different, and no other column has them, so they look like "
        f"names or free text and not like answers. {remedy}."
    )


def _warn_of_unrelated(unrelated: list[str], candidates: list[str], columns: Sequence[str]) -> list[str]:
    """Each question may have answers of its own, so this is worth a word only where most have the same."""
    questions = [name for name in candidates if name not in unrelated]
    if not unrelated or len(questions) <= len(unrelated):
        return []
    return [
        f"The answers in {quoted(unrelated)} are unlike those to the other questions. If they describe the respondent, "
        f"name the questions with {spelled_option('answer_cols', questions, columns)}."
    ]
