"""The main entry point. A call goes through these, in order:

    sharding.opening.open_votes     finds the columns; reads no rows
    pipeline.choices                turns `method` into one method, or the candidates of "auto"
    pipeline.fitting.fit_votes      runs the next two
    sharding.shuffle                the one shuffle by task; `votes.packing` makes each partition a `Shard` of arrays
    Kind.solve, then Method.fit     sums counts for each worker over the shards, once or for each EM iteration
    pipeline.run.Run.labels         lazily, for each shard: `Kind.labels`, which for classes ends in `core.vote`

So what is fitted is a small table of counts. The labels are computed from it when they are read.
"""

from collections.abc import Sequence
from typing import Any, Unpack, cast, overload

import pyarrow as pa

from spark_lax.api.arguments import AggregateArguments, DecimalMark, KindName, MethodName, Repeats
from spark_lax.api.frames import AnyTable, ArrowStream, Frame
from spark_lax.api.model import Model
from spark_lax.api.result import Result
from spark_lax.api.summaries import Summary
from spark_lax.engines.base import Table
from spark_lax.engines.files import PathLike
from spark_lax.errors import ArgumentWarning, InputError
from spark_lax.formats.model import ModelState
from spark_lax.kinds.registry import split_settings
from spark_lax.methods.base import AUTO
from spark_lax.pipeline.anonymous import choose_without_ids
from spark_lax.pipeline.choices import choose_candidates, unused_arguments
from spark_lax.pipeline.fitting import fit_votes
from spark_lax.pipeline.priors import as_prior
from spark_lax.pipeline.summary import as_summary, describe_run
from spark_lax.pipeline.tasks import describe_tasks, open_tasks, with_a_worker
from spark_lax.sharding.known_column import with_known_column
from spark_lax.sharding.opening import VoteOptions, open_votes
from spark_lax.steps import Steps, announce
from spark_lax.votes.anonymous import is_anonymous
from spark_lax.votes.columns import VoteColumns
from spark_lax.votes.counting import Counting
from spark_lax.votes.spelling import text_of
from spark_lax.wording import no_effect


