"""Runs every promise on all its cases, and prints the table of docs/accuracy.md. Exits with 1 if one is broken."""

import argparse
import sys

import numpy as np
import pandas as pd

from benchmarks.battery.scoring import MOST_WARNED_SHARE, Score, all_promises, score
from benchmarks.datasets import print_markdown


def summary_row(scores: list[Score]) -> dict[str, object]:
    """The figures are of the cases that need no warning; the others are named."""
    unexcused = [one for one in scores if one.verdict() != "warns"] or scores
    worst = min(unexcused, key=lambda one: one.held)
    widths = [one.width for one in unexcused if not np.isnan(one.width)]
    return {
        "cases": str(len(scores)),
        "target": worst.promise.target,
        "mean": float(np.mean([one.held for one in unexcused])),
        "lowest": f"{worst.held:.2f} ({worst.case})",
        "median width": f"{np.median(widths):.2f}" if widths else "",
        "passed by a warning": "; ".join(one.case for one in scores if one.verdict() == "warns"),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="the promises whose name holds this text")
    parser.add_argument("--case", default="", help="the cases whose name holds this text")
    parser.add_argument("--runs", type=int, help="in place of each promise's own number")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    by_promise: dict[str, list[Score]] = {}
    for promise in all_promises():
        for case in promise.cases:
            if options.only not in promise.name or options.case not in case:
                continue
            one = score(promise, case, options.runs or promise.runs, options.seed)
            by_promise.setdefault(promise.name, []).append(one)
            figures = f"held {one.held:.3f}, width {one.width:.3f}, warned {one.warned:.2f}"
            print(f"{one.verdict()}  {promise.name} | {case}: {figures}", file=sys.stderr, flush=True)
    if not by_promise:
        parser.error("No promise and case match --only and --case.")

    table = pd.DataFrame({name: summary_row(scores) for name, scores in by_promise.items()}).T
    print_markdown(table.rename_axis("promise"), digits=2)
    verdicts = [one.verdict() for scores in by_promise.values() for one in scores]
    print(f"Of {len(verdicts)} cases, {verdicts.count('warns')} pass by a warning and {verdicts.count('fails')} fail.")
    return int("fails" in verdicts or verdicts.count("warns") > MOST_WARNED_SHARE * len(verdicts))


if __name__ == "__main__":
    sys.exit(main())
