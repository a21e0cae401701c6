"""The scores, ranks and win rates of `rank`, and its intervals for each worker."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

import spark_lax as sl
from benchmarks.battery.scoring import Promise, Trial, covers
from benchmarks.kinds import bradley_terry


class Simulated(NamedTuple):
    votes: pd.DataFrame
    gold: pd.DataFrame | None
    # What `rank` should find, by item: the gold's scores if there is gold, and else the workers'.
    scores: np.ndarray
    workers: pd.DataFrame


@dataclass(frozen=True, kw_only=True)
class Arena:
    """Each prompt has one pair of items, which `judges_per_prompt` workers compare."""

    items: int = 10
    # The scores are evenly spaced from minus this to this.
    reach: float = 1.5
    prompts: int = 1500
    workers: int = 20
    judges_per_prompt: int = 1
    both_orders: bool = False
    # How often each verdict is written down, as by a judge that is asked again at temperature zero.
    copies: int = 1
    reliability_spread: float = 0.0
    bias: float = 0.0
    bias_spread: float = 0.0
    # The standard deviation of each worker's own liking for each item. Its mean over the workers is zero.
    taste: float = 0.0
    # How far the verdicts on one prompt go together: the correlation of their latent noise.
    prompt_correlation: float = 0.0
    # The share of the verdicts that a tie replaces, half of them wins and half losses.
    ties: float = 0.0
    sides: Literal["random", "baseline", "sorted", "winner first"] = "random"
    gold: int = 0
    gold_names_prompt: bool = True
    gold_picked_for_being_hard: bool = False
    # What all workers add to the score of the last item, and the gold does not.
    favouritism: float = 0.0

    def draw(self, random: np.random.Generator) -> Simulated:
        scores = np.linspace(-self.reach, self.reach, self.items)
        liked = scores + self.favouritism * (np.arange(self.items) == self.items - 1)
        first = random.integers(1 if self.sides == "baseline" else self.items, size=self.prompts)
        second = (first + random.integers(1, self.items, self.prompts)) % self.items
        if self.sides == "sorted":
            first, second = np.sort([first, second], axis=0)
        shared_noise = random.normal(size=self.prompts)

        prompt = np.arange(self.prompts).repeat(self.judges_per_prompt)
        worker = np.arange(len(prompt)) % self.workers
        swapped = np.zeros(len(prompt), bool)
        if self.both_orders:
            prompt, worker, swapped = np.tile(prompt, 2), np.tile(worker, 2), np.concatenate([swapped, ~swapped])
        reliability = 1 + _centred(random, self.reliability_spread, self.workers)
        bias = self.bias + _centred(random, self.bias_spread, self.workers)
        liking = reliability[:, None] * liked + _centred(random, self.taste, (self.workers, self.items))
        lead = liking[worker, first[prompt]] - liking[worker, second[prompt]] + np.where(swapped, -1, 1) * bias[worker]
        first_share = self._outcomes(random, lead, shared_noise[prompt])
        votes = _table(prompt, first[prompt], second[prompt], first_share).assign(worker=worker)
        if self.sides == "winner first":
            swapped = first_share == 0
        votes = votes.assign(
            left=votes["left"].mask(swapped, votes["right"]), right=votes["right"].mask(swapped, votes["left"])
        )

        gold = None
        if self.gold:
            outcomes = self._outcomes(random, scores[first] - scores[second], shared_noise)
            decisiveness = np.abs(np.bincount(prompt, first_share) / np.bincount(prompt) - 0.5)
            chosen = np.argsort(random.random(self.prompts) + 9 * self.gold_picked_for_being_hard * decisiveness)
            gold = _table(np.arange(self.prompts), first, second, outcomes).iloc[chosen[: self.gold]]
            gold = gold if self.gold_names_prompt else gold.drop(columns="prompt")
        target = scores if self.gold else liked
        workers = pd.DataFrame({"reliability": reliability, "position_bias": bias})
        return Simulated(pd.concat([votes] * self.copies), gold, target - target.mean(), workers)

    def _outcomes(self, random, lead, shared_noise):
        """A Gaussian copula ties the verdicts on a prompt together, and leaves each one's own chance alone."""
        own_noise = random.normal(size=len(lead))
        lot = ndtr(self.prompt_correlation**0.5 * shared_noise + (1 - self.prompt_correlation) ** 0.5 * own_noise)
        chance = expit(lead)
        is_tie = np.abs(lot - chance) < np.minimum(self.ties / 2, np.minimum(chance, 1 - chance))
        return np.where(is_tie, 0.5, lot < chance)


