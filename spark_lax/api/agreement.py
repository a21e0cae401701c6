"""`agreement`"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from spark_lax.core.agreement import FEATURES
from spark_lax.core.counts import CELLS
from spark_lax.core.value_shard import opened
from spark_lax.engines.base import Table
from spark_lax.engines.files import PathLike
from spark_lax.engines.tables import presented
from spark_lax.errors import InputError
from spark_lax.kinds.base import Kind, parse_answers
from spark_lax.kinds.registry import SINGLE, kind_named
from spark_lax.methods.agreeing import LEVELS
from spark_lax.reliability.tables import Agreed
from spark_lax.require import require_whole_number
from spark_lax.sharding import checks
from spark_lax.sharding.opening import VoteOptions, open_votes
from spark_lax.sharding.questions import all_questions
from spark_lax.sharding.shards import VoteShards
from spark_lax.sharding.shuffle import NO_QUESTION
from spark_lax.steps import Steps, log
from spark_lax.votes.columns import NOTES, Column, VoteColumns, class_column
from spark_lax.votes.counting import Counting
from spark_lax.votes.names import own_name
from spark_lax.wording import listed

if TYPE_CHECKING:
    from spark_lax.report.html import Page

KIND_OF_LEVEL = dict(zip(LEVELS, (SINGLE, "ordinal", "numeric", "multi", "multi"), strict=True))
_OTHER_NAMES = {"set": "sets", "masi": "sets", "multi": "sets", "numeric": "interval", SINGLE: "nominal"}


class Agreement:
    """On Spark, `pairs` reads shards that stay held until `release()` or the end of a `with` block."""

    def __init__(
        self, found: dict[str, Agreed], columns: VoteColumns, pair_workers: int, summary: dict[str, Any]
    ) -> None:
        self._found, self._columns, self._pair_workers, self.summary = found, columns, pair_workers, summary
        self._shards = next(iter(found.values())).shards

    @cached_property
    def classes(self) -> Any:
        """Each class against all others."""
        return self._shards.engine.frame(self._table("classes"))

    @cached_property
    def workers(self) -> Any:
        """Each worker against the others who voted on the same tasks."""
        return self._shards.engine.frame(self._table("workers"))

    @cached_property
    def pairs(self) -> Any:
        """Cohen's kappa of each `worker` and `other`, on the tasks that both voted on."""
        return self._shards.engine.frame(self._table("pairs"))

    def report(self) -> "Page":
        from spark_lax.report.agreement import agreement_sheet

        return agreement_sheet(self.summary, self._found, self._pair_workers)

    def release(self) -> None:
        self._shards.cache.release()

    def _table(self, name: str) -> Table:
        columns = self._columns
        first = class_column(columns.label) if name == "classes" else columns.worker

        def shown(found: Agreed) -> Table:
            table = found.pairs(self._pair_workers) if name == "pairs" else getattr(found, name)()
            names: dict[str, Column | str] = {each: own_name(each, [first.name]) for each in table.names}
            names |= {"other": first.named(str(names["other"]))} if name == "pairs" else {}
            return presented(table, names | {table.names[0]: first}, is_sorted=name != "classes")

        tables = {question: shown(each) for question, each in self._found.items()}
        return all_questions(tables, columns.question) if columns.question else tables[NO_QUESTION]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def __repr__(self) -> str:
        alpha = self.summary["alpha"]
        return f"<Agreement, {self.summary['level']}: alpha {'undefined' if alpha is None else format(alpha, '.3f')}>"

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()


def agreement(
    votes: Any,
    *,
    level: str = "nominal",
    task_col: str = "task",
    worker_col: str = "worker",
    label_col: str | list[str] = "label",
    time_col: str | None = None,
    question_col: str | None = None,
    order: Sequence[Any] | None = None,
    label_separator: str | None = None,
    decimal: str | None = None,
    abstain: Any = None,
    pair_workers: int = 200,
    shards: int | None = None,
    seed: int = 0,
    scratch: PathLike | None = None,
) -> Agreement:
    """Krippendorff's alpha, Fleiss' kappa, Gwet's AC1 and Cohen's kappa, each with a 95% interval (docs/agreement.md).

    Args:
        level: "nominal", "ordinal", "interval", or for sets of classes "sets" (MASI) or "jaccard".
        question_col: Each question is measured on its own. The summary then leads with that of the lowest alpha.
        pair_workers: `pairs` is among this many of the busiest workers.
    """
    if (level := level_named(level)) not in LEVELS:
        raise InputError(f"There is no level {level!r}. Choose one of: {listed(LEVELS)}.")
    require_whole_number("pair_workers", pair_workers, 2, 100_000)
    kind = kind_named(KIND_OF_LEVEL[level], {"order": order, "label_separator": label_separator, "decimal": decimal})
    options = VoteOptions(
        task_col=task_col,
        worker_col=worker_col,
        label_col=label_col,
        time_col=time_col,
        question_col=question_col,
        counting=Counting.of(abstain),
        shards=shards,
        seed=seed,
        scratch=scratch,
    )
    table, steps = open_votes(votes, options, kind.answers), Steps()
    columns = replace(table.columns, gold=None)
    table = replace(table, rows=replace(table.rows, columns=columns))
    cache = table.new_cache()
    with cache.released_on_error(), steps.step("agreement", "Measuring the agreement"):
        sharded = table.shard(cache)
        each = {
            name: _measured(one, kind, level, columns.label, pair_workers) for name, one in sharded.questions.items()
        }
    summaries = {name: summary for name, (_, summary) in each.items()}
    summary = dict(min(summaries.values(), key=lambda one: 2 if one["alpha"] is None else one["alpha"]))
    if columns.question:
        summary |= {
            lines: [f"{name}: {line}" for name, one in summaries.items() for line in one[lines]]
            for lines in ("notes", "warnings")
        }
        summary["questions"] = summaries
    for warning in summary["warnings"]:
        log.warning(warning)
    found = {name: one for name, (one, _) in each.items()}
    return Agreement(found, columns, pair_workers, summary | {"timings": steps.seconds})


def level_named(name: str) -> str:
    return _OTHER_NAMES.get(name, name) if isinstance(name, str) else name


def _measured(
    shards: VoteShards, kind: Kind[Any], level: str, label: Column, pair_workers: int
) -> tuple[Agreed, dict[str, Any]]:
    notes, order = list(label.notes.get(NOTES, [])), None
    warnings = [
        str(line).replace("kind='multi' (--kind multi)", "level='sets' (--level sets)")
        for line in checks.warnings_about(shards.summary, shards.vocabulary)
    ]
    warnings = [
        line.replace("kind='numeric' (--kind numeric)", "level='interval' (--level interval)") for line in warnings
    ]
    if not kind.answers.is_class:
        shards, reading = parse_answers(kind, shards, label)
        notes, order = [*notes, *reading.notes], reading.settings.get("order")
    else:
        shards = replace(shards, parts=shards.parts.map(lambda each: (each[0], opened(each[1]))))
    found = Agreed.of(replace(shards, row_width=CELLS + FEATURES**2), level, order)
    summary = found.summary()
    notes += [f"pairs has the {pair_workers:,} busiest workers; pair_workers= takes more."] * (
        summary["workers"] > pair_workers
    )
    return found, summary | {"notes": notes + summary["notes"], "warnings": warnings + summary["warnings"]}
