"""The confidence from which labels reach an accuracy."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from spark_lax.core.arrays import NONE
from spark_lax.core.counts import Counts, Totals, WorkerCounts, only_totals
from spark_lax.core.exact import on_grid
from spark_lax.core.probabilities import Calibration, probabilities
from spark_lax.core.shard import Shard
from spark_lax.core.vote import Decision
from spark_lax.errors import InputError
from spark_lax.fitting.fitted import Fitted
from spark_lax.methods.base import Method
from spark_lax.methods.judging import FEWEST_GOLD_TASKS, held_out
from spark_lax.require import require_number

_STEPS = 10_000


class Threshold(NamedTuple):
    """Keep the labels with at least this `confidence`, which is infinite if none reach the accuracy."""

    confidence: float
    # Of the tasks that are not gold.
    share: float


def threshold_for(fitted: Fitted, accuracy: float) -> Threshold:
    """The lowest at which both the calibrated confidence of the kept labels, and the held-out gold, reach it."""
    require_number("accuracy", accuracy, 0, 1)
    solution, shards = fitted.solution, fitted.shards
    method, calibration = solution.method, solution.calibration
    verdict = next((each for each in solution.verdicts if each.method == method), None)
    if verdict is None:
        raise InputError(f"threshold needs {FEWEST_GOLD_TASKS} gold tasks to calibrate on. Give gold=, and calibrate.")
    gold = held_out(shards, method, verdict.fits, partial(_of_gold, calibration))
    labels = shards.total(partial(_of_labels, method, calibration), method.counts_for_deciding(solution.fit)).totals
    kept, expected, checked, right = (
        np.cumsum(each[::-1])[::-1] for each in (labels["tasks"], labels["right"], gold["tasks"], gold["right"])
    )
    reaches = (labels["tasks"] > 0) & (expected >= accuracy * kept) & (checked > 0) & (right >= accuracy * checked)
    for step in np.flatnonzero(reaches)[:1].tolist():
        return Threshold(step / _STEPS, float(kept[step] / kept[0]))
    return Threshold(math.inf, 0.0)


def _of_gold(calibration: Calibration, shard: Shard, _: np.ndarray, decision: Decision, right: np.ndarray) -> Totals:
    return _binned(probabilities(decision, shard.vocabulary.class_count, calibration)[0][decision.winner], right)


def _of_labels(method: Method, calibration: Calibration, shard: Shard, known: WorkerCounts) -> Counts:
    decision = method.decide(shard, known)
    confidence = probabilities(decision, shard.vocabulary.class_count, calibration)[0][decision.winner][
        shard.gold == NONE
    ]
    return only_totals(**_binned(confidence, on_grid(confidence)))


def _binned(confidence: np.ndarray, right: np.ndarray) -> Totals:
    step = np.searchsorted(np.arange(1, _STEPS + 1) / _STEPS, confidence, "right")
    return {"tasks": np.bincount(step, minlength=_STEPS + 1), "right": np.bincount(step, right, _STEPS + 1)}
