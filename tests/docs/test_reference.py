"""The tables of docs/reference.md say what the code does."""

import re

import pytest

import spark_lax as sl
from tests.kinds.test_contract import EXAMPLES
from tests.sessions import ROOT

PAGE = (ROOT / "docs" / "reference.md").read_text()
LEVELS = {"single": "nominal", "numeric": "interval"}


def feature_table():
    """For each kind, whether the page says that each feature works."""
    header, _, *rows = [line.split("|")[1:-1] for line in PAGE.split("## ")[1].splitlines() if line.startswith("|")]
    return {
        kind: {feature: row[column].strip() == "yes" for row in rows for feature in re.findall(r"`(\w+)`", row[0])}
        for column, kinds in enumerate(header)
        for kind in re.findall(r"`(\w+)`", kinds)
    }


def uses_of(example, folder):
    votes, truth = example.tables()
    gold = truth[:40]
    items = truth[["task"]].assign(length=range(len(truth)))
    result = sl.aggregate(votes, gold=gold, group_col="group", **example.options)
    positive = str(example.answers[0])
    level = LEVELS.get(example.kind, example.kind)
    return {
        "gold": lambda: result.labels["gold"],
        "corrections": lambda: sl.aggregate(votes, corrections=gold, **example.options).labels["corrected"],
        "exclude": lambda: sl.aggregate(votes, exclude=["w1"], **example.options),
        "explain": lambda: result.explain("t70"),
        "evaluate": lambda: sl.evaluate(result, truth),
        "report": result.report,
        "review": lambda: result.review(3),
        "next_votes": lambda: result.next_votes(3),
        "doubtful": lambda: result.doubtful(3),
        "threshold": lambda: result.threshold(0.5),
        "features": lambda: sl.aggregate(votes, tasks=items, features="length", **example.options),
        "training_set": result.training_set,
        "agreement": lambda: sl.agreement(votes, level=level, **example.settings),
        "estimate_rates": lambda: sl.estimate_rates(votes, gold, kind=example.kind),
        "fair_crowd": lambda: sl.fair_crowd(result, epsilon=0.1, positive=positive),
        "audit": lambda: sl.audit(result, positive=positive),
        "LabelStore": lambda: sl.LabelStore(folder, **example.options).update(votes, "1"),
    }


def works(use):
    try:
        use()
    except sl.InputError:
        return False
    return True


@pytest.mark.slow
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.kind)
def test_the_table_of_features_is_true(example, tmp_path):
    uses = uses_of(example, tmp_path / "store")
    assert {feature: works(use) for feature, use in uses.items()} == feature_table()[example.kind]


def test_the_reasons_that_the_code_spells_out_are_listed():
    source = "".join(path.read_text() for path in (ROOT / "spark_lax").rglob("*.py"))
    patterns = (r'FaultyAnswerError\("(.+?)"\)', r'Rejection\(.+, "(.+?)"\)', r'OpenAnswer\(cell, "(.+?)"\)')
    reasons = {reason for pattern in patterns for reason in re.findall(pattern, source)}
    assert "box with no area" in reasons
    assert {reason for reason in reasons if f"`{reason}`" not in PAGE} == set()
