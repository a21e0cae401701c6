"""What the calls of a label store return. Each is a plain dict that can be written as JSON."""

from typing import Any, NotRequired, TypedDict

from spark_lax.formats.store import CommitKind


class AgreementDrop(TypedDict):
    """A worker who agrees with the labels far less in this batch than before it."""

    # The worker, their agreement before the batch and in it, and their votes in it.
    worker: str
    agreement_before: float
    agreement_now: float
    votes: int
    # Only with several questions.
    question: NotRequired[str]


class BatchSummary(TypedDict):
    """What one batch did. A batch that an earlier release stored lacks the keys that came later."""

    # The id that it was given.
    batch_id: str
    # The batch was already stored, and this is its summary from then.
    replayed: bool
    # The method, and "memory" or "spark".
    method: str
    engine: str

    # The batch's rows. `rows_in` is the sum of the next four.
    rows_in: int
    votes_counted: int
    votes_already_stored: int
    rows_rejected: int
    rows_deleted: int
    # The rejected rows, by reason.
    rejected_by_reason: dict[str, int]
    # Stored votes that got another answer or time, and those that were taken back.
    votes_changed: int
    votes_withdrawn: int

    # The tasks that the batch decided, and what `changes()` would list of them.
    tasks: int
    new_tasks: int
    labels_changed: int
    labels_removed: int
    # Those that fall short of `min_votes`, and those with gold.
    tasks_with_too_few_votes: int
    gold_tasks: int
    # Agreement beyond chance on those tasks: the lowest of any question, and that of each.
    krippendorff_alpha: float | None
    agreement_by_question: NotRequired[dict[str, float]]
    # Up to 50 workers whose agreement fell by 0.15 or more and by 3.5 standard errors, on at least 20 votes.
    agreement_dropped: list[AgreementDrop]
    # The number of shards, and how confidence was scaled.
    shards: int | None
    calibration: dict[str, float] | None

    # The whole store, after the batch.
    store_tasks: int
    store_votes: int
    workers: int
    classes: list[str]
    # The summary of the fairness rule, if the store has one.
    fairness: dict[str, Any] | None
    # For single classes: an estimate of how many labels a refresh would change, from a sample of 10,000 votes.
    refresh_would_change: int | None

    # Of `exclude`, `include` and `erase`. Erased workers are not among them.
    named_workers: NotRequired[list[str]]
    # What the run decided or inferred, and the text of each warning.
    notes: list[str]
    warnings: list[str]
    # Seconds, by step.
    timings: dict[str, float]


class HistoryEntry(TypedDict):
    """One commit of a store."""

    # Its number, what it did, its id, and its time in UTC.
    commit: int
    kind: CommitKind
    batch_id: str | None
    committed_at: str
    # A `BatchSummary` for a commit that has a batch id.
    summary: dict[str, Any]
    # False for a batch that was rolled back.
    current: bool
    # Whether `at` and `roll_back` can still reach it.
    readable: bool


class StoreSummary(TypedDict):
    """What a store holds now."""

    # Its size and its classes.
    batches: int
    tasks: int
    votes: int
    workers: int
    classes: list[str]
    # The type of each of the user's columns, as SQL spells it. Empty until a batch has had a vote.
    columns: dict[str, str]
    # The version that was last read, of each table that the store follows.
    sources: dict[str, int | None]


class CleanUpSummary(TypedDict):
    """What a clean-up did."""

    # The batches' folders that were merged into one, and the folders that were deleted.
    segments_compacted: int
    attempts_removed: int


class PublishSummary(TypedDict):
    """The rows of the table of labels that a `publish` changed."""

    # The rows, by what happened to them.
    inserted: int
    updated: int
    deleted: int
