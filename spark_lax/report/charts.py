"""The charts of a report, to draw on Matplotlib axes of your own."""

from typing import Any

from matplotlib.axes import Axes

from spark_lax.errors import InputError
from spark_lax.fairness.summaries import FairSummary
from spark_lax.report.classes import plots
from spark_lax.report.classes.facts import Facts
from spark_lax.report.classes.report import Report

__all__ = [
    "class_balance",
    "confidence",
    "confusion",
    "group_rates",
    "panel",
    "trade_off",
    "trend",
    "worker_accuracy",
    "worker_quality",
]


def class_balance(source: Any, ax: Axes | None = None) -> Axes:
    """Draws the tasks by their label, for the commonest classes.

    Args:
        source: A result whose labels are classes, a label store, or the report of either.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Raises:
        InputError: Its labels are not the classes of one question.

    Examples:
        >>> sl.charts.class_balance(sl.aggregate(sl.simulate(tasks=200).votes)).get_xlabel()
        'tasks'
    """
    return plots.class_balance(_facts_of(source).labels, ax)


def confidence(source: Any, ax: Axes | None = None) -> Axes:
    """Draws the tasks by the confidence of their label.

    Args:
        source: A result whose labels are classes, a label store, or the report of either.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Raises:
        InputError: Its labels are not the classes of one question.

    Examples:
        >>> sl.charts.confidence(sl.aggregate(sl.simulate(tasks=200).votes)).get_xlabel()
        'confidence'
    """
    return plots.confidence(_facts_of(source).labels, ax)


def worker_accuracy(source: Any, ax: Axes | None = None) -> Axes:
    """Draws each worker's accuracy, with its 95% interval, against their number of votes.

    Args:
        source: A result whose labels are classes, a label store, or the report of either.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Raises:
        InputError: Its labels are not the classes of one question.

    Examples:
        >>> sl.charts.worker_accuracy(sl.aggregate(sl.simulate(tasks=200).votes)).get_ylabel()
        'accuracy'
    """
    return plots.workers(_facts_of(source).workers, "accuracy", ax)


def worker_quality(source: Any, ax: Axes | None = None) -> Axes:
    """Draws each worker's quality, with its 95% interval, against their number of votes.

    Args:
        source: A result whose labels are classes, a label store, or the report of either.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Raises:
        InputError: Its labels are not the classes of one question.

    Examples:
        >>> sl.charts.worker_quality(sl.aggregate(sl.simulate(tasks=200).votes)).get_ylabel()
        'quality'
    """
    return plots.workers(_facts_of(source).workers, "quality", ax)


def confusion(source: Any, ax: Axes | None = None) -> Axes:
    """Draws the share of each label's votes that each answer got, for the most confused classes.

    Args:
        source: A result whose labels are classes, a label store, or the report of either.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Raises:
        InputError: Its labels are not the classes of one question.

    Examples:
        >>> sl.charts.confusion(sl.aggregate(sl.simulate(tasks=200).votes)).get_xlabel()
        'answer'
    """
    return plots.confusion(_facts_of(source).confusion, ax)


def panel(source: Any, ax: Axes | None = None) -> Axes:
    """Draws how alike the mistakes of each two judges are, with each family of near copies side by side.

    Args:
        source: A result, or its report.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Raises:
        InputError: Most workers did not vote on most tasks.

    Examples:
        >>> votes = sl.simulate(tasks=200, workers=5, votes_per_task=5).votes
        >>> len(sl.charts.panel(sl.aggregate(votes)).get_xticks())
        5
    """
    facts = _facts_of(source)
    if not facts.panel or not facts.judges:
        raise InputError("These votes are no panel, in which most workers vote on most tasks. See result.panel.")
    return plots.panel(facts.panel, ax)


def group_rates(source: Any, ax: Axes | None = None) -> Axes:
    """Draws the rate of the largest groups, before and after fairness.

    Args:
        source: The report of `result.report(fair)`, or a label store with groups.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Raises:
        InputError: It has no groups.

    Examples:
        >>> result = sl.aggregate(sl.simulate(tasks=300, classes=2, groups=2).votes, group_col="group")
        >>> report = result.report(sl.fair_crowd(result, epsilon=0.05, positive=1))
        >>> sl.charts.group_rates(report).get_xlabel()
        'positive rate'
    """
    return plots.group_rates(_fairness_of(source), ax)


def trade_off(source: Any, ax: Axes | None = None) -> Axes:
    """Draws the expected cost in accuracy of each gap between groups.

    Args:
        source: The report of `result.report(fair)`, or a label store with groups.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Raises:
        InputError: It has no groups.

    Examples:
        >>> result = sl.aggregate(sl.simulate(tasks=300, classes=2, groups=2).votes, group_col="group")
        >>> report = result.report(sl.fair_crowd(result, epsilon=0.05, positive=1))
        >>> sl.charts.trade_off(report).get_xlabel()
        'gap between groups'
    """
    return plots.trade_off(_fairness_of(source), ax)


def trend(source: Any, ax: Axes | None = None) -> Axes:
    """Draws a store's agreement and its share of rejected rows, by batch.

    Args:
        source: A label store, or its report.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Raises:
        InputError: It is no store.

    Examples:
        >>> store = sl.LabelStore("store")
        >>> _ = store.update(sl.simulate(tasks=200).votes, "monday")
        >>> len(sl.charts.trend(store).get_xticks())
        1
    """
    facts = _facts_of(source)
    if not facts.trend:
        raise InputError("Only a label store has a trend. Pass a store, or its report.")
    return plots.trend(facts.trend, ax)


def _facts_of(source: Any) -> Facts:
    report = source.report() if hasattr(source, "report") else source
    if not isinstance(report, Report):
        raise InputError(
            "These charts are for one question whose answers are classes. See report(), or one of questions."
        )
    return report._facts


def _fairness_of(source: Any) -> FairSummary:
    fairness = _facts_of(source).fairness
    if not fairness or not fairness["groups"]:
        raise InputError("This report has no groups. Pass result.report(fair).")
    return fairness