def _centred(random, deviation, shape):
    values = random.normal(0, deviation, shape)
    return values - values.mean(axis=0)


def _table(prompt, left, right, left_share):
    label = np.where(left_share == 0.5, "tie", np.where(left_share == 1, left, right).astype(str))
    return pd.DataFrame({"prompt": prompt, "left": left, "right": right, "label": label})


def ranked(arena, random):
    simulated = arena.draw(random)
    return sl.rank(simulated.votes, task_col="prompt", gold=simulated.gold), simulated


def scores_cover(arena, random):
    ranking, simulated = ranked(arena, random)
    items = ranking.items
    return covers(items["low"], items["high"], simulated.scores[items["item"]])


def ranks_cover(arena, random):
    ranking, simulated = ranked(arena, random)
    items = ranking.items
    return covers(items["rank_low"], items["rank_high"], pd.Series(-simulated.scores).rank()[items["item"]])


def win_rates_cover(arena, random):
    ranking, simulated = ranked(arena, random)
    pairs = ranking.pairs
    lead = simulated.scores[pairs["item"]] - simulated.scores[pairs["other"]]
    return covers(pairs["low"], pairs["high"], expit(lead))


def traits_cover(arena, random):
    ranking, simulated = ranked(arena, random)
    workers = ranking.workers
    low, high = (workers[[f"{trait}_{end}" for trait in simulated.workers]] for end in ("low", "high"))
    return covers(low, high, simulated.workers.loc[workers["worker"]])


def equals_stay_level(arena, random):
    items = ranked(arena, random)[0].items
    return Trial(
        held=items["rank_high"] - items["rank_low"] == arena.items - 1, width=items["high"][0] - items["low"][0]
    )


def no_worse_than_plain(arena, random):
    """Over ten draws, the scores' error is at most 1.25 times plain Bradley-Terry's. The width is that ratio."""
    errors = np.zeros(2)
    for _ in range(10):
        ranking, simulated = ranked(arena, random)
        for at, items in enumerate([ranking.items, bradley_terry(simulated.votes.astype(str))]):
            errors[at] += np.var(items["score"] - simulated.scores[items["item"].astype(int)])
    ratio = np.sqrt(errors[0] / errors[1])
    return Trial(held=ratio <= 1.25, width=ratio)


UNLIKE_WORKERS = Arena(reliability_spread=0.5, bias=0.3, bias_spread=0.5)
PANEL = Arena(items=5, reach=0.8, prompts=200, workers=5, judges_per_prompt=5, both_orders=True, prompt_correlation=0.6)
DUEL = replace(PANEL, items=2, reach=0.0, prompts=100)

