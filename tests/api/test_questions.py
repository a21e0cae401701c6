"""Several questions in one run, and each kind of answer on both engines."""

import pandas as pd
import pytest

import spark_lax as sl
from tests.frames import assert_close, crowd, in_order, keyed, on, records
from tests.simulated import measured, ticked


def two_questions(tasks=60):
    (topic, topic_truth), (spam, spam_truth) = crowd(tasks), crowd(tasks, classes=2, seed=1)
    words = {"c0": "no", "c1": "yes"}
    pairs = ((topic, spam), (topic_truth, spam_truth))
    return [
        pd.concat([one.assign(question="topic"), other.replace(words).assign(question="spam")], ignore_index=True)
        for one, other in pairs
    ]


@pytest.mark.parametrize("method", ["la-twopass", "la-confusion"])
def test_each_question_is_a_run_of_its_own(method):
    votes, truth = two_questions()
    result = sl.aggregate(votes, question_col="question", method=method, gold=truth[:10])
    for question, gold in (("topic", truth[:10]), ("spam", None)):
        alone = sl.aggregate(votes[votes["question"] == question], method=method, gold=gold)
        own = result.labels[result.labels["question"] == question]
        assert in_order(own[list(alone.labels)]) == in_order(alone.labels)
        assert result.summary["questions"][question]["classes"] == alone.summary["classes"]
        assert len(result.questions[question].explain("t3")) == 4
    mine = result.workers[result.workers["worker"] == "w3"]
    assert list(mine["overall_quality"]) == pytest.approx([mine["quality"] @ mine["votes"] / mine["votes"].sum()] * 2)
    scores = sl.evaluate(result.labels, truth)
    assert (scores["tasks"], scores["gold_left_out"], list(scores["questions"])) == (110, 10, ["spam", "topic"])
    assert (result.summary["workers"], result.summary["rows_rejected"]) == (12, 0)


def test_repeats_and_blanks_go_by_question():
    rows = [
        ("t", "a", "x", "p", 1),
        ("t", "a", "y", "p", 2),
        ("t", "a", "x", "q", 0),
        ("t", "b", "x", None, 0),
        ("t", "b", None, "r", 0),
    ]
    result = sl.aggregate(
        pd.DataFrame(rows, columns=["task", "worker", "label", "ask", "at"]), question_col="ask", time_col="at"
    )
    assert keyed(result.labels, key="ask") == {"p": "y", "q": "x"}
    assert result.rejected["reason"].to_dict() == {0: "repeat", 3: "blank question", 4: "blank label"}
    assert "no usable vote: r" in result.summary["warnings"][-1]


def test_a_column_for_each_question_with_gold_of_the_same_shape():
    votes = pd.DataFrame({"task": [1, 1, 2], "worker": list("aba"), "topic": list("xxy"), "stars": [3, 3, 4]})
    gold = pd.DataFrame({"task": [2], "stars": [5]})
    labels = sl.aggregate(votes, label_col=["topic", "stars"], gold=gold).labels
    assert labels[["task", "question", "label"]].to_numpy().tolist() == [
        [1, "stars", "3"],
        [1, "topic", "x"],
        [2, "stars", "5"],
        [2, "topic", "y"],
    ]


def test_a_model_of_several_questions(tmp_path):
    votes = two_questions()[0]
    result = sl.aggregate(votes, question_col="question", method="la-confusion")
    for _ in range(2):
        result.model.save(tmp_path, overwrite=True)
    model = sl.load_model(tmp_path)
    assert (len(list(tmp_path.iterdir())), list(model.questions)) == (3, ["spam", "topic"])
    assert_close(in_order(model.predict(votes)), in_order(result.labels))
    later = sl.aggregate(votes, question_col="question", method="la-confusion", prior=model)
    assert later.workers["votes"].sum() == 2 * len(votes)
    with pytest.raises(sl.InputError, match="knows the questions spam, topic, and not tone"):
        model.predict(votes.assign(question="tone"))


def test_agreement_by_question():
    votes = two_questions()[0]
    found = sl.agreement(votes, question_col="question")
    assert (
        found.summary["questions"]["spam"]["alpha"] == sl.agreement(votes[votes["question"] == "spam"]).summary["alpha"]
    )
    assert len(found.classes) == 5


@pytest.mark.slow
@pytest.mark.portable
@pytest.mark.parametrize("kind", ["single", "multi", "numeric", pytest.param("ordinal", marks=pytest.mark.slow)])
def test_spark_agrees(spark, tmp_path, kind):
    votes, truth = two_questions(20) if kind == "single" else (ticked if kind == "multi" else measured)(30)[:2]
    votes, truth = (each.round(-1) for each in (votes, truth)) if kind == "ordinal" else (votes, truth)
    options = {"question_col": "question"} if kind == "single" else {"kind": kind, "gold": truth[:10]}

    def outcome(session):
        with sl.aggregate(on(session, votes), shards=1 + (kind == "numeric"), **options) as result:
            result.model.save(tmp_path, overwrite=True)
            tables = [result.labels, result.workers, sl.load_model(tmp_path).predict(votes)]
            return [*map(in_order, tables), result.summary["krippendorff_alpha"]]

    assert_close(outcome(spark), outcome(None))


@pytest.mark.slow
def test_spark_predicts_and_evaluates_sets(spark, tmp_path):
    votes, truth, _ = ticked(30)
    model = sl.aggregate(votes, kind="multi").model
    found, expected = (model.predict(on(each, votes)) for each in (spark, None))
    assert_close(in_order(found), in_order(expected))
    assert sl.evaluate(found, truth) == sl.evaluate(expected, truth)
    assert len(records(found)) == 30
