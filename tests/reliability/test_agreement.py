import krippendorff
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import spark_lax as sl
from tests.frames import assert_close, crowd, in_order, keyed, on, pandas_votes
from tests.simulated import ticked

PUBLISHED = "1 2 3 3 2 1 4 1 2 . . . / 1 2 3 3 2 2 4 1 2 5 . 3 / . 3 3 3 2 3 4 2 2 5 1 . / 1 2 3 3 2 4 4 1 2 5 1 ."


def matrix(text):
    return np.array([[np.nan if cell == "." else float(cell) for cell in row.split()] for row in text.split("/")])


def long(cells):
    return pandas_votes([(task, worker, value) for (worker, task), value in np.ndenumerate(cells) if value == value])


@pytest.mark.parametrize(("level", "alpha"), [("nominal", 0.743), ("ordinal", 0.815), ("interval", 0.849)])
def test_krippendorffs_own_example(level, alpha):
    assert sl.agreement(long(matrix(PUBLISHED)), level=level).summary["alpha"] == pytest.approx(alpha, abs=5e-4)


def test_gwets_figures_for_that_example():
    summary = sl.agreement(long(matrix(PUBLISHED))).summary
    assert (summary["gwet_ac1"], summary["fleiss_kappa"]) == pytest.approx((0.77544, 0.76117), abs=1e-5)


def test_disagreement_and_one_class_that_dominates():
    assert sl.agreement(pandas_votes("t a:x b:y; u a:y b:x")).summary["alpha"] == -0.5
    summary = sl.agreement(long(matrix("3 3 3 3 3 / 3 3 3 3 3 / 3 3 . . 3 / 3 3 3 3 1 / 3 . 3 3 3"))).summary
    assert (summary["alpha"], "one class dominates" in summary["notes"][0]) == (pytest.approx(0, abs=1e-9), True)
    assert sl.agreement(pandas_votes("t a:x b:x; u a:x b:x")).summary["alpha"] is None
    perfect = sl.agreement(pandas_votes("t a:x b:x; u a:y b:y; v a:y b:y")).summary
    assert perfect["alpha_low"] < 0.5 < perfect["alpha"] == 1


cells = st.lists(st.lists(st.sampled_from([1, 2, 3, 7, np.nan]), min_size=8, max_size=8), min_size=2, max_size=5)


@settings(max_examples=40)
@given(cells.map(np.array), st.sampled_from(["nominal", "ordinal", "interval"]), st.integers(1, 3))
def test_alpha_is_that_of_the_krippendorff_package(table, level, shards):
    paired = table[:, (table == table).sum(axis=0) > 1]
    assume(len(np.unique(paired[paired == paired])) > 1)
    found = sl.agreement(long(table), level=level, shards=shards)
    assert found.summary["alpha"] == pytest.approx(krippendorff.alpha(table, level_of_measurement=level))
    for label, alpha in keyed(found.classes, "alpha").items():
        if label in paired:
            assert alpha == pytest.approx(krippendorff.alpha(np.where(table == table, table == label, np.nan)))


def test_the_kappas_are_those_of_statsmodels():
    inter_rater = pytest.importorskip("statsmodels.stats.inter_rater")
    votes = crowd(tasks=400, workers=4)[0].assign(label=lambda rows: rows["label"].str[1].astype(int))
    counts = pd.crosstab(votes["task"], votes["label"]).to_numpy()
    assert sl.agreement(votes).summary["fleiss_kappa"] == pytest.approx(inter_rater.fleiss_kappa(counts))
    skipping = votes.sample(frac=0.8, random_state=0)
    wide = skipping.pivot(index="task", columns="worker", values="label")
    for pair in sl.agreement(skipping, level="ordinal").pairs.itertuples():
        table = pd.crosstab(wide[pair.worker], wide[pair.other]).to_numpy()
        expected = inter_rater.cohens_kappa(table)
        assert (pair.kappa, pair.tasks) == (pytest.approx(expected.kappa), table.sum())
        assert (pair.kappa_low, pair.kappa_high) == pytest.approx((expected.kappa_low, expected.kappa_upp), abs=0.015)
        assert pair.weighted_kappa == pytest.approx(inter_rater.cohens_kappa(table, wt="quadratic").kappa)


