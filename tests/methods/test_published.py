"""What is particular to EBCC, MACE and GLAD."""

import numpy as np
import pytest
from scipy import special

import spark_lax as sl
from spark_lax.core.special import digamma
from tests import panels
from tests.frames import crowd, frame, keyed


def test_digamma():
    values = np.geomspace(1e-3, 1e9, 50)
    assert digamma(values) == pytest.approx(special.digamma(values), abs=1e-8)


def test_mace_finds_a_workers_competence_and_habit():
    random = np.random.RandomState(0)
    truth = random.randint(3, size=3000)
    answers = {f"w{at}": np.where(random.rand(3000) < 0.7, truth, random.randint(3, size=3000)) for at in range(4)}
    votes, _ = panels.long_table(answers | {"lazy": np.where(random.rand(3000) < 0.3, truth, 2)}, truth)
    matrix = sl.aggregate(votes, method="mace").confusion.query("worker == 'lazy'")["probability"].to_numpy()
    assert matrix.reshape(3, 3) == pytest.approx(0.3 * np.eye(3) + [0, 0, 0.7], abs=0.04)


def test_glad_finds_the_hard_tasks():
    random = np.random.RandomState(0)
    truth, ease = random.randint(2, size=400), np.tile([0.3, 2.5], 200)
    answers = {
        f"w{at}": panels.noisy(random, truth, special.expit(ability * ease))
        for at, ability in enumerate(np.linspace(0.3, 2, 15))
    }
    result = sl.aggregate(panels.long_table(answers, truth)[0], method="glad")
    difficulty = np.array([keyed(result.labels, "difficulty")[f"t{at}"] for at in range(20)])
    assert np.median(difficulty[::2]) > 2 * np.median(difficulty[1::2])


def test_ebccs_subtypes_absorb_a_few_copies():
    votes, truth = panels.with_copies(independent=(0.8,) * 7)
    one, several = (sl.aggregate(votes, method="ebcc", subtypes=each).labels for each in (1, 10))
    assert sl.evaluate(several, truth)["accuracy"] > sl.evaluate(one, truth)["accuracy"] + 0.01


@pytest.mark.parametrize("method", ["ebcc", "mace", "glad"])
def test_a_saved_model_takes_a_new_class(method, tmp_path):
    sl.aggregate(crowd()[0], method=method).model.save(tmp_path)
    assert keyed(sl.load_model(tmp_path).predict(frame(None, "t w11:c1 w10:c1 w9:c1 new:other"))) == {"t": "c1"}
