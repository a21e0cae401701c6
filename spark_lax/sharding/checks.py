"""Refusals and warnings about a table of votes as a whole."""

import re
from collections.abc import Iterator, Sequence

from spark_lax import limits
from spark_lax.core.counts import Counts, SummedCounts
from spark_lax.core.shard import Vocabulary
from spark_lax.errors import InputError, InputWarning, ReliabilityWarning, SparkLaxWarning
from spark_lax.votes.choices import SEVERAL
from spark_lax.votes.columns import VoteColumns
from spark_lax.votes.hints import (
    are_like_quantities,
    example_of_several,
    missing_value_code,
    other_kind,
    too_many_classes,
)
from spark_lax.votes.repeats import REPEAT
from spark_lax.votes.spelling import folded, spelling_key
from spark_lax.votes.summary import VoteSummary
from spark_lax.wording import counted, listed

_FEWEST_ID_LIKE = 30
# Among more workers than this, ids are made by a machine, and may differ in case by chance.
_MOST_TYPED_IDS = 1_000
_FAILURE = (
    r"(\w+[ _-]?)?(error|exception)(\W.*)?|err|refus(al|ed?)|abstain(ed)?|time[d ]*[ _-]?out|unpars\w+|rate.?limit\w*"
)
# Such as "no error", "has_error" and "terror", which are verdicts although they end like a failure.
_VERDICT = r"(no|not|has|without|t)[ _-]?e"
_USE_MULTI = " For answers with several choices, pass kind='multi' (--kind multi)."


def require_votes(summary: VoteSummary) -> None:
    if not summary.votes:
        reasons = listed(f"{reason}: {count:,}" for reason, count in summary.rejected.items())
        hint = _USE_MULTI if summary.rejected[SEVERAL] else ""
        raise InputError(f"No row is a usable vote ({reasons}). Check the task, worker and label columns.{hint}")


def check_votes(summary: VoteSummary, columns: VoteColumns, known_classes: Sequence[str]) -> None:
    if len(summary.class_votes) > limits.MAX_CLASSES:
        raise too_many_classes(list(summary.class_votes))
    new_classes = sorted(summary.class_votes.keys() - set(known_classes))
    if len(new_classes) >= _FEWEST_ID_LIKE and len(new_classes) > 0.8 * summary.votes:
        raise InputError(
            f"Column '{columns.label.name}' has {len(new_classes):,} different values in {summary.votes:,} votes "
            f"({listed(new_classes[:3])}, ...), so it looks like an id or free text. "
            "Name the column of classes with label_col= (--label-col)." + other_kind(new_classes[:50])
        )
    unknown_priors = sorted(summary.prior_classes.keys() - summary.class_votes.keys() - set(known_classes))
    if unknown_priors and not summary.prior_classes.keys() & summary.class_votes.keys():
        raise InputError(
            f"The prior is for the class '{unknown_priors[0]}', which nobody voted for. "
            f"Name one of: {listed(sorted(summary.class_votes))}."
        )


def check_gold(summary: VoteSummary) -> None:
    if summary.corrections_without_votes and not summary.corrected_tasks:
        raise InputError(
            f"None of the {counted(summary.corrections_without_votes, 'corrected task')} has a vote. "
            "Check that the corrections spell their tasks as the votes do."
        )
    if not summary.gold_tasks and (summary.gold_without_votes or not summary.corrected_tasks):
        raise InputError(
            f"None of the {counted(summary.gold_without_votes, 'gold task')} has a vote. "
            "Check that the gold table spells its tasks as the votes do."
        )
    if not summary.gold_classes.keys() & summary.class_votes.keys() and len(summary.gold_classes) > 1:
        raise InputError(
            f"The gold labels ({listed(sorted(summary.gold_classes))}) share no class with the votes "
            f"({listed(sorted(summary.class_votes))}). Spell the classes the same way in both."
        )


def too_many_groups(name: str) -> InputError:
    return InputError(
        f"Column '{name}' has so many different values that it looks like an id; the limit is "
        f"{limits.MAX_GROUPS:,} groups. Name a column of groups with group_col= (--group-col)."
    )


