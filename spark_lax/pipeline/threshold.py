"""The confidence from which labels reach an accuracy."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from spark_lax.core.arrays import mask, to_numpy
from spark_lax.core.counts import Counts, Totals, WorkerCounts, add_totals, only_totals
from spark_lax.core.exact import quantise
from spark_lax.core.intervals import share_interval, wilson
from spark_lax.core.shard import Shard
from spark_lax.errors import InputError, ReliabilityWarning
from spark_lax.kinds.base import Fitted, Labeller
from spark_lax.methods.selection.cross_validation import FEWEST_GOLD_TASKS, fit_folds
from spark_lax.pipeline.run import Run
from spark_lax.require import require_number
from spark_lax.steps import announce

# Confidence is counted in this many equal bins.
_BINS = 10_000
# The held-out gold must show the accuracy with this many standard errors to spare: a one-sided test at 95%. As the
# lowest of many thresholds is taken, a test at 90% would let more than one run in ten miss.
_SURE = 1.6449


class _Pair(NamedTuple):
    confidence: float
    share: float


class Threshold(_Pair):
    """Which labels to keep, so that they reach an accuracy. It unpacks into `confidence` and `share`.

    Attributes:
        confidence: Keep the labels with at least this confidence. It is infinite if none reach the accuracy.
        share: The share of the labels that is kept, among the tasks that are not gold.
        accuracy: The accuracy of the held-out gold tasks that would be kept. None if no label is kept.
        accuracy_low: The lower end of a 95% interval for the accuracy of the kept labels.
        accuracy_high: Its upper end.
        gold_tasks: The number of gold tasks behind that interval.
    """

    accuracy: float | None = None
    accuracy_low: float | None = None
    accuracy_high: float | None = None
    gold_tasks: int = 0

    def as_summary(self) -> dict[str, float | None]:
        """JSON has no infinity, so a threshold that keeps nothing has no confidence."""
        return {
            "confidence": self.confidence if self.share else None,
            "share": self.share,
            "accuracy": self.accuracy,
            "accuracy_low": self.accuracy_low,
            "accuracy_high": self.accuracy_high,
            "gold_tasks": self.gold_tasks,
        }

    def __repr__(self) -> str:
        figures = self.as_summary() | {"confidence": self.confidence}
        shown = (f"{name}={round(value, 4)}" for name, value in figures.items() if value is not None)
        return f"Threshold({', '.join(shown)})"


def find_threshold(run: Run, accuracy: float) -> Threshold:
    """The lowest at which the kept labels' confidence reaches the accuracy, and the held-out gold surely does."""
    require_number("accuracy", accuracy, 0, 1)
    if "confidence" not in [column.name for column in run.kind.label_columns(run.votes.columns.label)]:
        raise InputError(
            f"Labels of the kind {run.kind.name} have no confidence, and so no threshold. "
            "Keep those whose interval from low to high is narrow enough."
        )
    for question, fitted in run.fits.items():
        if fitted.shards.summary.gold_tasks < FEWEST_GOLD_TASKS or not fitted.options.calibrate:
            where = f" on the question '{question}'" if run.has_questions else ""
            raise InputError(
                f"threshold needs {FEWEST_GOLD_TASKS} gold tasks{where} to calibrate on. Give gold=, and calibrate."
            )
    labels = add_totals(_bins_of_labels(fitted) for fitted in run.fits.values())
    gold = add_totals(_bins_of_held_out_gold(fitted) for fitted in run.fits.values())
    kept = _from_each_bin_up(labels["tasks"])
    checked = _from_each_bin_up(gold["tasks"])
    is_expected = (labels["tasks"] > 0) & (_from_each_bin_up(labels["right"]) >= accuracy * kept)
    right = _from_each_bin_up(gold["right"])
    is_confirmed = (checked > 0) & (wilson(right, np.maximum(checked, 1), _SURE)[0] >= accuracy)
    reaching = np.flatnonzero(is_expected & is_confirmed)
    warnings = [fitted.solution.skewed_gold.warning for fitted in run.fits.values() if fitted.solution.skewed_gold]
    if not len(reaching):
        if np.any(is_expected & (checked > 0) & (right >= accuracy * checked)):
            warnings.append(_too_little_gold(accuracy, int(checked[0])))
        announce(warnings)
        return Threshold(math.inf, 0.0)

    announce(warnings)
    lowest = int(reaching[0])
    threshold = Threshold(lowest / _BINS, float(kept[lowest] / kept[0]))
    threshold.gold_tasks = int(checked[lowest])
    threshold.accuracy = float(right[lowest] / checked[lowest])
    # The threshold was picked where the gold looked good, which a single fewer right answer makes up for.
    threshold.accuracy_low = share_interval(max(float(right[lowest]) - 1, 0), threshold.gold_tasks)[0]
    threshold.accuracy_high = share_interval(float(right[lowest]), threshold.gold_tasks)[1]
    return threshold


def _too_little_gold(accuracy: float, gold_tasks: int) -> ReliabilityWarning:
    return ReliabilityWarning(
        f"The most confident labels may reach an accuracy of {accuracy:g}, but {gold_tasks:,} gold tasks are too few "
        "to show it, so none is kept. Give more gold, or ask for a lower accuracy."
    )


def _bins_of_labels(fitted: Fitted[Any]) -> Totals:
    """For the tasks that are not gold: how many fall in each bin, and how many of those are expected to be right."""
    return fitted.shards.total(partial(_bin_labels, fitted.labeller), fitted.solution.deciding_counts).totals


def _bins_of_held_out_gold(fitted: Fitted[Any]) -> Totals:
    """For the gold tasks, each labelled by a fit that did not see it: how many fall in each bin, and are right."""
    solution = fitted.solution
    scores = [score for score in solution.held_out_scores if score.method == solution.method]
    fold_counts = scores[0].fold_counts if scores else fit_folds(fitted.shards, solution.method, fitted.options.prior)
    return add_totals(
        fitted.shards.total(partial(_bin_fold, fitted.labeller, fold), counts).totals
        for fold, counts in enumerate(fold_counts)
    )


def _bin_labels(labeller: Labeller[Any], shard: Shard, counts: WorkerCounts) -> Counts:
    labels = labeller.rows(["confidence", "gold", "corrected"], shard, counts)
    confidence = to_numpy(labels["confidence"])[~mask(labels["gold"]) & ~mask(labels["corrected"])]
    return _binned(confidence, quantise(confidence))


def _bin_fold(labeller: Labeller[Any], fold: int, shard: Shard, counts: WorkerCounts) -> Counts:
    hidden = shard.gold_in_fold(fold)
    decided = labeller.rows(["label", "confidence"], shard.without_gold(fold), counts).take(hidden)
    gold = labeller.rows(["label"], shard, counts)["label"].take(hidden)
    as_text = partial(labeller.kind.answers.texts, like=gold.type)
    is_right = labeller.kind.are_right(as_text(decided["label"]), as_text(gold))
    return _binned(to_numpy(decided["confidence"]), is_right)


def _binned(confidence: np.ndarray, right: np.ndarray) -> Counts:
    bins = np.searchsorted(np.arange(1, _BINS + 1) / _BINS, confidence, "right")
    return only_totals(tasks=np.bincount(bins, minlength=_BINS + 1), right=np.bincount(bins, right, _BINS + 1))


def _from_each_bin_up(counts: np.ndarray) -> np.ndarray:
    return np.cumsum(counts[::-1])[::-1]
