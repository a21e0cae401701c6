"""The keys of the dictionaries that `aggregate`, `evaluate` and `compare_methods` give."""

from typing import Any, TypedDict

from spark_lax.kinds.base import FeatureSummary


class CalibrationSummary(TypedDict):
    """Logits are multiplied by `scale` / (1 + `overlap` · (votes − 1)), and the share `doubt` is spread evenly."""

    # The three constants of that formula.
    scale: float
    doubt: float
    overlap: float


class MistypedGold(TypedDict):
    """A gold value that is far from the `mean` of its task's votes."""

    # The task, its gold value, and the mean of its votes.
    task: str
    gold: float
    mean: float


class HeldOutError(TypedDict):
    """The mean absolute error on held-out gold, with the correction that gold gave and without it."""

    # The two errors, in the unit of the answers.
    corrected: float
    without_gold: float


class ClassScores(TypedDict):
    """One class against all others. A score is None where it would divide by zero."""

    # The tasks whose truth has this class.
    truths: int
    # Its scores.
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
    # The text of each warning, if there are any.
    warnings: list[str]
    # Several questions: the scores of each.
    questions: dict[str, "Scores"]


class MethodScore(TypedDict):
    """A row of `compare_methods`. Each `_low` and `_high` bounds a 95% interval."""

    # The method, and the gold tasks that it was scored on.
    method: str
    gold_tasks: int
    # Its accuracy on held-out gold.
    accuracy: float
    accuracy_low: float
    accuracy_high: float
    # How far it is behind the best method, on the same tasks.
    behind_best: float
    behind_low: float
    behind_high: float


class RowCounts(TypedDict):
    """What became of the rows of a table of votes."""

    # The rows that were read: those that counted, and those that are in `rejected`.
    rows_in: int
    votes_counted: int
    rows_rejected: int
    # The rejected rows, by reason.
    rejected_by_reason: dict[str, int]
    # The tasks that got a label. With several questions, a task counts once for each.
    tasks: int
    # The tasks that got none, and those of them that fell short of `min_votes`.
    tasks_without_label: int
    tasks_with_too_few_votes: int
    # The answers that are among `abstain`.
    abstentions: int
    # The tasks that have both votes and gold.
    gold_tasks: int


class _SummaryOfEveryRun(RowCounts):
    # The method that ran, the kind of answer, and "memory" or "spark".
    method: str
    kind: str
    engine: str
    # The workers with a vote that counts.
    workers: int
    # The classes or levels, as text.
    classes: list[str]
    # Agreement beyond chance. With several questions, the lowest of theirs. None where it is undefined.
    krippendorff_alpha: float | None
    # The arguments that would repeat the run.
    settings: dict[str, Any]
    # Seconds, by step.
    timings: dict[str, float]
    # What the run decided or inferred, and the text of each warning.
    notes: list[str]
    warnings: list[str]


class Summary(_SummaryOfEveryRun, total=False):
    """`result.summary`. It holds only what JSON can."""

    # Several questions: the summary of each, which has the keys below.
    questions: dict[str, "Summary"]
    # The votes that counted, by class.
    votes_by_class: dict[str, int]
    # The shards, the passes of the method, and whether one that iterates came to rest.
    shards: int
    iterations: int
    converged: bool | None
    # Only where corrections were given: the tasks that they fixed.
    corrected_tasks: int
    # Only with a table of tasks: those of them that have no vote yet.
    tasks_without_votes: int
    # Only with features: what was learnt from them.
    features: FeatureSummary
    # Classes: how confidence was scaled.
    calibration: CalibrationSummary | None
    # Classes: why `auto` chose its method.
    chosen_because: str | None
    # A panel: the number of independent voters that it is worth, and the sets of workers who copy one another.
    effective_votes: float | None
    near_copies: list[list[str]]
    # Classes, with gold: the cross-validated accuracy of each method that was tried.
    held_out_accuracy: dict[str, float]
    # Only in what `save` writes and returns: the results of its `truth`, `fair` and `accuracy`.
    evaluation: Scores
    fairness: Any
    threshold: dict[str, float | None]
    # Sets: the mean size of a label.
    classes_per_task: float
    # Spans and boxes: the marks in all votes, and the crowd's mean recall and precision.
    marks: int
    worker_recall: float | None
    worker_precision: float | None
    # Text: the crowd's mean distance from the labels.
    worker_word_error: float | None
    # Paths: the mean number of levels in a vote.
    mean_vote_depth: float
    # Numbers and ratings: the votes that were taken for outliers.
    wild_votes: int
    # Numbers and ratings, with gold: the error on held-out gold.
    held_out_error: HeldOutError | None
    # Numbers: 0 if the votes scatter alike at every size, and 1 if in proportion to it.
    scatter_growth: float
    # Numbers and ratings: the gold values that were not learnt from.
    mistyped_gold: list[MistypedGold]