# Where the workers are alike, the win rates follow from the scores.
ALIKE = {
    "like workers": Arena(),
    "one comparison a worker": Arena(workers=1500),
    "five comparisons a worker": Arena(prompts=4000, workers=800),
    "twenty comparisons a worker": Arena(prompts=4000, workers=200),
    "thousands of comparisons a worker": Arena(prompts=6000, workers=2),
    "few comparisons": Arena(items=6, prompts=90, workers=3),
    "many ties": Arena(ties=0.4),
    "repeats within a prompt": PANEL,
    "few prompts": replace(PANEL, items=3, prompts=24),
    "copied verdicts": Arena(prompts=500, workers=1, copies=5),
    "fixed baseline": Arena(items=4, prompts=300, workers=1, sides="baseline"),
    "winner first": Arena(sides="winner first"),
}
UNLIKE = {
    "unlike workers": UNLIKE_WORKERS,
    "unlike workers, five comparisons each": replace(UNLIKE_WORKERS, prompts=4000, workers=800),
    "very unlike workers, five comparisons each": Arena(
        prompts=4000, workers=800, reliability_spread=0.8, bias_spread=0.7
    ),
    "unlike workers, one comparison each": replace(UNLIKE_WORKERS, workers=1500),
    "unlike judges in both orders": replace(PANEL, reliability_spread=0.5, bias=0.5, bias_spread=0.5),
    "a hundred items": replace(UNLIKE_WORKERS, items=100, prompts=2000),
}
BIASED_DUEL = replace(DUEL, reach=0.04, prompts=500, favouritism=0.72, gold=100)
WITH_GOLD = {
    "biased judges, 100 gold": BIASED_DUEL,
    "biased judges, gold without prompts": replace(BIASED_DUEL, gold_names_prompt=False),
    "biased judges, 20 gold": replace(BIASED_DUEL, gold=20),
    "one favoured item of eight": replace(PANEL, items=8, prompts=800, favouritism=0.8, gold=200),
    "fair judges, 100 gold": replace(PANEL, prompts=500, gold=100),
}
BROKEN = {
    "sides never swapped, with a side bias": Arena(items=5, bias=0.5, sides="sorted"),
    "biased judges, 10 gold": replace(BIASED_DUEL, gold=10),
    "gold picked for being hard": replace(BIASED_DUEL, reach=0.5, favouritism=0.0, gold_picked_for_being_hard=True),
}
EQUALS = {
    "100 prompts, 5 judges in both orders": DUEL,
    "judges with a side bias": replace(DUEL, bias=0.8, bias_spread=0.5),
    "judges who nearly always agree": replace(DUEL, prompt_correlation=0.95),
    "20 prompts": replace(DUEL, prompts=20),
    "judges with opposed tastes": replace(DUEL, taste=0.5),
    "four systems, judges with opposed tastes": replace(DUEL, items=4, prompts=300, taste=0.5),
    "four systems, judges with slight tastes": replace(DUEL, items=4, prompts=300, taste=0.2),
}
_WITHDRAWN = "No side bias can be measured|cannot remove the workers' bias|no random sample|too few to show"
# A win rate does not depend on who the workers are.
FEW_ALIKE = {name: arena for name, arena in ALIKE.items() if "a worker" not in name}
_ALL = ALIKE | UNLIKE | WITH_GOLD | BROKEN

PROMISES = [
    Promise(
        name="rank: a score",
        trial=scores_cover,
        cases=_ALL,
        runs=100,
        excused_by=_WITHDRAWN,
        quick_cases=["unlike workers, five comparisons each", "repeats within a prompt", "biased judges, 100 gold"],
        quick_runs=12,
    ),
    Promise(name="rank: a rank", trial=ranks_cover, cases=ALIKE | UNLIKE, runs=15),
    Promise(name="rank: a win rate", trial=win_rates_cover, cases={**FEW_ALIKE, **WITH_GOLD}, runs=100),
    Promise(name="rank: a worker's reliability and bias", trial=traits_cover, cases=UNLIKE, runs=20),
    Promise(
        name="rank: equal systems are not told apart",
        trial=equals_stay_level,
        cases=EQUALS,
        target=0.93,
        runs=400,
        quick_cases=["100 prompts, 5 judges in both orders"],
    ),
    Promise(name="rank: no worse than Bradley-Terry", trial=no_worse_than_plain, cases=ALIKE | UNLIKE, runs=2),
]
