"""Learning from embeddings, numeric columns and a classifier's probabilities."""

import numpy as np
import pandas as pd
import pytest

import spark_lax as sl
from spark_lax.features import fitting, matrix
from tests.frames import assert_close, keyed, on


def world(tasks=600, votes_per_task=2, classes=3, skill=(0.5, 0.8), dimensions=6):
    """Votes, their truth, and a vector for each task that lies around its class's centre."""
    simulated = sl.simulate(tasks=tasks, workers=12, classes=classes, votes_per_task=votes_per_task, skill=skill)
    random = np.random.RandomState(0)
    vectors = 2.5 * np.eye(classes, dimensions)[simulated.truth["label"]] + random.randn(tasks, dimensions)
    return simulated.votes, simulated.truth, vectors


def with_vectors(truth, vectors):
    return truth[["task"]].assign(embedding=list(vectors))


def accuracy(result, truth):
    return sl.evaluate(result, truth)["accuracy"]


@pytest.mark.parametrize("spelling", ["vector", "columns", "json", "numpy", "long", "in the votes"])
def test_features_raise_accuracy_however_they_are_given(spelling, monkeypatch):
    votes, truth, vectors = world()
    tasks = with_vectors(truth, vectors)
    features = "embedding"
    if spelling == "columns":
        # In unlike units, with a constant and with gaps.
        columns = pd.DataFrame(vectors * [1e-4, 1, 1e5, 1, 1, 0] + 1e3).add_prefix("f")
        columns.iloc[::20, 1] = np.nan
        tasks, features = truth[["task"]].join(columns), list(columns)
    elif spelling in ("json", "numpy"):
        tasks["embedding"] = [str(vector.tolist() if spelling == "json" else vector) for vector in vectors]
    elif spelling == "long":
        tasks = with_vectors(truth, np.tile(vectors, 5))
        monkeypatch.setattr(matrix, "MOST_DIMENSIONS", 16)
    elif spelling == "in the votes":
        votes, tasks = votes.merge(tasks), None
    result = sl.aggregate(votes, tasks=tasks, features=features)
    assert accuracy(result, truth) > accuracy(sl.aggregate(votes), truth) + 0.15


@pytest.mark.parametrize("dimensions", [3, 300])
def test_useless_features_change_nothing_even_where_they_could_memorise_the_votes(dimensions):
    votes, truth, _ = world(tasks=200)
    noise = np.random.RandomState(1).randn(200, dimensions)
    result = sl.aggregate(votes, tasks=with_vectors(truth, noise), features="embedding")
    assert not result.summary["features"]["used"]
    pd.testing.assert_frame_equal(result.labels, sl.aggregate(votes).labels)


@pytest.mark.parametrize(("sharpness", "order"), [(5.0, "sorted"), (0.2, "sorted"), (1.0, "reversed")])
def test_a_classifiers_probabilities_get_the_weight_that_undoes_their_overconfidence(sharpness, order):
    # With twelve classes, the order of the numbers is not that of their text.
    votes, truth, vectors = world(classes=12, dimensions=12)
    odds = np.exp(0.5 * sharpness * vectors)
    chances = odds / odds.sum(axis=1, keepdims=True)
    tasks = with_vectors(truth, chances if order == "sorted" else chances[:, ::-1])
    result = sl.aggregate(votes, tasks=tasks, features="embedding")
    assert result.summary["features"]["model"] == "a classifier's probabilities"
    assert 0.5 <= result.summary["features"]["weight"] * sharpness / 5 <= 2
    assert accuracy(result, truth) > (chances.argmax(axis=1) == truth["label"]).mean() + 0.05


def test_doubtful_finds_the_wrong_labels_of_an_ordinary_data_set():
    votes, truth, vectors = world(tasks=1000, votes_per_task=1, skill=(0.9, 0.9))
    data = votes[["task", "label"]].merge(with_vectors(truth, vectors))
    true_labels = keyed(truth)
    wrong = {task for task, label in keyed(data[["task", "label"]]).items() if label != true_labels[task]}
    doubtful = sl.aggregate(data, features="embedding").doubtful(len(wrong))
    assert doubtful["task"].isin(wrong).mean() > 0.7
    assert doubtful["answers"].str.startswith("given: ").all()


@pytest.mark.parametrize("kind", ["numeric", "ordinal"])
def test_features_bring_numbers_closer_and_their_intervals_still_cover(kind):
    random = np.random.RandomState(0)
    vectors = random.randn(500, 4)
    values = 50 + 2 * vectors[:, 0] + 0.5 * random.randn(500)
    truth = pd.DataFrame({"task": range(500), "label": values.round() if kind == "ordinal" else values})
    votes = truth.merge(pd.DataFrame({"worker": ["a", "b"]}), how="cross")
    votes["label"] += (2 * random.randn(1000)).round()
    plain = sl.evaluate(sl.aggregate(votes, kind=kind), truth)
    scores = sl.evaluate(
        sl.aggregate(votes, kind=kind, tasks=with_vectors(truth, vectors), features="embedding"), truth
    )
    assert scores["mean_absolute_error"] < 0.7 * plain["mean_absolute_error"]
    assert scores["coverage"] > 0.9


