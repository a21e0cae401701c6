"""From a batch, and what the store holds on its tasks, to the tables and the state that follow. No file is touched."""

from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.answers.single import too_many_classes
from spark_lax.core.arrays import positions
from spark_lax.core.counts import WorkerCounts
from spark_lax.core.probabilities import Calibration
from spark_lax.core.shard import Shard, Vocabulary
from spark_lax.core.tallies import tally_rows
from spark_lax.engines.base import Engine, Parts, RunCache, united
from spark_lax.engines.grouping import Sides, grouped, shards_for
from spark_lax.engines.tables import Computed, Derived
from spark_lax.fitting import method_limits
from spark_lax.fitting.checks import failures_counted
from spark_lax.fitting.fitted import Fitted, decided_labels
from spark_lax.fitting.packing import NO_QUESTION
from spark_lax.fitting.sharding import Sharding
from spark_lax.fitting.shards import VoteShards
from spark_lax.formats.rule import Cuts
from spark_lax.formats.shapes import CALIBRATION
from spark_lax.formats.store import TABLES, no_rows
from spark_lax.methods.base import Method
from spark_lax.methods.calibrating import Evidence
from spark_lax.methods.la_onepass import LaOnePass
from spark_lax.methods.solving import Request
from spark_lax.store import fair_sums
from spark_lax.store import tallies as tally_book
from spark_lax.store.diff import changes_among
from spark_lax.store.question_keys import MARK, id_in, keyed, of_question, question_in, with_column
from spark_lax.store.settings import StoreSettings
from spark_lax.store.update import sampling
from spark_lax.store.update.merge import Merge, Merged
from spark_lax.tables.labels import label_columns, label_rows, typed_classes
from spark_lax.votes.columns import Column, VoteColumns
from spark_lax.votes.rows import VoteRows

Inputs = dict[str, Parts[pa.Table]]


@dataclass
class Outcome:
    state: dict[str, Any]
    counts: Counter[str] = field(default_factory=Counter)
    # For the summary.
    run: dict[str, Any] = field(
        default_factory=lambda: {"tasks": 0, "krippendorff_alpha": None, "agreement_dropped": [], "warnings": []}
    )
    # The names of the tables to write.
    tables: list[str] = field(default_factory=list)
    sample: pa.Table | None = None
    # What the batch adds to `fair_sums`.
    fair_sums: pa.Table | None = None


