"""Forms in several languages. Each has three respondents who answer two questions."""

import json

import pytest

import spark_lax as sl
from tests.frames import triples
from tests.io.files import notes_of, save_rows, tallies

ANSWERS = [["chat", "chien"], ["chat", "chien"], ["chien", "chien"]]
TALLIES = {"Q1": {"chat": 2, "chien": 1}, "Q2": {"chien": 3}}
STAMPS = {
    "Horodateur": "03/01/2026 10:0{}:00",
    "Zeitstempel": "03.01.2026 10:0{}:00",
    "Marca temporal": "2026/01/03 10:0{}:00 a. m. CET",
    "タイムスタンプ": "2026/01/03 10:0{}:00 午前 GMT+9",
    "타임스탬프": "2026. 1. 3 오전 10:0{}:00",
    "Aikaleima": "3.1.2026 klo 10.0{}.00",
    "طابع زمني": "10:0{}:00 ص 2026/01/13",
    "Datum": "1{}.01.2026",
    "Tijdstempel": "3-1-2026 10:0{}:00",
}


def table(header, row):
    return [header, *(row(at, *answers) for at, answers in enumerate(ANSWERS))]


def read(tmp_path, rows, style="commas", session=None, **options):
    return sl.read_votes(session, save_rows(tmp_path, rows, style), "survey", **options)


@pytest.mark.parametrize("stamp", STAMPS)
def test_google_forms(tmp_path, stamp):
    def row(at, first, second):
        return [STAMPS[stamp].format(at), f"p{at}@example.org", f"{at} / 2", first, second]

    votes = read(tmp_path, table([stamp, "Adresse", "Punktzahl", "Q1", "Q2"], row))
    assert tallies(votes) == TALLIES
    assert f"Took 'Q1', 'Q2' for tasks; 'Adresse' for the worker. Left out '{stamp}', 'Punktzahl'." in notes_of(votes)


def test_a_google_quiz_has_points_and_feedback_beside_each_question(tmp_path):
    header = ["Horodateur", "Score total", *(name + end for name in ("Q1", "Q2") for end in ("", " [Note]", " [Avis]"))]
    rows = table(
        header, lambda at, a, b: [f"2026/01/03 10:0{at}:00", "1.00 / 2", a, "1.00 / 1", "Bien", b, "-- / 1", ""]
    )
    assert tallies(read(tmp_path, rows)) == TALLIES


def test_a_respondents_later_response_counts_in_any_language(tmp_path):
    rows = [["Zeitstempel", "E-Mail", "Q1"], ["14.01.2026 09:00:00", "a@example.org", "x"]]
    rows.append(["13.01.2026 10:00:00", "a@example.org", "y"])
    assert list(sl.aggregate(read(tmp_path, rows)).labels["label"]) == ["x"]


@pytest.mark.parametrize("style", ["semicolons in windows text", "workbook"])
@pytest.mark.parametrize("is_anonymous", [True, False])
@pytest.mark.parametrize(
    "own",
    [
        ["ID", "Start time", "Completion time", "Email", "Name", "Last modified time"],
        ["Id", "Heure de début", "Heure de fin", "Adresse de messagerie", "Nom", "Heure de la dernière modification"],
    ],
)
def test_microsoft_forms(tmp_path, own, is_anonymous, style):
    def row(at, first, second):
        person = ["anonymous", ""] if is_anonymous else [f"p{at}@example.org", f"Person {at}"]
        return [at + 4, f"1/13/26 10:0{at}:00", f"1/13/26 10:1{at}:00", *person, "", first, second]

    votes = read(tmp_path, table([*own, "Q1", "Q2"], row), style)
    assert tallies(votes) == TALLIES
    assert set(votes["worker"]) == {f"respondent {at + 1}" if is_anonymous else f"p{at}@example.org" for at in range(3)}


def test_a_microsoft_quiz(tmp_path):
    header = ["ID", "Startzeit", "Fertigstellungszeit", "E-Mail", "Name", "Gesamtpunktzahl", "Quizfeedback"]
    header += [start + name for name in ("Q1", "Q2") for start in ("", "Punkte - ", "Feedback - ")]
    times = ["13.01.2026 10:00", "13.01.2026 10:10"]
    rows = table(header, lambda at, a, b: [at + 1, *times, "anonym", "", 2, "Gut", a, 1, "", b, 1, "Ja"])
    assert tallies(read(tmp_path, rows)) == TALLIES