def test_features_find_more_of_the_true_sets():
    random = np.random.RandomState(0)
    has_class = random.rand(500, 3) < 0.4

    def as_sets(ticks):
        return ["|".join(np.array(["a", "b", "c"])[row]) for row in ticks]

    truth = pd.DataFrame({"task": range(500), "label": as_sets(has_class)})
    votes = pd.concat(
        truth.assign(worker=worker, label=as_sets(has_class ^ (random.rand(500, 3) < 0.2))) for worker in "xy"
    )
    tasks = with_vectors(truth, 2.5 * has_class + random.randn(500, 3))
    result = sl.aggregate(votes, kind="multi", tasks=tasks, features="embedding")
    assert accuracy(result, truth) > accuracy(sl.aggregate(votes, kind="multi"), truth) + 0.15


def test_a_task_without_features_is_decided_by_its_votes():
    votes, truth, vectors = world()
    tasks = with_vectors(truth, vectors)
    tasks.loc[:9, "embedding"] = None
    with pytest.warns(sl.InputWarning, match="10 tasks had no features"):
        assert len(sl.aggregate(votes, tasks=tasks, features="embedding").labels) == 600


def test_the_sums_of_many_shards_give_the_labels_of_one(monkeypatch):
    votes, truth, vectors = world()
    arguments = {"tasks": with_vectors(truth, vectors), "features": "embedding", "method": "la-confusion"}
    whole = sl.aggregate(votes, **arguments)
    monkeypatch.setattr(fitting, "_TASKS_PER_SHARD", 70)
    in_shards = sl.aggregate(votes, shards=4, **arguments)
    assert keyed(in_shards.labels) == keyed(whole.labels)
    assert list(in_shards.labels["confidence"]) == pytest.approx(list(whole.labels["confidence"]), abs=1e-5)


def test_gold_a_named_method_and_the_saved_model_work_with_features(tmp_path):
    votes, truth, vectors = world()
    with pytest.warns(sl.ArgumentWarning, match="glad cannot weigh votes against features"):
        result = sl.aggregate(
            votes, tasks=with_vectors(truth, vectors), features="embedding", gold=truth[:200], method="glad"
        )
    assert result.summary["held_out_accuracy"]["la-confusion"] == pytest.approx(accuracy(result, truth), abs=0.06)
    result.model.save(tmp_path / "model")
    with pytest.warns(sl.InputWarning, match="features embedding, which these votes lack"):
        assert len(sl.load_model(tmp_path / "model").predict(votes)) == 600


@pytest.mark.parametrize("kind", ["single", "multi", "ordinal", "numeric", "probabilities"])
def test_a_saved_model_labels_with_its_features_as_the_run_did(tmp_path, kind):
    votes, truth, vectors = world()
    if kind == "probabilities":
        kind = "single"
        vectors = np.exp(vectors[:, :3]) / np.exp(vectors[:, :3]).sum(axis=1, keepdims=True)
    if kind == "multi":
        votes["label"] = votes["label"].astype(str)
    tasks = with_vectors(truth, vectors).assign(text="a text")
    result = sl.aggregate(votes, kind=kind, tasks=tasks, features="embedding")
    assert result.summary["features"]["used"]
    result.model.save(tmp_path / "model")
    predicted = sl.load_model(tmp_path / "model").predict(votes, tasks=tasks, keep="text")
    column = "low" if kind in ("numeric", "ordinal") else "confidence"
    assert keyed(predicted, column) == pytest.approx(keyed(result.labels, column), abs=1e-5)
    assert set(predicted["text"]) == {"a text"}


def test_a_model_breaks_the_tie_of_one_new_task_by_its_features_also_beside_a_new_class():
    votes, truth, vectors = world()
    model = sl.aggregate(votes, tasks=with_vectors(truth, vectors), features="embedding").model
    new = pd.DataFrame({"task": "new", "worker": ["x", "y", "z"], "label": [0, 1, 7]})
    for label in (0, 1):
        vector = 4 * np.eye(6)[label]
        vector[5] = np.nan
        assert list(model.predict(new.assign(embedding=[vector] * 3))["label"]) == [label]
    with pytest.raises(sl.InputError, match="fitted on 6 features a task, and these have 2"):
        model.predict(new.assign(embedding=[[1.0, 2.0]] * 3))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["a cat", "a dog"], "something other than numbers"),
        ([[1.0], [1.0, 2.0]], "One task has 1 features, and another 2"),
        ([1.0, np.inf], "infinite"),
        (pd.to_datetime(["2026-01-01"] * 2), "Give numbers, or lists of numbers"),
    ],
)
def test_unusable_features_are_refused(values, message):
    votes = pd.DataFrame({"task": [1, 2], "worker": "a", "label": ["x", "y"], "feature": values})
    with pytest.raises(sl.InputError, match=message):
        sl.aggregate(votes, features="feature")


@pytest.mark.slow
def test_spark_learns_what_memory_learns(spark, monkeypatch):
    monkeypatch.setattr(fitting, "_TASKS_PER_SHARD", 250)
    votes, truth, vectors = world()
    tasks = with_vectors(truth, vectors.tolist())
    outcomes = []
    for session in (None, spark):
        with sl.aggregate(on(session, votes), tasks=on(session, tasks), features="embedding", shards=2) as result:
            outcomes.append([keyed(result.labels), dict(result.summary["features"])])
    assert_close(outcomes[1], outcomes[0])


def test_among_several_votes_doubtful_lists_wrong_labels_and_not_those_that_features_put_right():
    votes, truth, vectors = world()
    result = sl.aggregate(votes, tasks=with_vectors(truth, vectors), features="embedding")
    doubtful = result.doubtful(30).merge(truth, on="task", suffixes=("", "_true"))
    assert list(doubtful["doubt"]) == pytest.approx(list(1 - doubtful["confidence"]))
    assert (doubtful["label"] != doubtful["label_true"]).mean() > 0.3
