import numpy as np
import pytest

import spark_lax as sl
from benchmarks.battery.crowds import Crowd
from benchmarks.datasets import shards_of
from spark_lax.methods.classes import peer_review
from tests.frames import pandas_votes

COLUMNS = ["accuracy", "accuracy_low", "accuracy_high"]


def draw(**settings):
    return Crowd(**settings).draw(np.random.default_rng(0))


def test_each_vote_is_scored_against_the_posterior_of_the_others():
    (shard,) = shards_of(draw(tasks=40, class_shares=(0.4, 0.3, 0.2, 0.1), votes_per_task=4).votes)
    weights = np.random.default_rng(1).uniform(-1, 5, len(shard.label))
    prior = np.array([0.4, 0.3, 0.2, 0.1])
    review = peer_review._review(shard, weights, prior)
    for vote, answer in enumerate(shard.label):
        is_other = (shard.task == shard.task[vote]) & (np.arange(len(weights)) != vote)
        odds = prior * np.exp(np.bincount(shard.label[is_other], weights[is_other], 4))
        posterior = odds / odds.sum()
        assert review.lead[vote] == pytest.approx(posterior[answer] - 1 / 4, abs=1e-4)
        assert review.information[vote] == pytest.approx((4 * posterior @ posterior - 1) / 3, abs=1e-4)


def test_it_recovers_the_accuracies_that_quality_flatters():
    votes, _, true = draw(tasks=20_000, guessers=0.1)
    workers = sl.aggregate(votes).workers.set_index("worker").loc[true.index]
    assert np.abs(workers["accuracy"] - true["accuracy"]).max() < 0.05
    is_guesser = true["accuracy"] == 0.5
    assert (workers["quality"][is_guesser] > 0.6).all()
    assert workers["no_better_than_chance"][is_guesser].all()


def test_gold_takes_shared_mistakes_out():
    votes, truth, true = draw(tasks=6000, shared_mistakes=0.2, skill=(0.8, 0.98))

    def bias(gold):
        return (sl.aggregate(votes, gold=gold).workers.set_index("worker")["accuracy"] - true["accuracy"]).mean()

    assert bias(None) > 0.12
    assert abs(bias(truth[["task", "label"]][:600])) < 0.04


def test_on_gold_alone_the_interval_is_wilsons():
    votes, truth, _ = draw(tasks=300, workers=4)
    workers = sl.aggregate(votes, gold=truth[["task", "label"]]).workers
    for end in ("low", "high"):
        assert list(workers[f"accuracy_{end}"]) == pytest.approx(list(workers[f"gold_accuracy_{end}"]))


def test_neither_the_method_nor_the_shards_nor_the_row_order_matter():
    votes = draw().votes
    usual = sl.aggregate(votes).workers.set_index("worker")[COLUMNS]
    other = sl.aggregate(votes.sample(frac=1, random_state=0), method="la-confusion", shards=5).workers
    assert other.set_index("worker")[COLUMNS].loc[usual.index].equals(usual)


def test_a_worker_whom_nobody_can_check_has_none():
    workers = sl.aggregate(pandas_votes("t a:x b:x; u a:y b:y; v c:x")).workers.set_index("worker")
    assert workers[COLUMNS].isna().all(axis=1).to_dict() == {"a": False, "b": False, "c": True}


def test_a_store_has_it_too(tmp_path):
    votes, _, true = draw(tasks=6000)
    store = sl.LabelStore(tmp_path / "store")
    store.update(votes, "first")
    workers = store.workers.set_index("worker").loc[true.index]
    assert np.abs(workers["accuracy"] - true["accuracy"]).mean() < 0.03
    assert true["accuracy"].between(workers["accuracy_low"], workers["accuracy_high"]).mean() >= 0.9


def test_the_hardest_tasks_as_gold_get_a_warning_and_move_no_accuracy():
    votes, truth, _ = draw(tasks=2000, votes_per_task=5)
    truth = truth[["task", "label"]]
    plain = sl.aggregate(votes)
    hardest = truth[truth["task"].isin(plain.labels.nsmallest(100, "confidence")["task"])]
    with pytest.warns(sl.ReliabilityWarning, match="no random sample: its tasks are harder"):
        result = sl.aggregate(votes, gold=hardest)
    assert result.workers[COLUMNS].equals(plain.workers[COLUMNS])
    assert not sl.aggregate(votes, gold=truth[:100]).summary["warnings"]
