"""Stores that the releases wrote on Spark open whole on both engines, and go on.

f4286d0 wrote the one of version 1, and 3243d0a that of version 2. `as-read.json` has what the release itself read from
its store. Both have half_life=4 and the NIGHTS below, with gold x for task 4 on the second. The second store then
erased dee and excluded cy.
"""

import datetime
import json
import shutil

import pandas as pd
import pytest

from tests.frames import assert_close, frame, keyed, on, records, rows_of
from tests.sessions import ROOT
from tests.store.stores import store_at, stored_votes

NIGHTS = {1: "1 ann:x bob:x cy:y; 2 ann:y bob:y cy:; 3 ann:x cy:y", 2: "1 bob:y; 4 ann:y bob:y dee:x"}


def night(day, text):
    votes = pd.DataFrame(rows_of(text), columns=["item", "worker", "label"]).astype({"item": "int32"})
    return votes.assign(at=datetime.datetime(2026, 1, day, tzinfo=datetime.UTC))


@pytest.mark.portable
@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("engine", ["memory", pytest.param("spark", marks=[pytest.mark.slow, pytest.mark.spark])])
def test_a_released_store(request, tmp_path, engine, version):
    session = request.getfixturevalue("spark") if engine == "spark" else None
    fixture = ROOT / "tests" / "fixtures" / "formats" / str(version) / "released-store"
    store = store_at(shutil.copytree(fixture / "store", tmp_path / "store"), session)
    as_read = json.loads((fixture / "as-read.json").read_text())
    assert [entry["batch_id"] for entry in store.history] == as_read["batches"]
    for table, key in (("labels", "item"), ("workers", "worker")):
        rows = sorted(records(getattr(store, table)), key=lambda row: row[key])
        assert_close([{name: row[name] for name in as_read[table][0]} for row in rows], as_read[table])

    assert store.update(on(session, night(1, NIGHTS[1])), "1")["replayed"]
    summary = store.update(on(session, night(3, "2 ann:x bob:x; 3 ann:")), "3")
    assert (summary["votes_changed"], summary["votes_withdrawn"]) == (2, 1)
    in_memory = store_at(tmp_path / "store")
    in_memory.retract(frame(None, [(1, "cy")], "item, worker"), "4")
    assert (keyed(in_memory.labels)[2], keyed(in_memory.labels)[4]) == ("x", "x")
    assert {task for task, worker in stored_votes(in_memory) if worker == "cy"} == {"3"}


def test_stores_of_version_3(tmp_path):
    """The first has min_votes=2, and took the feed "t1 a:x b:x c:y c:x; t2 a:y b:y; t3 a:x", with corrections of t2
    to x and of t4 to y. Then t1 b:x was retracted. The second has the mean of "t1 a:1 b:2".
    """
    fixtures = ROOT / "tests" / "fixtures" / "formats" / "3"
    store = store_at(shutil.copytree(fixtures / "store", tmp_path / "store"))
    assert keyed(store.labels) == {"t1": "x", "t2": "x"}
    changes = frame(None, "t1 c:x; t3 b:x; t4 a:x b:x").assign(_change_type=["delete", *["insert"] * 3])
    store.update(changes.assign(_commit_version=3), "3")
    assert (stored_votes(store)["t1", "c"], keyed(store.labels)["t3"], keyed(store.labels)["t4"]) == ("y", "x", "y")

    store = store_at(shutil.copytree(fixtures / "store-of-numbers", tmp_path / "numbers"))
    assert (keyed(store.labels), keyed(store.explain("t1").votes)) == ({"t1": 1.5}, {"a": 1, "b": 2})