def warnings_about(summary: VoteSummary, vocabulary: Vocabulary) -> list[SparkLaxWarning]:
    texts = [*_about_classes(summary, vocabulary), *_about_rows(summary)]
    warnings: list[SparkLaxWarning] = [InputWarning(text) for text in texts]
    if summary.class_votes and not summary.paired_votes:
        warnings.append(ReliabilityWarning("No task has two votes, so workers cannot be checked against each other."))
    return warnings


def _about_classes(summary: VoteSummary, vocabulary: Vocabulary) -> Iterator[str]:
    first_spellings: dict[object, str] = {}
    for name in vocabulary.classes:
        other = first_spellings.setdefault(spelling_key(name.strip()), name)
        if other != name:
            yield f"'{other}' and '{name}' are counted as different classes. If they are one, spell them alike."
            break
    if only_in_gold := sorted(summary.gold_classes.keys() - summary.class_votes.keys()):
        what = "gold labels or corrections" if summary.corrected_tasks else "gold labels"
        yield (
            f"Nobody voted for these {what}: {listed(only_in_gold)}. Check their spelling. Each counts as a class "
            "of its own, so leave the cell empty where the answer is not known."
        )
    if example := example_of_several(summary.class_votes):
        yield f"'{example[:60]}' is counted as one class.{other_kind([example, *summary.class_votes])}"
    elif are_like_quantities(summary.class_votes):
        count = len(summary.class_votes)
        yield f"The labels are {count:,} different numbers, and count as classes.{other_kind(summary.class_votes)}"


def _about_rows(summary: VoteSummary) -> Iterator[str]:
    if summary.rejected[REPEAT] > summary.votes:
        yield (
            "Most rows repeat a task and worker, and were rejected. Check that these two columns are the right ones; "
            "for a judge that is sampled several times, pass repeats='all' (--repeats all); for several questions, "
            "question_col= (--question-col)."
        )
    if summary.tasks_with_too_few:
        yield f"{counted(summary.tasks_with_too_few, 'task')} had fewer than min_votes, and got no label."
    if unvoted_tasks := summary.tasks_without_votes - summary.tasks_with_too_few:
        yield f"{counted(unvoted_tasks, 'task')} had no usable vote, and got no label."
    if summary.gold_without_votes:
        yield f"{counted(summary.gold_without_votes, 'gold task')} had no vote, and got no label."
    if summary.corrections_without_votes:
        yield f"{counted(summary.corrections_without_votes, 'corrected task')} had no vote, and got no label."
    if summary.rejected[SEVERAL]:
        yield f"{counted(summary.rejected[SEVERAL], 'row')} did not count.{_USE_MULTI}"


def failures_counted(summary: VoteSummary) -> list[SparkLaxWarning]:
    """Warns of classes such as "error" or "timeout", which a judge gives when it has no verdict, and of -1."""
    names = [
        name
        for name in sorted(summary.class_votes)
        if re.fullmatch(_FAILURE, name.strip()[:200], re.IGNORECASE) and not re.match(_VERDICT, name, re.IGNORECASE)
    ]
    if code := missing_value_code(summary.class_votes):
        return [
            InputWarning(
                f"{code} counts as a class, with {counted(summary.class_votes[code], 'vote')}. If it stands for no "
                f"answer, pass abstain={code} (--abstain {code}); if it is a class, pass abstain=[] (--abstain '')."
            ),
            *_failure_warnings(names),
        ]
    return _failure_warnings(names)


def _failure_warnings(names: list[str]) -> list[SparkLaxWarning]:
    if not names:
        return []
    advice = "If they are no verdicts, name them with abstain= (--abstain); if they are, pass abstain=[]."
    return [InputWarning(f"These classes are named like a failure, and count as votes: {listed(names, 5)}. {advice}")]


def workers_spelled_twice(counts: SummedCounts) -> list[SparkLaxWarning]:
    if not isinstance(counts, Counts) or counts.size > _MOST_TYPED_IDS:
        return []
    spellings: dict[object, list[str]] = {}
    for name in sorted(counts.workers.to_pylist()):
        spellings.setdefault(folded(name), []).append(f"'{name}'")
    twins = [" and ".join(names) for names in spellings.values() if len(names) > 1]
    if not twins:
        return []
    return [InputWarning(f"These count as different workers: {listed(twins, 5)}. If they are one, spell them alike.")]
