from itertools import product

import numpy as np
import pandas as pd
import pytest

import spark_lax as sl
from spark_lax.methods.sets.exclusive import SetDistribution
from tests.frames import keyed, on

COLOURS = ["red", "blue", "green", "grey", "tan"]


def colours_or_none(sizes, slips=0.0, tasks=60):
    """Of 20 workers, a share that varies by task names the task's colours, and the others answer "keine"."""
    random = np.random.RandomState(0)
    rows = []
    for task in range(tasks):
        colours = "|".join(random.choice(COLOURS, random.choice(sizes), replace=False))
        share = random.choice([0.15, 0.3, 0.45, 0.55, 0.7, 0.85])
        for worker in range(20):
            none = "keine|red" if random.rand() < slips else "keine"
            rows.append((task, worker, colours if random.rand() < share else none))
    return pd.DataFrame(rows, columns=["task", "worker", "label"])


@pytest.mark.parametrize(("sizes", "slips"), [([1], 0), ([1, 2, 3], 0), ([1, 2, 3], 0.01)])
def test_no_label_has_none_beside_a_class(sizes, slips):
    votes = colours_or_none(sizes, slips)
    labels = keyed(sl.aggregate(votes, kind="multi").labels)
    assert all(label == ["keine"] or "keine" not in label for label in labels.values())
    share_of_none = votes["label"].str.startswith("keine").groupby(votes["task"]).mean()
    assert all(labels[task] == ["keine"] for task in share_of_none.index[share_of_none >= 0.85])
    assert all(labels[task] not in ([], ["keine"]) for task in share_of_none.index[share_of_none <= 0.2])


def test_a_saved_model_remembers_it(tmp_path):
    votes = colours_or_none([1, 2])
    result = sl.aggregate(votes, kind="multi")
    assert "only alone, so no label has them beside another: keine." in " ".join(result.summary["notes"])
    result.model.save(tmp_path / "model")
    assert keyed(sl.load_model(tmp_path / "model").predict(votes)) == keyed(result.labels)


@pytest.mark.slow
def test_spark_agrees(spark):
    votes = colours_or_none([1, 2])
    with sl.aggregate(on(spark, votes), kind="multi", shards=3) as result:
        assert keyed(result.labels) == keyed(sl.aggregate(votes, kind="multi").labels)


@pytest.mark.parametrize("is_exclusive", [[True, False, False, True], [True] * 4])
def test_the_distribution_against_a_list_of_all_sets(is_exclusive):
    random = np.random.RandomState(1)
    logits = random.normal(0, 2, (4, 30))
    size_terms = random.normal(0, 1, (5, 1))
    sets = np.array([row for row in product([0, 1], repeat=4) if sum(row) == 1 or not np.dot(row, is_exclusive)])
    weights = np.exp(sets @ logits + size_terms[sets.sum(axis=1)])
    distribution = SetDistribution(logits, size_terms, np.array(is_exclusive))
    chances, size_chances, log_total = distribution.marginals()
    assert chances == pytest.approx(sets.T @ weights / weights.sum(axis=0))
    assert size_chances[1] == pytest.approx(weights[sets.sum(axis=1) == 1].sum(axis=0) / weights.sum(axis=0))
    chosen, score = distribution.likeliest(np.zeros(logits.shape))
    assert (chosen == sets[weights.argmax(axis=0)].T).all()
    assert np.exp(score - log_total) == pytest.approx(weights.max(axis=0) / weights.sum(axis=0))
