import numpy as np
import pandas as pd
import pytest

import spark_lax as sl
from tests.frames import frame, records
from tests.io.files import ON_BOTH_ENGINES, majority, notes_of, save_json, save_text

ROWS = 12
JUDGES = {"a": ["ja", "nein", "ja"] * 4, "b": ["ja", "nein", "nein"] * 4, "c": ["Ja", "nein", "ja"] * 4}
NO_ANSWERS = {
    "text": [f"Satz {at}, der zu bewerten ist, ja" for at in range(ROWS)],
    "address": [f"https://example.org/{at}.png" for at in range(ROWS)],
    "row number": list(range(ROWS)),
    "confidence": [0.5 + at / 37 for at in range(ROWS)],
    "topic": ["Sport", "Politik"] * 6,
    "language": ["de"] * ROWS,
    "one remark": ["Das Bild war hier kaum zu erkennen", *[None] * (ROWS - 1)],
    "embedding": [[0.1, 0.2]] * ROWS,
}


def sheet(**columns):
    rows = len(next(iter(columns.values())))
    return pd.DataFrame({"Nr": [f"n{at}" for at in range(rows)], **columns})


@pytest.mark.parametrize("judges", [JUDGES, {name: [len(cell) // 4 for cell in JUDGES[name]] for name in JUDGES}])
@pytest.mark.parametrize("other", NO_ANSWERS)
def test_a_column_that_holds_no_answers_is_named(judges, other):
    with pytest.raises(sl.InputError, match=r"^'Spalte' does not look like a worker.*--worker-cols a,b,c\)"):
        sl.read_votes(sheet(Spalte=NO_ANSWERS[other], **judges), "wide")


def test_two_columns_that_share_only_each_others_values_are_no_workers():
    models = {"m1": ["big", "small", "old"] * 4, "m2": ["old", "big", "small"] * 4}
    with pytest.raises(sl.InputError, match="'m1', 'm2' do not look like workers"):
        sl.read_votes(sheet(**models, **JUDGES), "wide")


@ON_BOTH_ENGINES
def test_texts_in_json_on_both_engines(session, tmp_path):
    rows = [{"idx": at, "prompt": f"Sum up {at}", "reply": f"So {at}", "j1": 1 + at % 2, "j2": 2} for at in range(3)]
    path = save_json(tmp_path, rows)
    with pytest.raises(sl.InputError, match=r"'prompt', 'reply' do not look like workers, and 'idx' is taken"):
        sl.read_votes(session, path, "wide")
    votes = sl.read_votes(session, path, "wide", worker_cols=["j1", "j2"])
    assert "Took 'idx' for the task; 'j1', 'j2' for workers. Left out 'prompt', 'reply'." in notes_of(votes)


def real_workers():
    random = np.random.RandomState(0)
    sizes = random.lognormal(3, 1, 40)
    breeds = random.randint(500, size=40)
    yield "measurements", {name: sizes * random.lognormal(0, 0.1, 40) for name in "abc"}
    yield "one who rounds", {"a": sizes, "b": sizes + 0.1, "c": sizes.round(-1)}
    yield (
        "decimal commas",
        {name: [f"{size + at / 7:.2f}".replace(".", ",") for size in sizes] for at, name in enumerate("ab")},
    )
    yield "ranks", {name: random.permutation(40) + 1 for name in "abc"}
    yield "many classes", {name: [f"breed {b if random.rand() < 0.6 else b + 600}" for b in breeds] for name in "abc"}
    yield "labelling functions", {"a": ["spam", None] * 9, "b": ["spam", None, None] * 6, "c": [None, "ham"] * 9}
    yield "sets", {"a": ["x|y", "z", "x"], "b": ["x|y", "z", "x"], "c": ["x|z", "y|z", "x|y|z"]}
    yield "two who never agree", {"a": ["x", "y", "z"], "b": ["u", "v", "w"]}
    yield "one worker", {"a": list("uvwxyz")}
    yield "a guesser", {"a": [1, 2, 3, 4, 5] * 4, "b": [1, 2, 3, 4, 5] * 4, "c": [3] * 20}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "workers"), list(real_workers()), ids=lambda value: value if isinstance(value, str) else ""
)
def test_unusual_workers_are_still_workers(name, workers):
    assert set(sl.read_votes(sheet(**workers), "wide")["worker"]) == set(workers)


def test_counts_are_not_taken_for_workers():
    even = sheet(cat=[9, 0, 1, 8, 0], dog=[1, 10, 1, 0, 9], fox=[0, 0, 8, 2, 1])
    with pytest.raises(sl.InputError, match=r"add up to the same total.*--format counts"):
        sl.read_votes(even, "wide")
    assert len(sl.read_votes(even, "wide", worker_cols=["cat..fox"])) == 15
    with pytest.warns(sl.InputWarning, match="--format counts"):
        sl.read_votes(sheet(cat=[9, 0, 1, 7, 0] * 2, dog=[0, 10, 1, 0, 8] * 2, fox=[0, 1, 8, 2, 1] * 2), "wide")


def test_json_that_is_keyed_by_task(tmp_path):
    path = save_json(tmp_path, {"t1": {"ann": "x", "bob": "x"}, "t2": {"bob": "y"}})
    assert majority(sl.read_votes(path, "wide")) == {"t1": "x", "t2": "y"}


def test_a_workers_name_may_hold_a_comma(tmp_path):
    path = save_text(tmp_path, 'item,"Lee, Ann",Bob,Cy\nt,x,x,x\n')
    assert list(sl.read_votes(path, "wide", worker_cols=["Lee", "Ann", "Bob"])["worker"]) == ["Lee, Ann", "Bob"]


@ON_BOTH_ENGINES
def test_a_wide_dataframe_keeps_its_types_and_its_group(session):
    wide = frame(session, [(5, 1, "g", None), (6, 0, "h", 1)], "id int, a int, topic string, b int")
    votes = sl.read_votes(session, wide, "wide", group_col="topic")
    assert sorted(tuple(row.values()) for row in records(votes)) == [
        (5, "a", 1, "g"),
        (6, "a", 0, "h"),
        (6, "b", 1, "h"),
    ]


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ("a string, item string, b string", {}, "'item' does not look like a worker, and 'a' is taken as the task"),
        ("item string, a string, Remarks string", {}, "'Remarks' does not look like a worker"),
        ("a string, url string, b string", {"worker_cols": ["a", "b"]}, "'a' is both a worker and the task"),
    ],
)
def test_a_column_whose_name_gives_it_away_is_asked_about(columns, options, message):
    with pytest.raises(sl.InputError, match=message):
        sl.read_votes(frame(None, [("x", "y", "z")], columns), "wide", **options)


def test_a_matrix_without_ids_has_its_rows_numbered():
    for options in ({}, {"worker_cols": list(JUDGES)}):
        votes = sl.read_votes(pd.DataFrame(JUDGES), "wide", **options)
        assert (set(votes["task"]), set(votes["worker"])) == (set(range(ROWS)), set(JUDGES))


@pytest.mark.parametrize("first", [{}, {"split": ["train"] * ROWS}])
def test_a_task_that_is_not_in_the_first_column_is_pointed_out(first):
    table = pd.DataFrame({**first, **JUDGES, "Bild": NO_ANSWERS["address"]})
    with pytest.raises(sl.InputError, match=r"--task-col Bild\) and the workers with .*--worker-cols a,b,c\)"):
        sl.read_votes(table, "wide")
