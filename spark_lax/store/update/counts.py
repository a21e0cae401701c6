"""What merging a batch with the stored votes found. The counts of all shards add up."""

from __future__ import annotations

from dataclasses import dataclass, fields


@dataclass
class MergeCounts:
    # The distinct pairs of task and worker among the batch's votes, without those of barred workers.
    offered_pairs: int = 0
    # Votes that are new to the store; and those among them that replace another.
    new_votes: int = 0
    changed_votes: int = 0
    withdrawn_votes: int = 0
    # The batch's votes by excluded or erased workers.
    barred_votes: int = 0
    # Rows that a change feed adds and also removes.
    cancelled_rows: int = 0
    # Rows marked as deleted that name another answer than the stored one, which stays.
    mismatched_deletions: int = 0

    # All votes on the tasks that must be decided; and the stored votes on them, which leave the tallies first.
    votes_to_decide: int = 0
    votes_taken_back: int = 0
    # The votes on unchanged tasks, for a fit to all. And how many of either lie on a corrected task.
    other_votes: int = 0
    corrected_votes: int = 0
    other_corrected_votes: int = 0
    new_tasks: int = 0
    # Tasks that changed and get no label; those among them that had one; and those that lack only `min_votes`.
    unlabelled_tasks: int = 0
    lost_labels: int = 0
    too_few_votes: int = 0

    # Gold for tasks that have no label yet; and stored gold whose task has now got one.
    waiting_gold: int = 0
    waiting_gold_used: int = 0

    @staticmethod
    def add(parts: list[MergeCounts]) -> MergeCounts:
        names = [count.name for count in fields(MergeCounts)]
        return MergeCounts(**{name: sum(int(getattr(part, name)) for part in parts) for name in names})