@dataclass(frozen=True)
class Deciding:
    """It holds no engine, so that it can be sent to one Spark task."""

    settings: StoreSettings
    columns: VoteColumns
    state: dict[str, Any]
    commit: int
    merge: Merge
    # The share of the stored counts that stays.
    fade: float
    sample: pa.Table | None
    # The rule that the store's labels follow, and the one that its `fair_sums` go by.
    rule: Cuts | None
    summed_rule: Cuts | None

    def run(self, engine: Engine, inputs: Inputs, size: int, cache: RunCache) -> tuple[Outcome, Inputs]:
        """The inputs are the sides of a `Merge`, with about `size` rows, and the stored `tallies`."""
        sides = {name: parts for name, parts in inputs.items() if name != "tallies"}
        merged = cache.hold(grouped("task", shards_for(size), 0, limits.MAX_SHARD_ROWS, **sides).map(self.merge))
        counts = merged.map(lambda each: each.counts).total(lambda parts: sum(parts, Counter())) or Counter()
        outcome, tables = Outcome(dict(self.state), counts), Inputs()
        if "gold" in inputs or counts["waiting_used"] or counts["blank"]:
            outcome.state["gold"] = self.commit if counts["waiting"] else None
            tables |= {"gold": merged.map(lambda each: each.waiting)} if counts["waiting"] else {}
        if counts["to_decide"] or counts["blank"]:
            kept = self._kept_tallies(inputs.get("tallies"), merged, counts["taken_back"], cache)
            fits = (
                self._fits(engine, merged.map(lambda each: each.votes), kept, outcome, cache)
                if counts["to_decide"]
                else {}
            )
            tables |= self._segment(merged, fits, kept, outcome, cache)
        outcome.tables = list(tables)
        return outcome, tables

    def _kept_tallies(
        self, stored: Parts[pa.Table] | None, merged: Parts[Merged], taken_back: int, cache: RunCache
    ) -> Parts[pa.Table] | None:
        """The stored tallies, faded by one batch, and without the tasks that are decided again."""
        if stored is None or sum(self.state["votes_by_class"].values()) <= taken_back:
            return None
        sides = grouped(
            "worker",
            tally_book.shards_of_tallies(self.state),
            kept=stored.map(partial(tally_book.faded, self.fade)),
            taken_back=merged.map(lambda each: each.taken_back) if taken_back else None,
        )
        return cache.hold(sides.map(lambda each: tally_book.summed(*each[1].values())))

    def _fits(
        self, engine: Engine, votes: Parts[pa.Table], kept: Parts[pa.Table] | None, outcome: Outcome, cache: RunCache
    ) -> dict[str, Fitted]:
        columns, method = self.columns, self.settings.aggregator
        made = {
            each.name: each for each in (*TABLES["votes"], Column("question")) if each.name in (*columns.roles, "gold")
        }
        # The label keeps the user's name, for messages.
        name = "label" if columns.label.name.lower() in made else columns.label.name
        votes = votes.map(_with_question) if columns.question else votes
        rows = Computed(engine, list(made.values()), lambda _: votes, outcome.counts["to_decide"])
        table = Derived(rows, {name if each == "label" else each: each for each in made})
        as_text = VoteColumns(**made | {"label": Column(name)})
        earlier = {} if self.merge.decides_all else questions_of(self.state)
        known = {question: Vocabulary(tuple(own["classes"])) for question, own in earlier.items()}
        sharded = Sharding([method], self.settings.shards, self.settings.seed).by_question(
            table, VoteRows(as_text), None, cache, known
        )
        fits = {}
        for question, shards in sharded.questions.items():
            own = earlier.get(question, {})
            prior = kept.map(partial(of_question, question, "worker")) if kept and own.get("votes_by_class") else None
            fits[question] = Fitted.of(shards, as_text, self._request(shards, prior, own.get("calibration"), cache))
        return fits

    def _request(self, shards: VoteShards, kept: Parts[pa.Table] | None, stored: Any, cache: RunCache) -> Request:
        method, vocabulary = self.settings.aggregator, shards.vocabulary
        if vocabulary.class_count > limits.MAX_CLASSES:
            raise too_many_classes(list(vocabulary.classes))
        if method.iterates and self.state["workers"] > shards.driver_limit * max(len(self.state["questions"]), 1):
            raise method_limits.too_large(method, vocabulary)
        typed_classes(vocabulary.classes, self.columns.label)
        prior = (
            tally_book.counts_from(kept, method, vocabulary, self.state, shards.driver_limit, cache) if kept else None
        )
        request = Request([method], prior if prior and prior.size else None, is_batch=not self.merge.decides_all)
        if not stored:
            return request
        start = Calibration(*(stored["start"][name] for name in CALIBRATION))
        return replace(request, earlier=Evidence(start, np.array(stored["loss"], float)))

    def _segment(
        self,
        merged: Parts[Merged],
        fits: dict[str, Fitted],
        kept: Parts[pa.Table] | None,
        outcome: Outcome,
        cache: RunCache,
    ) -> Inputs:
        state, counts, stamps = outcome.state, outcome.counts, {"age": self.merge.age, "commit": self.commit}
        # A task on which no vote counts gets a row with no label.
        labels, added = merged.map(lambda each: filled("labels", stamps, pa.table({"task": each.emptied}))), None
        if fits:
            decided = cache.hold(united([_decided(question, fitted, stamps) for question, fitted in fits.items()]))
            labels, added = decided.map(lambda each: each[0]).union(labels), decided.map(lambda each: each[1])
        tables = {"labels": labels}
        if self.settings.keep_votes:
            tables["votes"] = merged.map(
                lambda each: filled("votes", stamps, pa.concat_tables([each.votes, each.barred]))
            )
        outline = tally_book.add_outlines([])
        if kept or added:
            shards = tally_book.shards_of_tallies(self.state, counts["to_decide"])
            tallies = cache.hold(
                grouped("worker", shards, kept=kept, added=added).map(partial(_with_batch, bool(self.columns.question)))
            )
            tables["tallies"] = tallies.map(lambda each: each[0])
            outline = tallies.map(lambda each: each[1]).total(tally_book.add_outlines) or outline
        self._describe(fits, outline, outcome)
        state |= {
            "tallies": self.commit if outline.workers else None,
            "workers": outline.workers,
            "age": self.merge.age,
        }
        state["tasks"] += counts["new_tasks"] - counts["emptied"]
        self._compare(merged, labels, outcome)
        if self.sample is not None:
            outcome.sample = sampling.renewed(self.sample, merged.map(lambda each: each.votes), labels)
            outcome.run["refresh_would_change"] = (
                0
                if self.merge.decides_all
                else sampling.would_change(outcome.sample, fits, state["tasks"], self.settings.seed)
            )
        return tables

    def _compare(self, merged: Parts[Merged], labels: Parts[pa.Table], outcome: Outcome) -> None:
        replaced = merged.map(lambda each: each.replaced)
        changed = changes_among(replaced, labels, shards_for(outcome.run["tasks"]), self.rule, self.rule)
        outcome.counts["relabelled"] = changed.map(lambda rows: len(rows.drop_null())).total(sum) or 0
        if self.summed_rule:
            signed = [
                parts.map(partial(fair_sums.sums_of, self.summed_rule, sign))
                for parts, sign in ((labels, 1), (replaced, -1))
            ]
            outcome.fair_sums = united(signed).total(fair_sums.add)

    def _describe(self, fits: dict[str, Fitted], outline: tally_book.Outline, outcome: Outcome) -> None:
        runs, state = {question: fitted.summary() for question, fitted in fits.items()}, outcome.state
        questions = {name: dict(own) for name, own in questions_of(self.state).items()}
        for name, fitted in fits.items():
            evidence = fitted.solution.evidence
            stored = evidence and {"start": asdict(evidence.start), "loss": evidence.loss.tolist()}
            questions[name] = {"classes": runs[name]["classes"], "calibration": stored}
            runs[name]["warnings"] += failures_counted(fitted.shards.summary) if self.settings.abstain is None else []
        for name, own in questions.items():
            own["votes_by_class"] = {
                label: votes for (asked, label), votes in sorted(outline.votes.items()) if asked == name
            }
        if self.columns.question:
            votes = sum((Counter(own["votes_by_class"]) for own in questions.values()), Counter())
            classes = sorted({label for own in questions.values() for label in own["classes"]})
            state |= {"questions": questions, "classes": classes, "votes_by_class": dict(sorted(votes.items()))}
        else:
            state |= questions[NO_QUESTION]
        alphas = {
            name: run["krippendorff_alpha"] for name, run in runs.items() if run["krippendorff_alpha"] is not None
        }
        outcome.run |= {name: sum(run[name] for run in runs.values()) for name in ("tasks", "gold_tasks")}
        outcome.run |= {name: run[name] for run in runs.values() for name in ("shards", "calibration")}
        outcome.run |= {
            "krippendorff_alpha": min(alphas.values(), default=None),
            "agreement_dropped": list(map(_named, outline.drops)) if self.columns.question else outline.drops,
        }
        outcome.run |= {"agreement_by_question": alphas} if self.columns.question else {}
        outcome.run["warnings"] = [
            f"{name}: {line}" if name else line for name, run in runs.items() for line in run["warnings"]
        ]
        state["has_gold"] = state["has_gold"] or outcome.run["gold_tasks"] > 0


