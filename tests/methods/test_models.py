import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import spark_lax as sl
from benchmarks import crowd_size
from benchmarks.datasets import accuracy_sets, labels_of, shards_of
from benchmarks.judges import calibration_error
from spark_lax import InputError
from spark_lax.core.passes import PassesInMemory, counts_of_workers
from spark_lax.core.probabilities import UNCALIBRATED, probabilities
from spark_lax.methods.classes.registry import METHODS, candidates_named, method_named
from spark_lax.methods.selection import cross_validation
from spark_lax.methods.selection.selection import FitOptions, solve
from tests import sessions
from tests.frames import crowd

PRIOR = np.array([0.6, 0.3, 0.1])


def votes_from(matrices, truth, random, **columns):
    """Every worker answers every task. `matrices` is [worker, task or 1, truth, answer]."""
    rows = np.broadcast_to(matrices, (len(matrices), len(truth), *matrices.shape[2:]))[:, np.arange(len(truth)), truth]
    label = (random.random((*rows.shape[:2], 1)) > rows.cumsum(axis=2)).sum(axis=2)
    worker, task = np.indices(label.shape).reshape(2, -1)
    return pd.DataFrame(
        {"task": task, "worker": worker, "label": label.ravel()} | {k: v[task] for k, v in columns.items()}
    )


@pytest.mark.parametrize("name", ["dawid-skene", "la-confusion", "bayes"])
def test_confusion_matrices_and_class_priors_are_recovered(name):
    random = np.random.default_rng(0)
    matrices = 0.55 * np.eye(3) + 0.45 * random.dirichlet(np.ones(3), (8, 1, 3))
    (shard,) = shards = shards_of(votes_from(matrices, random.choice(3, 20_000, p=PRIOR), random))
    # la-confusion stops at three passes by default, which is enough for labels but not for rare classes' rows.
    method = METHODS[name](max_iterations=10)
    known = counts_of_workers(shard, method.fit(PassesInMemory(shards), None).counts)
    assert method.confusion(known) == pytest.approx(matrices, abs=0.04)
    assert method.class_prior(known)[0] == pytest.approx(PRIOR, abs=0.015)


def test_bayes_learns_a_matrix_and_a_prior_for_each_group():
    random = np.random.default_rng(0)
    group = np.arange(10_000) % 2
    truth = (random.random(10_000) < np.where(group, 0.7, 0.2)).astype(int)
    fair, harsh = np.array([[0.85, 0.15], [0.15, 0.85]]), np.array([[0.4, 0.6], [0.1, 0.9]])
    matrices = np.array([[fair, harsh]] + 6 * [[fair, fair]])
    (shard,) = shards_of(votes_from(matrices[:, group], truth, random, group=group))
    shard, method = shard.with_vocabulary(shard.vocabulary.including([], ["0", "1"])), METHODS["bayes"]()
    known = counts_of_workers(shard, method.fit(PassesInMemory([shard]), None).counts)
    assert method.confusion(known)[:, :2] == pytest.approx(matrices, abs=0.04)
    assert method.class_prior(known)[:2, 1] == pytest.approx([0.2, 0.7], abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in METHODS if name not in ("la-onepass", "la-twopass")])
def test_results_do_not_depend_on_the_number_of_shards(name):
    votes, method = crowd(tasks=500)[0], METHODS[name]()
    one, many = (shards_of(votes, shards=count) for count in (1, 7))
    fits = [method.fit(PassesInMemory(shards), None) for shards in (one, many)]
    assert np.array_equal(fits[0].counts.rows, fits[1].counts.rows_of(fits[0].counts.workers))
    assert labels_of(method, one).to_dict() == labels_of(method, many).to_dict()


def test_iterations_and_convergence_are_reported():
    passes = PassesInMemory(shards_of(crowd()[0]))
    short, long = (METHODS["one-coin"](max_iterations=most).fit(passes, None) for most in (2, 500))
    assert (short.iterations, short.converged, long.converged) == (2, False, True)
    assert 2 < long.iterations < 500


def test_calibration_mends_the_overconfidence_of_workers_who_copy_each_other():
    votes, truth = crowd(tasks=4000, per_task=2)
    copies = pd.concat([votes.assign(worker=votes["worker"] + copy) for copy in "abc"])
    truth = truth.set_index("task")["label"]
    (shard,) = shards = shards_of(copies, gold=truth[:400])
    solution = solve(FitOptions([METHODS["la-confusion"]()], gold_tasks=400), PassesInMemory(shards))
    decision = solution.method.decide(shard, counts_of_workers(shard, solution.fit.counts))
    rest = shard.gold < 0
    right = (np.array(shard.vocabulary.classes)[decision.label] == truth[shard.tasks.to_pylist()].to_numpy())[rest]
    before, after = (
        calibration_error(probabilities(decision, 3, each)[0][decision.winner][rest], right)
        for each in (UNCALIBRATED, solution.calibration)
    )
    assert after < 0.05 < 0.1 < before


def test_a_method_is_not_judged_on_gold_that_it_saw():
    votes, truth = crowd(tasks=400, classes=2)
    nonsense = pd.Series(np.random.default_rng(0).choice(["c0", "c1"], 400), truth["task"])
    assert (
        0.4
        < cross_validation.cross_validate(
            PassesInMemory(shards_of(votes, gold=nonsense)), METHODS["la-twopass"]()
        ).accuracy
        < 0.6
    )


def test_auto_leaves_its_default_only_for_a_lead():
    default, other = candidates_named("auto", {})[:2]
    right = np.arange(100) % 2.0

    def chosen(others_right):
        verdicts = [
            cross_validation.HeldOutScore(m, 100, r, None) for m, r in ((default, right), (other, others_right))
        ]
        return cross_validation.choose(verdicts).method

    assert (chosen(right), chosen(1 - right), chosen(np.maximum(right, np.arange(100) < 20))) == (
        default,
        default,
        other,
    )


def test_as_the_crowd_grows_the_gap_approaches_that_of_the_truth():
    small, large = crowd_size.gaps(3, tasks=4000), crowd_size.gaps(81, tasks=4000)
    assert abs(small["majority"] - small["truth"]) > 0.1
    assert [large["majority"], large["bayes"]] == pytest.approx([large["truth"]] * 2, abs=0.015)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("la-3pass", {}, "no method 'la-3pass'. Choose one of: majority"),
        ("majority", {"alpha": 2}, "no setting 'alpha'. Its settings are: tie_label"),
        ("la-twopass", {"alpha": 0}, "alpha is 0. Give a number from 1"),
        ("la-twopass", {"beta": float("nan")}, "beta is nan"),
        ("la-twopass", {"alpha": 1, "beta": 1}, "Raise one"),
        ("bwa", {"max_iterations": 2.5}, "Give a whole number"),
    ],
)
def test_nonsense_is_refused(name, settings, message):
    with pytest.raises(InputError, match=message):
        method_named(name, settings)


@pytest.mark.slow
def test_accuracy_on_the_public_sets():
    data = Path(os.environ.get("LAX_DATA", sessions.ROOT.parent / "shared" / "datasets"))
    if not (data / "accuracy").is_dir():
        sessions.unavailable("set LAX_DATA to the folder of the public data sets")
    scores = [
        [
            dataset.accuracy(sl.aggregate(dataset.votes, method=name).labels.set_index("task")["label"])
            for name in ("la-twopass", "la-confusion")
        ]
        for dataset in accuracy_sets(data)
    ]
    assert len(scores) == 19
    assert (np.mean(scores, axis=0) >= [0.834, 0.845]).all()
