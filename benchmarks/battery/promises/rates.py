"""The intervals of `estimate_rates`: shares, means, and differences between systems."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import spark_lax as sl
from benchmarks.battery.crowds import CROWDS, CROWDS_BY_GOLD, MEASUREMENTS, MEASUREMENTS_BY_GOLD
from benchmarks.battery.scoring import Promise, Trial, covers


@dataclass(frozen=True, kw_only=True)
class TwoSystems:
    """Both answer the same prompts. Three judges grade each answer, and flatter the system B."""

    prompts: int = 500
    gold_prompts: int = 50
    # The standard deviation of the prompts' difficulty, where that of an answer's own luck is 1.
    difficulty: float = 3.0
    # How good the average answer is. An answer passes if it is above 0.
    level: float = 0.8
    judge_noise: float = 1.0
    # The standard deviation of an error that all judges make on both answers to a prompt.
    misread_prompts: float = 0.0
    answers_per_prompt: int = 1
    # If not, the gold is as many answers, drawn one by one.
    gold_by_prompt: bool = True
    kind: str = "single"

    def draw(self, random: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
        """The votes, the gold and the truth."""
        per_prompt = 2 * self.answers_per_prompt
        task = np.arange(self.prompts * per_prompt)
        prompt = task // per_prompt
        is_b = task % 2 == 1
        quality = self.level + random.normal(0, self.difficulty, self.prompts)[prompt] + random.normal(-0.4 * is_b)
        seen = quality + 0.8 * is_b + random.normal(0, self.judge_noise, (3, len(task)))
        seen += random.normal(0, self.misread_prompts, self.prompts)[prompt]
        if self.kind == "single":
            quality = (quality > 0).astype(int)
            seen = (seen > 0).astype(int)
        truth = pd.DataFrame({"task": task, "prompt": prompt, "system": np.where(is_b, "B", "A"), "label": quality})
        votes = pd.concat([truth.assign(worker=judge, label=labels) for judge, labels in enumerate(seen)])
        if self.gold_by_prompt:
            is_gold = random.permutation(self.prompts)[prompt] < self.gold_prompts
        else:
            is_gold = random.permutation(len(task)) < self.gold_prompts * per_prompt
        return votes, truth.loc[is_gold, ["task", "label"]], truth

    def difference(self, votes, gold, **options) -> pd.Series:
        return sl.estimate_rates(votes, gold, by="system", differences=True, kind=self.kind, **options).iloc[-1]


def shares_cover(crowd, random):
    votes, truth, _ = crowd.draw(random)
    rates = sl.estimate_rates(votes, crowd.gold.draw(truth, random))
    true_shares = truth["label"].value_counts(normalize=True)
    return covers(rates["low"], rates["high"], true_shares[rates["label"]])


def mean_covers(measurements, random):
    votes, truth, _ = measurements.draw(random)
    mean = sl.estimate_rates(votes, measurements.gold.draw(truth, random), kind="numeric")
    return covers(mean["low"], mean["high"], truth["label"].mean())


def paired_difference_covers(systems, random):
    votes, gold, truth = systems.draw(random)
    found = systems.difference(votes, gold, pair_col="prompt")
    means = truth.groupby("system")["label"].mean()
    return covers(found["low"], found["high"], means["A"] - means["B"])


def unpaired_difference_covers(systems, random):
    votes, gold, truth = systems.draw(random)
    found = systems.difference(votes, gold)
    means = truth.groupby("system")["label"].mean()
    return covers(found["low"], found["high"], means["A"] - means["B"])


def pairing_narrows(systems, random):
    """The width is the ratio of the paired width to the unpaired one, over ten draws."""
    widths = np.zeros(2)
    for _ in range(10):
        votes, gold, _ = systems.draw(random)
        for at, options in enumerate([{"pair_col": "prompt"}, {}]):
            found = systems.difference(votes, gold, **options)
            widths[at] += found["high"] - found["low"]
    return Trial(held=widths[0] <= 0.7 * widths[1], width=widths[0] / widths[1])


SYSTEMS = {
    "pass rates": TwoSystems(),
    "pass rates, weak judges": TwoSystems(judge_noise=5, difficulty=5),
    "pass rates, misread prompts": TwoSystems(misread_prompts=5, difficulty=5),
    "pass rates, nearly equal answers": TwoSystems(misread_prompts=15, difficulty=15),
    "pass rates near 1": TwoSystems(level=5),
    "pass rates, 15 gold prompts": TwoSystems(gold_prompts=15),
    "pass rates, like prompts": TwoSystems(difficulty=0),
    "pass rates, gold not drawn by prompt": TwoSystems(gold_by_prompt=False),
    "pass rates, four answers a prompt": TwoSystems(answers_per_prompt=4, prompts=200, gold_prompts=25),
    "mean scores": TwoSystems(kind="numeric"),
    "mean scores, weak judges": TwoSystems(kind="numeric", judge_noise=5),
    "mean scores, 15 gold prompts": TwoSystems(kind="numeric", gold_prompts=15),
}
_WITHDRAWN = "no random sample|intervals may not hold"

PROMISES = [
    Promise(
        name="rates: a class's share",
        trial=shares_cover,
        cases=CROWDS | CROWDS_BY_GOLD,
        excused_by=_WITHDRAWN,
        runs=100,
        quick_cases=["shared mistakes"],
    ),
    Promise(
        name="rates: a mean",
        trial=mean_covers,
        cases=MEASUREMENTS | MEASUREMENTS_BY_GOLD,
        excused_by=_WITHDRAWN,
        runs=150,
        quick_cases=["skewed noise"],
    ),
    Promise(
        name="rates: a paired difference",
        trial=paired_difference_covers,
        cases=SYSTEMS,
        runs=150,
        quick_cases=["pass rates"],
    ),
    Promise(
        name="rates: an unpaired difference",
        trial=unpaired_difference_covers,
        cases={name: case for name, case in SYSTEMS.items() if "like" in name or "not drawn" in name},
        runs=100,
    ),
    # Judges who see each prompt's difficulty have already taken it out of the unpaired interval, so they are no case.
    Promise(
        name="rates: pairing leaves at most 0.7 of the width",
        trial=pairing_narrows,
        cases={name: case for name, case in SYSTEMS.items() if "weak" in name or "misread" in name},
        runs=2,
    ),
]
