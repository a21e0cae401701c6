import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.datasets import labels_of, shards_of
from spark_lax.core import scan as scan_module
from spark_lax.core.passes import PassesInMemory, counts_of_workers
from spark_lax.core.ties import class_marks, tie_priority
from spark_lax.methods.classes.la_onepass import LaOnePass
from spark_lax.methods.classes.la_twopass import LaTwoPass
from tests import reference
from tests.frames import crowd, pandas_votes

answers = st.dictionaries(st.sampled_from("abcdef"), st.sampled_from("wxyz"), min_size=1)


@given(st.lists(answers, min_size=1, max_size=25), st.integers(1, 4), st.integers(2, 4), st.integers(0, 99))
def test_one_shard_is_the_papers_algorithm_in_exact_fractions(tasks, alpha, beta, seed):
    votes = pandas_votes([(str(task), *vote) for task, each in enumerate(tasks) for vote in each.items()])
    (shard,) = shards = shards_of(votes, seed)
    keys = dict(zip(shard.tasks.to_pylist(), shard.keys, strict=True))
    ordered = {task: list(tasks[int(task)].items()) for task in sorted(keys, key=keys.get)}

    def break_tie(task, tied):
        return tied[tie_priority(np.full(len(tied), keys[task]), class_marks(tied)).argmax()]

    labels, counts, agreed = reference.algorithm_1(ordered, break_tie, alpha, beta, Fraction)
    fitted = LaOnePass(alpha=alpha, beta=beta).fit(PassesInMemory(shards), None).counts
    assert labels_of(LaOnePass(alpha=alpha, beta=beta), shards).to_dict() == labels
    assert dict(zip(fitted.workers.to_pylist(), fitted.rows.tolist(), strict=True)) == {
        worker: [counts[worker], agreed[worker]] for worker in counts
    }
    second = reference.equation_21(ordered, counts, agreed, break_tie, alpha, beta, Fraction)
    assert labels_of(LaTwoPass(alpha=alpha, beta=beta), shards).to_dict() == second


def test_a_case_worked_by_hand():
    # After t1, a and b have 2/3 and c has 1/3; so on t2, a's y beats c's x.
    votes = pandas_votes("t1 a:x b:x c:y; t2 a:y c:x").assign(time=[1, 1, 1, 2, 2])
    (shard,) = shards_of(votes)
    scanned = scan_module.scan(shard, counts_of_workers(shard, None), 2, 2)
    assert scanned.scores / 2**32 == pytest.approx([1, 0.5, 1 / 3, 2 / 3])
    assert scanned.agreed.tolist() == [2, 1, 0]


def test_the_kernel_gives_the_same_uncompiled(monkeypatch):
    (shard,) = shards_of(crowd()[0])
    monkeypatch.setattr(scan_module, "_WORTH_COMPILING", 0)
    usual = scan_module.scan(shard, counts_of_workers(shard, None), 2, 3)
    monkeypatch.setattr(scan_module, "compiled_kernel", lambda: None)
    plain = scan_module.scan(shard, counts_of_workers(shard, None), 2, 3)
    assert plain.uncompiled
    assert (plain.scores.tolist(), plain.agreed.tolist()) == (usual.scores.tolist(), usual.agreed.tolist())


@pytest.mark.parametrize("skill", [(0.6, 0.6), (0.4, 0.7)])
def test_qualities_converge_within_corollary_1(skill):
    """The paper's study: 20 workers, 3 classes. P(|estimate − truth| ≤ ε/√t) ≥ Φ(ε) − Φ(−ε)."""
    random, mean_errors = np.random.default_rng(0), []
    for tasks in (10, 50, 1000):
        errors = []
        for seed in range(10):
            quality, truth = random.uniform(*skill, 20), random.integers(3, size=(tasks, 1))
            label = np.where(
                random.random((tasks, 20)) < quality, truth, (truth + random.integers(1, 3, (tasks, 20))) % 3
            )
            task, worker = np.indices(label.shape).reshape(2, -1)
            shards = shards_of(pd.DataFrame({"task": task, "worker": worker, "label": label.ravel()}), seed)
            counts = LaOnePass().fit(PassesInMemory(shards), None).counts
            estimate = LaOnePass().quality(counts_of_workers(shards[0], counts))
            errors += list(np.abs(estimate - quality[list(map(int, shards[0].workers.to_pylist()))]))
        for epsilon in (0.5, 1, 2):
            assert np.mean(np.array(errors) <= epsilon / math.sqrt(tasks)) >= math.erf(epsilon / math.sqrt(2))
        mean_errors.append(np.mean(errors))
    assert mean_errors == sorted(mean_errors, reverse=True)
    assert mean_errors[-1] < 0.02