def test_the_intervals_cover_the_value_of_a_large_table():
    random = np.random.default_rng(0)
    truth = random.choice(3, 6000, p=[0.6, 0.3, 0.1])
    table = np.where(random.random((3, 6000)) < 0.75, truth, random.integers(3, size=(3, 6000)))
    table = np.where(random.random(table.shape) < 0.15, np.nan, table)
    whole, parts = (
        sl.agreement(long(table)).summary,
        [sl.agreement(long(each)).summary for each in np.hsplit(table, 120)],
    )
    for name in ("alpha", "fleiss_kappa", "gwet_ac1"):
        assert 0.9 <= np.mean([each[f"{name}_low"] <= whole[name] <= each[f"{name}_high"] for each in parts]) < 1


def test_a_guessing_worker_stands_out():
    votes = crowd(tasks=900)[0]
    votes.loc[votes["worker"] == "w5", "label"] = np.resize(["c0", "c1", "c2"], (votes["worker"] == "w5").sum())
    workers = sl.agreement(votes).workers.set_index("worker")
    assert workers.loc["w5", "alpha_low"] < 0 < workers.loc["w5", "alpha_high"] < workers.loc["w11", "alpha_low"]


@pytest.mark.parametrize("level", ["sets", "jaccard"])
def test_sets_against_the_definition(level):
    def distance(one, other):
        overlap = 1 if one == other else 2 / 3 if one <= other or other <= one else 1 / 3
        return 0 if one == other else 1 - len(one & other) / len(one | other) * (overlap if level == "sets" else 1)

    def total(sets):
        return sum(distance(set(one), set(other)) for one in sets for other in sets) / (len(sets) - 1)

    votes = ticked(15)[0]
    found = sl.agreement(votes, level=level, shards=2)
    assert found.summary["alpha"] == pytest.approx(
        1 - votes.groupby("task")["label"].apply(total).sum() / total(votes["label"])
    )
    one_class = votes.assign(label=votes["label"].map(lambda each: "c2" in each))
    assert keyed(found.classes, "gwet_ac1")["c2"] == pytest.approx(sl.agreement(one_class).summary["gwet_ac1"])


def test_many_real_numbers_need_no_table_of_them():
    truth = np.random.default_rng(0).normal(1e9, 1, 24_000)
    found = sl.agreement(long(truth + np.random.default_rng(1).normal(0, 0.5, (2, len(truth)))), level="interval")
    assert (found.summary["alpha"], found.pairs["weighted_kappa"][0]) == pytest.approx((0.8, 0.8), abs=0.01)


@pytest.mark.parametrize(
    "level", [pytest.param("ordinal", marks=pytest.mark.portable), pytest.param("sets", marks=pytest.mark.slow)]
)
def test_spark_agrees(spark, level):
    votes = long(matrix(PUBLISHED)) if level == "ordinal" else ticked(20)[0]

    def outcome(session):
        with sl.agreement(on(session, votes), level=level, shards=2) as found:
            return [found.summary["alpha_low"], *map(in_order, (found.classes, found.workers, found.pairs))]

    assert_close(outcome(spark), outcome(None))


def test_the_options_that_aggregate_has():
    votes = crowd(tasks=60, workers=5)[0]
    expected = sl.agreement(votes[votes["worker"] != "w0"]).summary["alpha"]
    split = votes.assign(tens=votes["task"].str[:2], units="u" + votes["task"].str[2:]).drop(columns="task")
    assert sl.agreement(split, task_col=["tens", "units"], exclude=["w0"]).summary["alpha"] == expected
    resampled = pd.concat([votes, votes, votes.assign(label="c0")])
    assert sl.agreement(resampled, exclude="w0", repeats="all").summary["alpha"] == expected
    with pytest.warns(sl.InputWarning, match="'W1' and 'w1'"):
        sl.agreement(votes.replace({"w2": "W1"}))
    with pytest.warns(sl.ArgumentWarning, match="weights"):
        sl.agreement(votes, weights="linear")
