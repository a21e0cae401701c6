import json

import pandas as pd
import pytest

import spark_lax as sl
from spark_lax.methods.classes.registry import METHODS
from tests.frames import assert_close, crowd, frame, in_order, keyed, on, records


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_model_repeats_the_fit_and_meets_new_workers_and_classes(method, tmp_path):
    votes = crowd()[0]
    with sl.aggregate(votes, method=method, group_col="group") as result:
        expected = in_order(result.labels)
        result.model.save(tmp_path / "model")
    model = sl.load_model(tmp_path / "model")
    if method != "la-onepass":  # Its labels come from the qualities as they stood at each task.
        assert_close(in_order(model.predict(votes)), expected)
    strangers = frame(None, "p new:c1; q new:fresh other:fresh; r w11:c2 w11:c2 w10:")
    rows = {row["task"]: row for row in records(model.predict(strangers))}
    assert {task: row["votes"] for task, row in rows.items()} == {"p": 1, "q": 2, "r": 1}
    assert [rows[task]["label"] for task in "pqr"] == ["c1", "fresh", "c2"]


def test_a_classifiers_prior_settles_what_the_votes_leave_open(session):
    votes = pd.concat([crowd(classes=2)[0].drop(columns="group"), frame(None, "up m:c0 n:c1; down m:c1 n:c0")])
    votes = on(session, votes.assign(p=votes["task"].map({"up": 0.99, "down": 0.01})))
    with sl.aggregate(votes, method="bayes", prior_col="p", positive="c1") as result:
        labels = keyed(result.labels)
        assert (labels["up"], labels["down"]) == ("c1", "c0")
        assert_close(in_order(result.model.predict(votes)), in_order(result.labels))


def test_stored_models_are_guarded(tmp_path):
    with sl.aggregate(frame(None, "t a:x b:y c:y")) as result:
        result.model.save(tmp_path)
        with pytest.raises(sl.InputError, match="overwrite=True"):
            result.model.save(tmp_path)
        result.model.save(tmp_path, overwrite=True)
    assert len(list(tmp_path.glob("counts-*"))) == 1
    with pytest.raises(sl.InputError, match="cannot continue from a la-twopass model"):
        sl.aggregate(frame(None, "t a:x"), method="la-confusion", prior=result.model)
    manifest = tmp_path / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    with pytest.raises(sl.InputError, match=r"format version 99.*Upgrade spark-lax"):
        sl.load_model(tmp_path)
    with pytest.raises(sl.InputError, match="There is no model"):
        sl.load_model(tmp_path / "nothing")


def test_la_confusion_continues_from_a_prior_with_a_new_class():
    with sl.aggregate(crowd()[0], method="la-confusion") as first:
        votes = frame(None, "p w0:c0 w11:c2; q w10:b w11:b")
        with sl.aggregate(votes, method="la-confusion", prior=first.model) as second:
            assert keyed(second.labels) == {"p": "c2", "q": "b"}
            sums = second.confusion.groupby(["worker", "truth"])["probability"].sum()
    assert list(sums) == pytest.approx([1] * 12 * 4)


def test_saving_a_model_leaves_a_users_own_files_alone(tmp_path):
    model = sl.aggregate(frame(None, "t a:x")).model
    (tmp_path / "counts-2025.csv").write_text("mine")
    model.save(tmp_path)
    (tmp_path / "manifest.json").write_text("{}")
    with pytest.raises(sl.InputError, match="was not written by spark-lax"):
        model.save(tmp_path, overwrite=True)
    assert (tmp_path / "counts-2025.csv").read_text() == "mine"
