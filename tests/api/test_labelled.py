"""`fair_crowd` and `audit` take a result, which knows its kind and columns."""

import pytest

import spark_lax as sl
from tests.frames import crowd, in_order, keyed, on

LIMIT = {"epsilon": 0.02, "positive": "c1"}
NAMES = {"task": "item", "worker": "judge", "label": "verdict", "group": "dialect"}


def test_a_result_gives_what_its_table_gives(session):
    votes = on(session, crowd(tasks=100)[0].rename(columns=NAMES))
    with sl.aggregate(votes, **{f"{role}_col": name for role, name in NAMES.items()}) as result:
        fair = sl.fair_crowd(result, **LIMIT)
        assert fair.summary["flips"] > 0
        assert type(fair.labels) is type(result.labels)
        assert in_order(fair.labels) == in_order(fair.rule.apply(result.labels))
        if session is None:
            assert in_order(fair.labels) == in_order(sl.fair_crowd(result.labels, group_col="dialect", **LIMIT).labels)
            assert in_order(fair.labels) == in_order(fair.rule.apply(result))
            assert sl.audit(result, positive="c1", votes=votes).workers.columns[0] == "judge"


def test_a_task_of_several_columns_whose_part_is_the_group(tmp_path):
    votes, truth = crowd()
    for table in (votes, truth):
        number = table.pop("task").str[1:].astype(int)
        table["prompt"] = number // 2
        table["system"] = number % 2
    result = sl.aggregate(votes.drop(columns="group"), task_col=["prompt", "system"])
    fair = sl.fair_crowd(result, group_col="system", truth=truth, **LIMIT)
    rates = (fair.labels["label"] == "c1").groupby(fair.labels["system"]).mean()
    assert abs(rates[0] - rates[1]) <= 0.02 + 1e-12 < fair.summary["gap_before"]
    assert fair.summary["on_gold"]["tasks"] == 200
    fair.rule.save(tmp_path / "rule.json")
    assert in_order(sl.load_rule(tmp_path / "rule.json").apply(result.labels)) == in_order(fair.labels)
    audit = sl.audit(result, group_col="system", positive="c1", votes=votes, truth=truth)
    assert (audit.summary["overall"]["tasks_with_truth"], audit.workers["votes"].sum()) == (200, len(votes))


def test_groups_that_were_added_to_the_labels_are_seen():
    votes = crowd()[0]
    result = sl.aggregate(votes)
    with pytest.raises(sl.InputError, match="group_col is missing"):
        sl.fair_crowd(result, **LIMIT)
    result.labels["group"] = result.labels["task"].map(keyed(votes, "group"))
    assert sl.fair_crowd(result, group_col="group", **LIMIT).summary["flips"] > 0


def test_ratings_are_audited_without_their_score_and_cannot_be_made_fair():
    result = sl.aggregate(crowd(classes=2)[0], kind="ordinal", order=["c0", "c1"], group_col="group")
    with pytest.raises(sl.InputError, match="These are ratings"):
        sl.fair_crowd(result, epsilon=0.05, positive="c0")
    summary = sl.audit(result, positive="c0").summary
    rates = (result.labels["label"] == "c0").groupby(result.labels["group"]).mean()
    assert (summary["gap"], summary["criteria"]) == (pytest.approx(rates["g0"] - rates["g1"]), None)


def test_other_kinds_and_several_questions_are_refused():
    votes = crowd(tasks=40)[0]
    with pytest.raises(sl.InputError, match="this result's kind is 'multi'"):
        sl.audit(sl.aggregate(votes, kind="multi", group_col="group"), positive="c1")
    result = sl.aggregate(votes.assign(question="tone"), question_col="question", group_col="group")
    with pytest.raises(sl.InputError, match=r"result.questions\[name\], with one of: tone"):
        sl.fair_crowd(result, **LIMIT)
    assert sl.fair_crowd(result.questions["tone"], **LIMIT).summary["tasks"] == 40


@pytest.mark.parametrize(("method", "advises_bayes"), [("la-twopass", True), ("bayes", False)])
def test_the_warning_of_an_expected_gap_knows_the_method(method, advises_bayes):
    result = sl.aggregate(crowd(classes=2)[0], method=method, group_col="group")
    (warning,) = sl.fair_crowd(result, criterion="opportunity", epsilon=0.1, positive="c1").summary["warnings"]
    assert ("assume that workers err alike" in warning, "bayes" in warning) == (advises_bayes, advises_bayes)
