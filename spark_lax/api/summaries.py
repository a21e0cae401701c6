"""The keys of the dictionaries that `aggregate`, `evaluate` and `compare_methods` give."""

from typing import Any, TypedDict

from spark_lax.kinds.base import FeatureSummary


class CalibrationSummary(TypedDict):
    """Logits are multiplied by `scale` / (1 + `overlap` · (votes − 1)), and the share `doubt` is spread evenly."""

    scale: float
    doubt: float
    overlap: float


class MistypedGold(TypedDict):
    """A gold value that is far from the `mean` of its task's votes."""

    task: str
    gold: float
    mean: float


class HeldOutError(TypedDict):
    """The mean absolute error on held-out gold, with the correction that gold gave and without it."""

    corrected: float
    without_gold: float


class ClassScores(TypedDict):
    """One class against all others. A score is None where it would divide by zero."""

    truths: int
    precision: float | None
    recall: float | None
    f1: float | None


class Scores(TypedDict, total=False):
    """What `evaluate` gives. Which keys there are depends on the kind of answer."""

    # All kinds: the tasks that were scored, and those with a truth that were not.
    tasks: int
    truths_without_label: int
    gold_left_out: int
    # Classes, sets and ratings: the share of labels that are exactly right.
    accuracy: float
    # Classes: the 95% interval of the accuracy.
    accuracy_low: float
    accuracy_high: float
    # Classes and sets.
    macro_f1: float | None
    classes: dict[str, ClassScores]
    # Sets.
    micro_f1: float | None
    precision: float | None
    recall: float | None
    # Numbers and ratings. `coverage` is the share of truths within the labels' intervals.
    mean_absolute_error: float
    root_mean_square_error: float
    bias: float
    coverage: float | None
    # Spans, boxes and paths, which also have `precision` and `recall`. docs/marks.md defines these.
    f1: float | None
    exact_f1: float | None
    overlap_f1: float | None
    mean_iou: float | None
    on_true_path: float
    # Text: the mean over the tasks, and all edits over all true words.
    word_error: float
    corpus_word_error: float
    # Rankings.
    items: int
    spearman: float | None
    # Several questions: the scores of each.
    questions: dict[str, "Scores"]


class MethodScore(TypedDict):
    """A row of `compare_methods`. Each `_low` and `_high` bounds a 95% interval."""

    method: str
    gold_tasks: int
    accuracy: float
    accuracy_low: float
    accuracy_high: float
    behind_best: float
    behind_low: float
    behind_high: float


class RowCounts(TypedDict):
    """What became of the rows of a table of votes."""

    rows_in: int
    votes_counted: int
    rows_rejected: int
    rejected_by_reason: dict[str, int]
    # With several questions, a task counts once for each.
    tasks: int
    tasks_without_label: int
    tasks_with_too_few_votes: int
    abstentions: int
    gold_tasks: int


class _SummaryOfEveryRun(RowCounts):
    method: str
    kind: str
    engine: str
    workers: int
    classes: list[str]
    # With several questions, the lowest of theirs. None where it is undefined.
    krippendorff_alpha: float | None
    # The arguments that would repeat the run.
    settings: dict[str, Any]
    # Seconds, by step.
    timings: dict[str, float]
    notes: list[str]
    warnings: list[str]


class Summary(_SummaryOfEveryRun, total=False):
    """`result.summary`. It holds only what JSON can."""

    # Several questions: the summary of each, which has the keys below.
    questions: dict[str, "Summary"]
    votes_by_class: dict[str, int]
    shards: int
    iterations: int
    converged: bool | None
    # Only where corrections were given.
    corrected_tasks: int
    # Only with a table of tasks: those of them that have no vote yet.
    tasks_without_votes: int
    # Only with features.
    features: FeatureSummary
    # Classes.
    calibration: CalibrationSummary | None
    chosen_because: str | None
    effective_votes: float | None
    near_copies: list[list[str]]
    held_out_accuracy: dict[str, float]
    # Only in what `save` writes and returns.
    evaluation: Scores
    fairness: Any
    threshold: dict[str, float | None]
    # Sets.
    classes_per_task: float
    # Spans and boxes.
    marks: int
    worker_recall: float | None
    worker_precision: float | None
    # Text.
    worker_word_error: float | None
    # Paths.
    mean_vote_depth: float
    # Numbers and ratings.
    wild_votes: int
    held_out_error: HeldOutError | None
    scatter_growth: float
    mistyped_gold: list[MistypedGold]
