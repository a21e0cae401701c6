"""What a promise is, and how it is scored on a case."""

import pkgutil
import re
import warnings
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

import numpy as np

import spark_lax as sl
from benchmarks.battery import promises

MOST_WARNED_SHARE = 0.2


@dataclass(frozen=True)
class Trial:
    """One run on simulated data."""

    # Whether the promise held: one value, or one for each interval, worker or item of the run.
    held: Any
    # The mean width of the intervals. Another promise may give what it costs instead, such as the share of tasks kept.
    width: float = np.nan


def covers(low, high, truth) -> Trial:
    """Scores intervals against the true values. A missing interval does not cover."""
    low, high, truth = (np.asarray(values, dtype=float) for values in (low, high, truth))
    return Trial(held=(low - 1e-9 <= truth) & (truth <= high + 1e-9), width=float(np.nanmean(high - low)))


@dataclass(frozen=True, kw_only=True)
class Promise:
    name: str
    # Draws data for a case, calls the public interface on it, and compares the result with the truth.
    trial: Callable[[Any, np.random.Generator], Trial]
    cases: Mapping[str, Any]
    # The least share of the checks that must hold in each case.
    target: float = 0.9
    runs: int = 200
    # A pattern for the ReliabilityWarning that withdraws this promise. No other warning excuses a miss.
    excused_by: str | None = None
    # The part that `make test` runs. It should take about a second.
    quick_cases: Sequence[str] = ()
    quick_runs: int = 20


@dataclass(frozen=True, kw_only=True)
class Score:
    promise: Promise
    case: str
    runs: int
    # Shares of all checks: those that held, and those that held or whose run warned.
    held: float
    held_or_warned: float
    # The share of the runs that warned.
    warned: float
    width: float

    def verdict(self, slack: float = 0.0) -> Literal["holds", "warns", "fails"]:
        if self.held >= self.promise.target - slack:
            return "holds"
        return "warns" if self.held_or_warned >= self.promise.target - slack else "fails"


def all_promises() -> list[Promise]:
    modules = pkgutil.iter_modules(promises.__path__, f"{promises.__name__}.")
    return [promise for module in modules for promise in import_module(module.name).PROMISES]


def score(promise: Promise, case: str, runs: int, seed: int = 0) -> Score:
    """The draws depend only on the seed and on the name of the case."""
    trials = []
    run_warned = []
    for run in range(runs):
        random = np.random.default_rng([seed, zlib.crc32(case.encode()), run])
        with warnings.catch_warnings(record=True) as raised:
            warnings.simplefilter("always", sl.SparkLaxWarning)
            trials.append(promise.trial(promise.cases[case], random))
        run_warned.append(any(_excuses(warning.message, promise) for warning in raised))
    checks = [np.ravel(trial.held).astype(bool) for trial in trials]
    held = np.concatenate(checks)
    excused = np.repeat(run_warned, [len(of_run) for of_run in checks])
    widths = [trial.width for trial in trials if not np.isnan(trial.width)]
    return Score(
        promise=promise,
        case=case,
        runs=runs,
        held=float(held.mean()),
        held_or_warned=float((held | excused).mean()),
        warned=float(np.mean(run_warned)),
        width=float(np.median(widths)) if widths else np.nan,
    )


def _excuses(warning, promise: Promise) -> bool:
    if promise.excused_by is None or not isinstance(warning, sl.ReliabilityWarning):
        return False
    return re.search(promise.excused_by, str(warning)) is not None
