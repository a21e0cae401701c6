"""Refusals and warnings about a table of votes as a whole."""

from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_lax import limits
from spark_lax.core.packing import too_many_classes
from spark_lax.core.shard import Space
from spark_lax.core.survey import REPEAT, Survey
from spark_lax.core.text import spelling_key
from spark_lax.engine.layout import Layout
from spark_lax.errors import InputError, counted, listed
from spark_lax.methods.base import Method

_PEEK_ROWS = 5 * limits.MAX_CLASSES
_FEWEST_ID_LIKE = 30


def peek_at_labels(rows: DataFrame) -> None:
    """Catches a column of ids or free text before a large table is shuffled."""
    labels = rows.select("label").coalesce(1).limit(_PEEK_ROWS)
    distinct, example = labels.agg(F.count_distinct("label"), F.max("label")).take(1)[0]
    if distinct > limits.MAX_CLASSES:
        raise too_many_classes([example])


def check_votes(survey: Survey, layout: Layout, known_classes: Sequence[str]) -> None:
    if not survey.votes:
        reasons = listed(f"{reason}: {count:,}" for reason, count in survey.rejected.items())
        raise InputError(f"No row is a usable vote ({reasons}). Check the task, worker and label columns.")
    if len(survey.class_votes) > limits.MAX_CLASSES:
        raise too_many_classes(list(survey.class_votes))
    new_classes = sorted(survey.class_votes.keys() - set(known_classes))
    if len(new_classes) >= _FEWEST_ID_LIKE and len(new_classes) > 0.8 * survey.votes:
        raise InputError(
            f"Column '{layout.label.name}' has {len(new_classes):,} different values in {survey.votes:,} votes "
            f"({listed(new_classes[:3])}, ...), so it looks like an id or free text. "
            "Name the column of classes with label_col= (--label-col)."
        )
    for name in sorted(survey.prior_classes.keys() - survey.class_votes.keys() - set(known_classes))[:1]:
        if not survey.prior_classes.keys() & survey.class_votes.keys():
            raise InputError(
                f"The prior is for the class '{name}', which nobody voted for. "
                f"Name one of: {listed(sorted(survey.class_votes))}."
            )


def check_gold(survey: Survey) -> None:
    if not survey.gold_tasks:
        raise InputError(
            f"None of the {counted(survey.gold_without_votes, 'gold task')} has a vote. "
            "Check that the gold table spells its tasks as the votes do."
        )
    if not survey.gold_classes.keys() & survey.class_votes.keys() and len(survey.gold_classes) > 1:
        raise InputError(
            f"The gold labels ({listed(sorted(survey.gold_classes))}) share no class with the votes "
            f"({listed(sorted(survey.class_votes))}). Spell the classes the same way in both."
        )


def too_many_groups(name: str) -> InputError:
    return InputError(
        f"Column '{name}' has so many different values that it looks like an id; the limit is "
        f"{limits.MAX_GROUPS:,} groups. Name a column of groups with group_col= (--group-col)."
    )


def worker_limit(method: Method, space: Space) -> int | None:
    """The most workers that a method can take, if it has a limit."""
    if not method.has_confusion:
        return limits.MAX_ITERATED_WORKERS if method.iterates else None
    if space.class_count > limits.MAX_CONFUSION_CLASSES:
        return 0
    return min(limits.MAX_ITERATED_WORKERS, limits.MAX_CONFUSION_CELLS // cells_per_worker(method, space))


def cells_per_worker(method: Method, space: Space) -> int:
    slots = space.group_slots if method.by_group else 1
    return max(slots * space.class_count**2, 1) if method.has_confusion else 1


def too_large(method: Method, space: Space) -> InputError:
    if not method.has_confusion:
        limit = f"{limits.MAX_ITERATED_WORKERS:,} workers"
    else:
        by_group = " × (groups + 1)" if method.by_group else ""
        limit = (
            f"{limits.MAX_CONFUSION_CLASSES} classes and {limits.MAX_CONFUSION_CELLS:,} cells (workers × classes²"
            f"{by_group}); with {space.class_count:,} classes that is {worker_limit(method, space):,} workers"
        )
    return InputError(f"These votes are too large for {method.name}, which takes {limit}. Use la-twopass.")


def warnings_about(survey: Survey, space: Space) -> list[str]:
    warnings = []
    spellings: dict[object, str] = {}
    for name in space.classes:
        other = spellings.setdefault(spelling_key(name.strip()), name)
        if other != name:
            warnings.append(
                f"'{other}' and '{name}' are counted as different classes. If they are one, spell them alike."
            )
            break
    if survey.rejected[REPEAT] > survey.votes:
        warnings.append(
            "Most rows repeat a task and worker, and were rejected. Check that these two columns are the right ones."
        )
    if survey.tasks_without_votes:
        warnings.append(f"{counted(survey.tasks_without_votes, 'task')} had no usable vote, and got no label.")
    if survey.gold_without_votes:
        warnings.append(f"{counted(survey.gold_without_votes, 'gold task')} had no vote, and got no label.")
    if unvoted := sorted(survey.gold_classes.keys() - survey.class_votes.keys()):
        warnings.append(f"Nobody voted for these gold labels: {listed(unvoted)}. Check their spelling.")
    if not survey.paired_votes:
        warnings.append("No task has two votes, so workers cannot be checked against each other.")
    return warnings
