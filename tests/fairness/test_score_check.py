"""No guess from a column's name may invert labels."""

import numpy as np
import pandas as pd
import pytest

import spark_lax as sl
from tests.frames import crowd, on

OPTIONS = {"group_col": "group", "epsilon": 0.05}


def graded(label_col="label", classes=2):
    votes = crowd(classes=classes)[0]
    levels = ["fail", "pass", "merit"][:classes]
    votes[label_col] = votes.pop("label").map({f"c{index}": level for index, level in enumerate(levels)})
    return sl.aggregate(votes, kind="ordinal", order=levels, group_col="group", label_col=label_col).labels


def classified(score_of):
    """A classifier's labels, with a column `score` that is some function of P(spam)."""
    group = np.arange(400) % 2
    spam = np.random.RandomState(0).beta(2 + group, 3)
    label = np.where(spam > 0.5, "spam", "ham")
    return pd.DataFrame({"task": range(400), "group": group, "label": label, "score": score_of(spam)})


@pytest.mark.parametrize("label_col", ["label", "grade", "score"])
def test_a_rating_is_not_taken_for_the_probability_of_its_lower_level(label_col):
    labels = graded(label_col)
    with pytest.raises(sl.InputError, match=r"These are ratings.*not the probability of 'fail'"):
        sl.fair_crowd(labels, positive="fail", **OPTIONS)
    with pytest.raises(sl.InputError, match="These are ratings"):
        sl.audit(labels, positive="fail", group_col="group")
    fair = sl.fair_crowd(labels, positive="pass", **OPTIONS)
    assert 0 < (fair.labels[label_col] != labels[label_col]).sum() == fair.summary["flips"] < 30


def test_ratings_of_three_levels_are_refused():
    with pytest.raises(sl.InputError, match="These are ratings"):
        sl.fair_crowd(graded(classes=3), positive="merit", **OPTIONS)


@pytest.mark.parametrize(
    "score_of", [lambda spam: 1 - spam, lambda spam: np.maximum(spam, 1 - spam)], ids=["other class", "confidence"]
)
@pytest.mark.parametrize("criterion", ["parity", "odds"])
def test_a_score_that_contradicts_the_labels_is_refused_unless_it_is_named(score_of, criterion):
    labels = classified(score_of)
    with pytest.raises(sl.InputError, match=r"does not look like the probability of 'spam'.*score_col="):
        sl.fair_crowd(labels, positive="spam", criterion=criterion, **OPTIONS)
    with pytest.warns(sl.InputWarning, match="Fair labels follow the score"):
        sl.fair_crowd(labels, positive="spam", criterion=criterion, score_col="score", **OPTIONS)


def test_spark_refuses_it_too(spark):
    with pytest.raises(sl.InputError, match="does not look like the probability of 'ham'"):
        sl.fair_crowd(on(spark, classified(lambda spam: spam)).repartition(2), positive="ham", **OPTIONS)


@pytest.mark.parametrize("threshold", [0.1, 0.5, 0.8])
def test_labels_that_are_scores_cut_at_any_threshold_are_taken(threshold):
    labels = classified(lambda spam: spam)
    labels["label"] = labels["score"] > threshold
    assert sl.fair_crowd(labels, positive=True, **OPTIONS).summary["warnings"] == []


def test_scores_alone_that_would_get_the_label_zero_warn():
    scores = classified(lambda spam: spam).drop(columns="label")
    with pytest.warns(sl.InputWarning, match="high scores get that label"):
        sl.fair_crowd(scores, positive=0, **OPTIONS)
    assert sl.fair_crowd(scores, positive=0, score_col="score", **OPTIONS).summary["warnings"] == []
