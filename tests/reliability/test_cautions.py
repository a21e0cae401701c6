import numpy as np
import pytest

import spark_lax as sl
from tests.frames import pandas_votes
from tests.reliability.test_agreement import long, matrix


def test_total_disagreement_on_five_tasks_leaves_doubt():
    with pytest.warns(sl.ReliabilityWarning, match="rest on 5 tasks"):
        result = sl.agreement(long(matrix("1 1 1 1 1 / 2 2 2 2 2")))
    for name in ("alpha", "fleiss_kappa", "gwet_ac1"):
        assert result.summary[f"{name}_high"] - result.summary[f"{name}_low"] > 0.5


def test_only_values_with_a_long_tail_get_the_warning_and_its_remedies_end_it():
    random = np.random.default_rng(0)
    values = random.normal(size=100) + random.normal(0, 0.3, (3, 100))
    with pytest.warns(sl.ReliabilityWarning, match="a few extreme values decide alpha"):
        sl.agreement(long(np.exp(values)), level="interval")
    assert sl.agreement(long(values), level="interval").summary["warnings"] == []
    assert sl.agreement(long(np.exp(values)), level="ordinal").summary["warnings"] == []


def test_the_report_gives_no_verdict_from_a_few_tasks():
    result = sl.agreement(long(matrix("1 2 1 2 / 1 2 1 2")))
    assert result.report().findings[0].startswith("The votes are too few to say")


def test_a_class_with_two_votes_leaves_its_alpha_open():
    rows = [(task, worker, task % 2) for task in range(60) for worker in "abc"]
    rows[0] = (0, "a", 9)
    rows[3] = (1, "a", 9)
    classes = sl.agreement(pandas_votes(rows)).classes.set_index("label")
    assert classes.loc[9, "alpha"] < 0 < 0.5 < classes.loc[9, "alpha_high"]
    assert classes.loc[0, "alpha_low"] > 0.8