def questions_of(state: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Each one's `classes`, `votes_by_class` and `calibration`."""
    if state["questions"] or "question" in (state["columns"] or {"question": None}):
        return dict(state["questions"])
    return {NO_QUESTION: {name: state[name] for name in ("classes", "votes_by_class", "calibration")}}


def filled(table: str, stamps: dict[str, int], rows: pa.Table) -> pa.Table:
    """With every column of the table: a stamp, or else null."""

    def missing(column: Column) -> pa.Array:
        is_stamp = column.name in stamps
        return pa.repeat(stamps[column.name], len(rows)) if is_stamp else pa.nulls(len(rows), column.type)

    return pa.table({c.name: rows[c.name] if c.name in rows.column_names else missing(c) for c in TABLES[table]})


def _with_question(votes: pa.Table) -> pa.Table:
    """The task is the user's own again, so that ties fall as in a run of `aggregate`."""
    return with_column(votes, "task", id_in(votes["task"])).append_column("question", question_in(votes["task"]))


def _named(drop: dict[str, Any]) -> dict[str, Any]:
    question, _, worker = drop["worker"].partition(MARK)
    return drop | {"worker": worker, "question": question}


def _decided(question: str, fitted: Fitted, stamps: dict[str, int]) -> Parts[tuple[pa.Table, pa.Table]]:
    """Label rows, and tallies. As in the paper, the counts of la-twopass follow its scan, which started from others."""
    method, fit, calibration = fitted.solution.method, fitted.solution.fit, fitted.solution.calibration
    counter: Method = LaOnePass(**method.settings) if isinstance(method, LaOnePass) else method
    names = [each.name for each in label_columns(pa.string(), bool(fitted.columns.group))]

    def labelled(shard: Shard, known: WorkerCounts) -> pa.Table:
        return label_rows(shard, method.decide(shard, known), calibration, pa.array(shard.vocabulary.classes), names)

    def tallied(shard: Shard, known: WorkerCounts) -> tuple[pa.Table, pa.Table]:
        label = decided_labels(counter, shard, known)
        counted = pa.table({"task": shard.tasks, "counted": pa.array(shard.vocabulary.classes).take(label)})
        return counted, tally_rows(shard, label, np.ones(len(label)))

    shards = fitted.shards
    both = shards.cache.hold(shards.map_shards(tallied, counter.counts_for_deciding(fit)))
    sides = grouped(
        "task",
        shards_for(shards.summary.tasks),
        labels=shards.map_shards(labelled, method.counts_for_deciding(fit)),
        counted=both.map(lambda each: each[0]),
    )
    rows = sides.map(lambda group: (_label_rows(question, stamps, group[1]), no_rows("tallies")))
    return rows.union(both.map(lambda each: (no_rows("labels"), each[1])))


def _label_rows(question: str, stamps: dict[str, int], sides: Sides) -> pa.Table:
    labels = sides["labels"]
    labels = labels.append_column(
        "counted", sides["counted"]["counted"].take(positions(labels["task"], sides["counted"]["task"]))
    )
    labels = labels.take(pc.sort_indices(labels["task"]))
    return filled(
        "labels", stamps, with_column(labels, "task", keyed(question, labels["task"])) if question else labels
    )


def _with_batch(has_questions: bool, group: tuple[int, Sides]) -> tuple[pa.Table, tally_book.Outline]:
    kept, added = (group[1].get(name, no_rows("tallies")) for name in ("kept", "added"))
    return tally_book.with_batch(kept, added, has_questions)
