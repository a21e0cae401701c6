"""From sharded votes to the result of each question, and of all."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from spark_lax.api.model import Model
from spark_lax.api.result import KindResult, QuestionsResult, Result
from spark_lax.core.probabilities import UNCALIBRATED
from spark_lax.engines.base import Table
from spark_lax.fitting.checks import failures_counted, workers_spelled_twice
from spark_lax.fitting.fitted import Fitted
from spark_lax.fitting.fitted_kind import FittedKind
from spark_lax.fitting.packing import NO_QUESTION
from spark_lax.fitting.priors import widened
from spark_lax.fitting.question_tables import QuestionTables
from spark_lax.fitting.result_tables import KindTables, ResultTables
from spark_lax.fitting.sharding import Sharded
from spark_lax.fitting.shards import VoteShards
from spark_lax.formats.model import ModelState, QuestionStates
from spark_lax.methods import AUTO
from spark_lax.methods.judging import FEWEST_GOLD_TASKS
from spark_lax.methods.kinds.base import Kind
from spark_lax.methods.solving import Request
from spark_lax.steps import Steps
from spark_lax.tables.questions import of_question
from spark_lax.votes.counting import Counting
from spark_lax.votes.rows import VoteRows
from spark_lax.votes.summary import VoteSummary


@dataclass(frozen=True)
class Run:
    """What all questions share."""

    method: str
    candidates: list[Any]
    calibrate: bool
    seed: int
    positive: str | None
    steps: Steps

    def of_questions(self, votes: Table, rows: VoteRows, sharded: Sharded, earlier: dict[str, ModelState]) -> Any:
        if not (column := rows.columns.question):
            return self.of_one(votes, rows, sharded.questions[NO_QUESTION], earlier.get(NO_QUESTION))
        own_rows = replace(rows, columns=replace(rows.columns, question=None))
        each = {
            name: self.of_one(of_question(votes, column.name, name), own_rows, shards, earlier.get(name))
            for name, shards in sharded.questions.items()
        }
        tables = QuestionTables(
            {name: one._tables for name, one in each.items()}, sharded.unanswered, votes, rows, self.seed
        )
        summary = tables.summary({name: one.summary for name, one in each.items()})
        summary["settings"] = next(iter(each.values())).summary["settings"] | {"question_col": column.name}
        states = QuestionStates(earlier | {name: one.model._state for name, one in each.items()}, column.name)
        result = QuestionsResult(tables, Model(votes.engine, states), summary | {"timings": self.steps.seconds})
        result.questions = each
        return result

    def of_one(self, votes: Table, rows: VoteRows, shards: VoteShards, earlier: ModelState | None) -> Any:
        columns, counting = rows.columns, rows.counting
        state = partial(ModelState, columns=columns.names, seed=self.seed, positive=self.positive, counting=counting)
        result: Result | KindResult
        if isinstance(self.candidates[0], Kind):
            found = FittedKind.of(shards, columns, self.candidates[0])
            model = Model(votes.engine, state(found.kind, found.counts, found.shards.vocabulary, UNCALIBRATED))
            result = KindResult(KindTables(found, votes, rows, self.seed), model, found.summary())
        else:
            self.candidates[0].check(shards.vocabulary)
            start = widened(earlier, shards.vocabulary, votes.engine).counts if earlier else None
            fitted = Fitted.of(shards, columns, Request(self.candidates, start, self.calibrate))
            solution, summary = fitted.solution, fitted.summary()
            model = Model(
                votes.engine, state(solution.method, solution.fit.counts, shards.vocabulary, solution.calibration)
            )
            summary["warnings"] += self._warnings(shards.summary, counting) + workers_spelled_twice(solution.fit.counts)
            result = Result(ResultTables(fitted, votes, rows, self.seed), model, summary)
        names = {f"{role}_col": name for role, name in columns.names.items()}
        settings = {"method": self.method, **names, "seed": self.seed, **model.settings}
        settings |= (
            {}
            if counting.is_plain
            else {**asdict(counting), "abstain": list(counting.abstain or ()), "exclude": list(counting.exclude)}
        )
        settings |= {"kind": model.method} if isinstance(result, KindResult) else {}
        result.summary |= {"settings": settings, "timings": self.steps.seconds}
        return result

    def _warnings(self, found: VoteSummary, counting: Counting) -> list[str]:
        warnings = []
        if self.method == AUTO and 0 < found.gold_tasks < FEWEST_GOLD_TASKS:
            warnings.append(f"auto needs {FEWEST_GOLD_TASKS} gold tasks to choose, so it went by the table.")
        if self.method == "stacked" and not found.gold_tasks:
            warnings.append("stacked learns from gold, and has none. Give gold= (--gold).")
        return warnings + (failures_counted(found) if counting.abstain is None else [])
