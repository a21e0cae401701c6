import numpy as np
import pytest

import spark_lax as sl
from benchmarks.battery.promises.ranking import Arena
from spark_lax.ranking.bradley_terry import Point, derivatives
from spark_lax.ranking.comparisons import Comparisons


@pytest.mark.parametrize("variances", [(None, None), (np.full(3, 0.3), np.full(3, 0.2))])
@pytest.mark.parametrize("name", ["scores", "reliability", "bias"])
def test_the_slopes_are_those_of_the_loss(variances, name):
    random = np.random.default_rng(0)
    left = random.integers(4, size=60)
    rows = Comparisons(left, (left + 1) % 4, random.integers(4, size=60), random.integers(3, size=60) / 2)
    point = Point(random.normal(size=4), random.normal(1, 0.5, 3), random.normal(size=3), *variances)

    def loss(step):
        values = getattr(point, name).copy()
        values[1] += step
        return derivatives(point._replace(**{name: values}), rows).loss

    slope = getattr(derivatives(point, rows), name)[0, 1]
    assert slope == pytest.approx((loss(0.01) - loss(-0.01)) / 0.02, abs=2e-3)


@pytest.mark.parametrize("spread", [0.0, 0.6])
@pytest.mark.parametrize("votes_each", [5, 20])
def test_few_votes_a_worker_neither_inflate_nor_flatten_the_scores(spread, votes_each):
    arena = Arena(prompts=20_000, workers=20_000 // votes_each, reliability_spread=spread, bias_spread=spread)
    simulated = arena.draw(np.random.default_rng(0))
    items = sl.rank(simulated.votes).items
    truth = simulated.scores[items["item"]]
    assert items["score"] @ truth / (truth @ truth) == pytest.approx(1, abs=0.06)


def test_workers_who_vote_once_get_a_warning():
    with pytest.warns(sl.ReliabilityWarning, match="workers with one or two"):
        sl.rank(Arena(prompts=400, workers=400).draw(np.random.default_rng(0)).votes)