@overload
def aggregate(votes: Frame, **arguments: Unpack[AggregateArguments]) -> Result[Frame]: ...
@overload
def aggregate(votes: ArrowStream | Table, **arguments: Unpack[AggregateArguments]) -> Result[pa.Table]: ...
def aggregate(
    votes: AnyTable,
    *,
    method: MethodName | None = None,
    task_col: str | Sequence[str] = "task",
    worker_col: str = "worker",
    label_col: str | Sequence[str] = "label",
    time_col: str | None = None,
    group_col: str | Sequence[str] | None = None,
    gold: AnyTable | None = None,
    gold_col: str | None = None,
    prior: Model | None = None,
    shards: int | None = None,
    seed: int = 0,
    calibrate: bool = True,
    prior_col: str | None = None,
    positive: Any = None,
    scratch: PathLike | None = None,
    abstain: Any = None,
    min_votes: int = 1,
    repeats: Repeats = "latest",
    exclude: Any = None,
    question_col: str | None = None,
    kind: KindName = "single",
    order: Sequence[Any] | None = None,
    max_labels: int | None = None,
    min_confidence: float | None = None,
    label_separator: str | None = None,
    decimal: DecimalMark | None = None,
    tasks: AnyTable | None = None,
    keep: str | Sequence[str] | None = None,
    features: str | Sequence[str] | None = None,
    corrections: AnyTable | PathLike | None = None,
    **settings: Any,
) -> Result[Any]:
    """Turns a table with one row for each vote into one label for each task, and a quality for each worker.

    The default for classes is LA-twopass, from Yang et al., "A Lightweight, Effective and Efficient Model for Label
    Aggregation in Crowdsourcing". docs/methods.md describes the other methods, and docs/answers.md the other kinds.

    Args:
        votes: A Spark, pandas or Polars DataFrame, or a pyarrow Table; the results are frames of the same kind. Any
            other table with `__arrow_c_stream__`, such as DuckDB's, gives pyarrow Tables.
        method: How the votes are weighed. By default "la-twopass" for single classes, and for another kind the method
            that has its name. "auto" chooses one. Every kind has "majority"; numbers and ratings also have "mean" and
            "median", and text has "medoid", which chooses one of the answers.
        task_col: The column of tasks, or a list of columns that together name a task, such as ["prompt", "system"].
        worker_col: The column of workers.
        label_col: The column of answers, or a list with a column for each of several questions.
        time_col: The column of times. It orders the tasks, and picks the latest of a worker's repeated votes.
        group_col: A column that is the same on all of a task's votes, or a list of such columns to cross. It is
            carried into `labels`, and "bayes" learns separately for each group.
        gold: Known labels, as a table of task and label. They inform the workers' qualities, and are kept as labels.
        gold_col: The column of `gold` that holds the known labels, where it has several that could.
        prior: An earlier model to continue from.
        shards: The number of shards of whole tasks. By default there is one for each 1,000,000 rows.
        seed: Orders the tasks and settles ties.
        calibrate: For single classes, whether to temper `confidence` and, given 20 gold tasks or more, make it match
            the accuracy on them.
        prior_col: For "bayes", a column with a classifier's probability of `positive`, or its map of probabilities.
        positive: The class whose probability `prior_col` holds.
        scratch: A path for Spark's intermediate files, on platforms where it may not cache.
        abstain: One or several answers that are no votes, such as a refusal or an error.
        min_votes: A task with fewer votes gets no label.
        repeats: Which of a worker's answers on one task count. "latest" and "first" keep one, by `time_col`, and
            "all" shares the worker's one vote among them.
        exclude: One or several workers whose votes do not count.
        question_col: The column of questions. Each question gets its own classes and its own qualities.
        kind: The kind of answer: "single" for one class, "multi" for a set of classes, "ordinal" for a rating, or
            "numeric" for a quantity. "spans" and "boxes" for lists of marks, "text" for free text, and "path" for a
            node of a taxonomy are described in docs/marks.md.
        order: For "ordinal", the levels from low to high. Numbers and ordered categoricals need none.
        max_labels: For "multi", the most classes that a task can get.
        min_confidence: For "spans" and "boxes", objects are kept if they are likelier than this; the default is 0.5.
            Lower it for recall and raise it for precision. For "path", a label goes as deep as this allows.
        label_separator: For "multi", what stands between the classes of an answer that is text. For "path", what
            stands between its levels, if not ">".
        decimal: The decimal mark of numbers that are text, where they do not show it.
        tasks: A table with one row for each task, from which `keep` and `features` take their columns. It may name
            tasks that have no vote yet, which `next_votes` then asks about first.
        keep: Columns of `tasks`, or else of the votes, to carry into the labels, the queues and the report.
        features: Numeric columns of `tasks`, or else of the votes, or a column of vectors: embeddings, or a
            classifier's probabilities. A cross-fitted linear model of them gives each task a prior, whose weight is
            learnt. With features, votes without a column of workers are taken for one worker's.
        corrections: An expert's answers on doubtful tasks: the file of `save_review` once it is filled in, or a table
            of task and `correction` or label. They are kept as labels and inform the workers' qualities. Unlike gold,
            they are no sample of all tasks, so nothing is calibrated or measured on them.
        **settings: The method's own settings, such as `alpha` and `beta` (docs/methods.md).

    Returns:
        The result, whose tables are `labels`, `workers` and `rejected`.

    Raises:
        InputError: A column is missing, an argument is wrong, no row is a vote, or the votes are past a limit.

    Examples:
        >>> rows = [(1, "a", "cat"), (1, "b", "cat"), (1, "c", "dog"), (2, "a", "dog"), (2, "b", "dog")]
        >>> votes = pd.DataFrame(rows, columns=["task", "worker", "label"])
        >>> sl.aggregate(votes).labels[["task", "label", "votes"]]
           task label  votes
        0     1   cat      3
        1     2   dog      2
    """
    kind_settings = {
        "order": order,
        "max_labels": max_labels,
        "label_separator": label_separator,
        "decimal": decimal,
        "min_confidence": min_confidence,
    }
    answer_kind, method_settings = split_settings(kind, settings | kind_settings)
    options = VoteOptions(
        task_col=task_col,
        worker_col=worker_col,
        label_col=label_col,
        time_col=time_col,
        group_col=group_col,
        prior_col=prior_col,
        question_col=question_col,
        positive=None if positive is None else text_of(positive),
        counting=Counting.of(abstain, min_votes, repeats, exclude),
        shards=shards,
        seed=seed,
        scratch=scratch,
    )
    table = votes if features is None else with_a_worker(votes, worker_col)
    opened = open_votes(table, options, answer_kind.answers)

    priors = _priors_by_question(prior, opened.columns)
    if gold is not None and gold_col is not None:
        gold = with_known_column(opened.engine.table(gold, "gold"), gold_col, "gold")
    has_gold = gold is not None or opened.columns.gold is not None
    argument_warnings = []
    if is_anonymous(opened.columns):
        # Without worker ids there are no qualities to learn.
        plain = choose_without_ids(answer_kind, method, method_settings, opened.columns)
        method = cast(MethodName, plain.method)
        method_settings = plain.settings
        argument_warnings = plain.warnings
    candidates = choose_candidates(answer_kind, method, method_settings, opened.columns, priors, has_gold)

    steps = Steps()
    run = fit_votes(
        opened,
        answer_kind,
        candidates,
        gold=gold,
        corrections=corrections,
        tasks=open_tasks(opened, tasks, keep, features),
        priors=priors,
        calibrate=calibrate,
        steps=steps,
    )

    requested_method = AUTO if method == AUTO else candidates[0].name
    description = describe_run(run, requested_method, steps.seconds)
    description.warnings += argument_warnings + unused_arguments(opened, answer_kind, method, candidates, calibrate)
    if gold is None and gold_col is not None:
        description.warnings.append(ArgumentWarning(no_effect("gold_col", "there is no gold")))
    description.extend(describe_tasks(run, method))
    announce(description.warnings)

    model = Model(opened.engine, run.model_state(priors))
    result = Result[Any](run, model, cast(Summary, as_summary(description)))
    if opened.engine.name == "memory" and not isinstance(votes, Table) and result.summary["rows_rejected"]:
        # The rejected rows are copied now, because the user may go on to correct their frame in place.
        _ = result.rejected
    return result


def _priors_by_question(prior: Model | None, columns: VoteColumns) -> dict[str, ModelState]:
    if prior is None:
        return {}
    if not isinstance(prior, Model):
        raise InputError(f"prior is a {type(prior).__name__}. Give result.model, or what load_model returns.")
    if bool(prior.questions) != bool(columns.question):
        raise InputError(
            "Only one of the prior and the votes has questions. Give question_col=, or one of prior.questions."
        )
    return {question: as_prior(state) for question, state in prior._states.items()}
