"""A run on several questions, from the run on each."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from spark_lax.engines.base import Table, united
from spark_lax.engines.grouping import grouped, shards_for
from spark_lax.fitting.fitted import row_counts
from spark_lax.fitting.result_tables import Tables
from spark_lax.fitting.shards import VoteShards
from spark_lax.tables.questions import all_questions, with_overall_quality
from spark_lax.votes.rows import VoteRows
from spark_lax.votes.summary import VoteSummary
from spark_lax.wording import listed


@dataclass(frozen=True)
class QuestionTables(Tables):
    each: Mapping[str, Tables]
    unanswered: Mapping[str, VoteSummary]
    votes: Table
    rows: VoteRows
    seed: int

    @property
    def shards(self) -> list[VoteShards]:
        return [tables.shards[0] for tables in self.each.values()]

    @property
    def labels(self) -> Table:
        return self.of_all("labels")

    @property
    def workers(self) -> Table:
        return with_overall_quality(self.of_all("workers"), self._found.shard_workers)

    @property
    def rejections(self) -> Counter[str]:
        return self._found.rejected

    def of_all(self, name: str) -> Table:
        assert self.rows.columns.question
        tables = {question: getattr(each, name) for question, each in self.each.items()}
        return all_questions(tables, self.rows.columns.question)

    def summary(self, summaries: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
        """`tasks` counts a task once for each question. The agreement is the lowest, so that a gate holds for all."""
        names = united(
            [each.map_shards(lambda shard, _: pa.table({"worker": shard.workers}), None) for each in self.shards]
        )
        by_worker = grouped("worker", shards_for(self._found.shard_workers), rows=names)
        first, alphas = next(iter(summaries.values())), [each["krippendorff_alpha"] for each in summaries.values()]
        summary = {
            "method": listed(dict.fromkeys(each["method"] for each in summaries.values())),
            "kind": first["kind"],
            "engine": first["engine"],
            **row_counts(self._found),
            "workers": by_worker.map(lambda each: len(each[1]["rows"]["worker"].unique())).total(sum),
            "classes": sorted({name for each in summaries.values() for name in each["classes"]}),
            "krippendorff_alpha": min((each for each in alphas if each is not None), default=None),
            "questions": dict(summaries),
        }
        for lines in ("notes", "warnings"):
            shared = [line for line in first[lines] if all(line in each[lines] for each in summaries.values())]
            own = [f"{name}: {line}" for name, each in summaries.items() for line in each[lines] if line not in shared]
            summary[lines] = shared + own
        if silent := [name for name in self.unanswered if name]:
            summary["warnings"].append(f"These questions have no usable vote: {listed(silent)}.")
        return summary

    @property
    def _found(self) -> VoteSummary:
        return sum([*(each.summary for each in self.shards), *self.unanswered.values()], VoteSummary())
