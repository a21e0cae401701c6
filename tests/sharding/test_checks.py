"""Votes that can be counted, but probably not as their owner means."""

import numpy as np
import pandas as pd
import pytest

import spark_lax as sl
from tests.frames import keyed, on, pandas_votes, records


def warnings_of(votes, **options):
    return " ".join(sl.aggregate(votes, **options).summary["warnings"])


def with_labels(labels):
    return pandas_votes([(at // 2, at % 2, label) for at, label in enumerate(labels * 2)])


@pytest.mark.parametrize(
    "labels", [[-1, -1, 0, 1], ["-1", "1", "2", "3"], [-99, 1, 2, 2], ["-1", "spam", "ham", "ham"]]
)
def test_a_code_for_no_answer_gets_a_warning_whose_advice_works(labels):
    votes = with_labels(labels)
    assert f"(--abstain {labels[0]})" in warnings_of(votes)
    assert str(labels[0]) not in sl.aggregate(votes, abstain=labels[0]).summary["classes"]
    assert "abstain" not in warnings_of(votes, abstain=[])


@pytest.mark.parametrize("labels", [[-1, 1], [-2, -1, 0, 1], [0, 1, 2, 3], [0, 0.5, 1, 1]])
def test_signs_and_scales_get_no_warning(labels):
    assert warnings_of(with_labels(labels)) == ""


def test_the_command_takes_minus_one_and_nothing(cli, tmp_path):
    with_labels([-1, -1, 0, 1]).to_csv(tmp_path / "votes.csv", index=False)
    run = ["aggregate", tmp_path / "votes.csv", "--no-report", "--overwrite", "--output", tmp_path / "out"]
    assert "Classes: 0, 1" in cli(*run, "--abstain", "-1")[1]
    assert "Warning" not in cli(*run, "--abstain", "")[1]


@pytest.mark.parametrize("labels", [[0.9, 0.8, 0.6, 0.55], ["0,9", "0,8", "1", "0,55"]])
def test_fractions_as_classes_get_a_warning(labels):
    assert "--kind numeric" in warnings_of(with_labels(labels))
    assert "--kind numeric" not in warnings_of(with_labels(labels), kind="numeric")


def test_spans_as_classes_get_no_advice_to_take_them_for_sets():
    assert "multi" not in warnings_of(with_labels(['[[0,4,"ORG"]]', '[{"start":0,"end":4}]']))


def two_systems(prompts=30):
    rows = [
        (prompt, system, judge, "ok" if system == "A" else "bad", f"{system} on {prompt}", "en")
        for prompt in range(prompts)
        for system in "AB"
        for judge in "uvw"
    ]
    votes = pd.DataFrame(rows, columns=["prompt", "system", "worker", "label", "reply", "language"])
    return votes.assign(row=range(len(votes)))


@pytest.mark.parametrize("prompts", [2, 5000])
def test_the_column_that_tells_repeats_apart_is_named(prompts):
    votes = two_systems(prompts)
    assert "pass task_col=['prompt', 'system'] (--task-col prompt,system)" in warnings_of(votes, task_col="prompt")
    assert "differ in 'system'" in " ".join(sl.agreement(votes, task_col="prompt").summary["warnings"])
    assert sl.aggregate(votes, task_col=["prompt", "system"]).summary["rows_rejected"] == 0


@pytest.mark.slow
def test_spark_names_it_too(spark):
    assert "differ in 'system'" in warnings_of(on(spark, two_systems()), task_col="prompt")


def test_the_id_of_a_row_is_not_blamed():
    assert "differ in" not in warnings_of(two_systems().drop(columns=["system", "reply"]), task_col="prompt")


@pytest.mark.parametrize("function", [sl.aggregate, sl.agreement])
@pytest.mark.parametrize("change", ["delete", "update_preimage", "update_postimage", "UPDATE_BEFORE"])
def test_a_change_feed_is_refused(function, change):
    votes = pandas_votes("t a:x b:x")
    with pytest.raises(sl.InputError, match=r"This is a change feed.*LabelStore\.update"):
        function(votes.assign(_change_type=["insert", change]))
    assert function(votes.assign(_change_type="insert")).summary["votes_counted"] == 2


def test_a_change_feed_of_comparisons_is_refused():
    comparisons = pd.DataFrame({"worker": "a", "left": "x", "right": "y", "label": ["x", "y"]})
    with pytest.raises(sl.InputError, match="This is a change feed"):
        sl.rank(comparisons.assign(_change_type=["insert", "delete"]))


def test_the_first_vote_can_count(session):
    votes = pandas_votes("t a:x a:y a:z; u a:y a:x").assign(at=[2.0, 1.0, np.nan, 5.0, 4.0])
    with sl.aggregate(on(session, votes), repeats="first", time_col="at") as result:
        assert keyed(result.labels) == {"t": "y", "u": "x"}
        assert sorted(row["task"] + row["label"] for row in records(result.rejected)) == ["tx", "tz", "uy"]


def test_a_model_keeps_the_first_vote_too_and_rows_have_no_order(tmp_path):
    votes = pandas_votes("t a:x a:y").assign(at=[1, 2])
    sl.aggregate(votes, repeats="first", time_col="at").model.save(tmp_path / "model")
    assert keyed(sl.load_model(tmp_path / "model").predict(votes)) == {"t": "x"}
    with pytest.raises(sl.InputError, match="repeats='first' needs the times"):
        sl.aggregate(votes, repeats="first")


def test_the_flag_has_the_files_name_for_the_task(cli, tmp_path):
    two_systems().rename(columns={"prompt": "Item"}).to_csv(tmp_path / "votes.csv", index=False)
    run = ["aggregate", tmp_path / "votes.csv", "--no-report", "--overwrite", "--output", tmp_path / "out"]
    assert "(--task-col Item,system)" in cli(*run)[1]
    assert "Labelled 60 tasks" in cli(*run, "--task-col", "Item,system")[1]