def qualtrics(import_ids):
    own = ["StartDate", "Status", "RecordedDate", "ResponseId", "DistributionChannel"]
    words = ["Anfangsdatum", "Antworttyp", "Erfassungsdatum", "Antwort-ID", "Vertriebskanal", "Tier 1?", "Tier 2?"]
    rows = table(
        [*own, "Q1", "Q2"], lambda at, *cells: ["2026-01-05", "IP", "2026-01-05", f"R_{at}", "anonymous", *cells]
    )
    rows.insert(1, words)
    rows.append(["2026-01-05", "Umfragevorschau", "2026-01-05", "R_9", "preview", "chat", "chat"])
    if import_ids:
        rows.insert(2, [json.dumps({"ImportId": name}) for name in (*own, "QID1", "QID2")])
        more = [["PID", "T_Page Submit"], ["PID", "Zeit"], ['{"ImportId":"PID"}', '{"ImportId":"QID3_PAGE_SUBMIT"}']]
        rows = [row + (more[at] if at < 3 else [f"5f{at}", at / 7]) for at, row in enumerate(rows)]
    return rows


@pytest.mark.parametrize(("import_ids", "style"), [(True, "commas"), (True, "tabs in utf-16"), (False, "workbook")])
def test_qualtrics_in_another_language(tmp_path, import_ids, style):
    votes = read(tmp_path, qualtrics(import_ids), style)
    assert tallies(votes[votes["lax_left_out"].isna()]) == TALLIES


@pytest.mark.portable
@pytest.mark.slow
def test_spark_reads_a_survey_as_memory_does(spark, tmp_path):
    assert triples(read(tmp_path, qualtrics(True), session=spark)) == triples(read(tmp_path, qualtrics(True)))


@pytest.mark.parametrize("location", [[], ["LocationLatitude", "LocationLongitude", "LocationAccuracy"]])
def test_legacy_qualtrics(tmp_path, location):
    def row(at, *answers):
        own = [f"R_{at}", "Default", "Anonymous", "", "", f"192.0.2.{at}", 0, "2026-01-05 10:00", "2026-01-05 10:10", 1]
        return [*own, *answers, *["-1"] * len(location), ""]

    rows = table([*(f"V{at}" for at in range(1, 11)), "Q1", "Q2", *location, ""], row)
    words = "ResponseID ResponseSet Name ExternalDataReference EmailAddress IPAddress Status StartDate EndDate Finished"
    rows.insert(1, [*words.split(), "A cat?", "A dog?", *location, ""])
    votes = read(tmp_path, rows)
    assert tallies(votes) == TALLIES
    assert set(votes["worker"]) == {"R_0", "R_1", "R_2"}


def test_survey_monkey(tmp_path):
    header = ["Respondent ID", "Collector ID", "Start Date", "End Date", "IP Address", "First Name", "Q1", "Q2"]
    times = ["01/13/2026 10:00:00 AM"] * 2
    rows = table(header, lambda at, *answers: [11800 + at, 4001, *times, "192.0.2.1", "", *answers])
    rows.insert(1, [*[""] * 6, "Response", "Response"])
    assert tallies(read(tmp_path, rows)) == TALLIES


def test_questions_may_be_called_v1_to_v10(tmp_path):
    assert len(read(tmp_path, [[f"V{at}" for at in range(1, 11)], ["a"] * 10, ["b"] * 10])) == 20


def test_names_and_free_text_stop_the_run_until_the_questions_are_picked(tmp_path):
    rows = table(["Horodateur", "Q1", "Q2", "Pseudo"], lambda at, *cells: ["13/01/2026 10:00", *cells, f"joueur{at}"])
    with pytest.raises(sl.InputError, match=r"'Pseudo' are nearly all.*--answer-cols Q1,Q2.*--worker-col Pseudo"):
        read(tmp_path, rows)
    assert tallies(read(tmp_path, rows, answer_cols=["Q1", "Q2"])) == TALLIES
    assert set(read(tmp_path, rows, worker_col="Pseudo")["worker"]) == {"joueur0", "joueur1", "joueur2"}
    with pytest.warns(sl.ArgumentWarning, match="--answer-cols"):
        read(tmp_path, rows, worker_col="Pseudo", worker_cols=["Q1"])


def test_a_question_about_the_respondent_gets_a_warning(tmp_path):
    rows = [["Genre", "Q1", "Q2"], *([gender, *answers] for gender in "fm" for answers in ANSWERS)]
    with pytest.warns(sl.InputWarning, match="'Genre' are unlike those to the other questions.*--answer-cols Q1,Q2"):
        read(tmp_path, rows)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "rows",
    [
        [["Q1", "Q2", "Q3"], *(["ja", ("rot", "blau")[at % 2], 1 + at % 3] for at in range(8))],
        [["Beans", "Weight", "Year"], *([900 + 37 * at, 0.5 + at / 9, 1900 + 3 * at] for at in range(8))],
    ],
)
def test_each_question_may_have_answers_of_its_own(tmp_path, rows):
    assert len(read(tmp_path, rows)) == 24


def test_an_unclear_date_matters_only_if_someone_answered_twice(tmp_path):
    rows = table(["Timestamp", "Email", "Q1", "Q2"], lambda at, *cells: ["03/01/2026", f"p{at}@example.org", *cells])
    assert tallies(read(tmp_path, rows)) == TALLIES
    with pytest.raises(sl.InputError, match="--day-first"):
        read(tmp_path, [*rows, rows[-1]])
