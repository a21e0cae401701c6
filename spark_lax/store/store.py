"""Labels that are kept up to date batch by batch."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.streaming.query import StreamingQuery

from spark_lax.engines import engine_for, is_session
from spark_lax.engines.base import Engine, Table
from spark_lax.engines.files import PathLike, require_writable
from spark_lax.engines.tables import Computed
from spark_lax.errors import InputError
from spark_lax.fitting.sharding import vote_rows
from spark_lax.formats.store import numbers_in
from spark_lax.gates import Gates
from spark_lax.require import require_whole_number
from spark_lax.steps import Steps
from spark_lax.store import maintenance as upkeep
from spark_lax.store.contents import as_shown, columns_shown
from spark_lax.store.diff import changes_between
from spark_lax.store.erasure import remove_traces
from spark_lax.store.exclusions import Roster
from spark_lax.store.explanation import Explanation, explained
from spark_lax.store.log.damage import require_whole
from spark_lax.store.schema import shared_columns
from spark_lax.store.settings import COLUMNS, StoreSettings
from spark_lax.store.snapshot import Snapshot
from spark_lax.store.spark import publishing
from spark_lax.store.spark.streaming import Sink
from spark_lax.store.update import window
from spark_lax.store.update.intake import Intake, Seen
from spark_lax.store.update.transaction import Commit, replayed
from spark_lax.store.view import StoreView
from spark_lax.tables.crossing import crossed
from spark_lax.tables.rejected import rejected_table
from spark_lax.votes.columns import VoteColumns
from spark_lax.votes.counting import texts_in
from spark_lax.votes.names import own_name
from spark_lax.votes.rows import spelled_like

if TYPE_CHECKING:
    from spark_lax.report.page import Report


class LabelStore:
    """A folder of labels, worker counts and votes, which each batch changes once and atomically.

    The first batch fixes the settings: `method`, the `*_col` names, `seed`, `shards`, `keep_votes`,
    `half_life` (in batches), `epsilon`, `positive`, `criterion`, `abstain` and the method's own. Later ones may leave
    them out.
    """

    def __init__(
        self, spark: SparkSession, path: PathLike, *, scratch: PathLike | None = None, **settings: Any
    ) -> None:
        if not is_session(spark):
            raise InputError(
                f"spark is a {type(spark).__name__}. A label store runs on Spark, so give a SparkSession first."
            )
        self._engine, self._scratch, self._given = engine_for(spark), scratch, settings
        self._root = self._engine.locate(path)
        latest = self._latest()
        if not latest.number:
            foreign = [
                name
                for name in self._root.names()
                if name not in ("commits", "attempts", "report.html") and name[0] not in "._"
            ]
            if foreign or (self._root.exists() and not self._root.is_folder()):
                raise InputError(
                    f"'{self._root}' holds other files and is not a label store. Name a new or empty folder."
                )
        self._settings(latest)

    @property
    def settings(self) -> dict[str, Any]:
        return self._settings(self._latest()).flat

    @property
    def labels(self) -> DataFrame:
        """One current row per task, as of the last whole batch."""
        return self._view().labels

    @property
    def workers(self) -> DataFrame:
        return self._view().workers

    @property
    def history(self) -> list[dict[str, Any]]:
        """Every commit, oldest first. `current` is false for a batch that was rolled back."""
        return StoreView(self._latest()).history

    def at(self, batch_id: str) -> StoreView:
        """The store as that batch left it, with `labels`, `workers` and `report()`."""
        then = self._latest().after_batch(str(batch_id))
        require_whole(then)
        return StoreView(then)

    def report(self) -> Report:
        return self._view().report()

    def update(
        self,
        votes: Any,
        batch_id: str,
        *,
        gold: Any = None,
        overlap: window.Overlap | None = None,
        gates: Gates | None = None,
    ) -> dict[str, Any]:
        """Adds a batch exactly once, and returns its summary.

        Args:
            votes: None for a batch of gold alone.
            gold: Known labels. They decide their tasks again, or are kept for when those come.
            overlap: Take `votes` as the whole source table, and read only the rows from this long before
                the newest stored time on, such as "2 days".
            gates: If the batch breaches one, GateError is raised and the store stays as it was.
        """
        return self._update(votes, _checked_id(batch_id), gold, overlap, gates)

    def exclude(self, workers: Any, batch_id: str) -> dict[str, Any]:
        """Their votes stop counting, now and later, and their tasks are decided again. `include` undoes it."""
        return self._upkeep("exclude", batch_id, workers)

    def include(self, workers: Any, batch_id: str) -> dict[str, Any]:
        """Their votes count again, with those that came while they were excluded."""
        return self._upkeep("include", batch_id, workers)

    def erase(self, workers: Any, batch_id: str) -> dict[str, Any]:
        """As `exclude`, for good: no file of the store holds their id or votes, and no earlier batch can be read."""
        return self._upkeep("erase", batch_id, workers)

    def refresh(self, batch_id: str) -> dict[str, Any]:
        """Decides all tasks again, as `aggregate` would on the stored votes."""
        return self._upkeep("refresh", batch_id)

    @property
    def excluded(self) -> list[str]:
        """As text. Erased workers are not among them."""
        return list(self._latest().state["excluded"])

    def changes(self, since: str | None = None) -> DataFrame:
        """The task, `old_label` and `new_label` of each label that differs from what it was after that batch.

        By default that is the batch before the last. A label that was or is missing is null.
        """
        return self._engine.frame(self._changes(since))

    def explain(self, task: Any, question: Any = None) -> Explanation:
        """Its `votes` with their weights, and its label's `history`."""
        return Explanation(*map(self._engine.frame, explained(self._view()._snapshot, task, question)))

    def _changes(self, since: str | None) -> Table:
        now = self._view()._snapshot
        earlier = [now.at(number).manifest["batch_id"] for number in numbers_in(now.state["batches"])[-2:-1]]
        then = (
            self.at(str(name))._snapshot
            if (name := next(iter(earlier), None) if since is None else since) is not None
            else None
        )
        columns = columns_shown(now)
        labels = {name: columns.label.named(own_name(name, [columns.task.name])) for name in ("old_label", "new_label")}
        return as_shown(now, changes_between(then, now), {"task": columns.task, **labels})

    def rejected_in(self, votes: Any) -> DataFrame:
        """The rows of a batch that `update` does not count, with a `reason`. The store keeps only their number."""
        settings = self._settings(self._latest())
        table = crossed(self._engine.table(votes, "votes"), settings.group_col)
        roster = replace(Roster.of(self._latest().manifest), has_questions=False)
        rows = replace(vote_rows(table, _columns_of(table, settings)), counting=settings.counting, bars=roster.bars)
        return self._engine.frame(rejected_table(table, rows, settings.seed))

    def stream(
        self,
        votes: DataFrame,
        *,
        checkpoint: PathLike,
        every: str | None = None,
        publish: str | None = None,
        gates: Gates | None = None,
    ) -> StreamingQuery:
        """Starts a query that adds each micro-batch. Without `every` it takes what is there, and stops."""
        return self._sink(checkpoint, publish, gates).start(votes, every)

    def _sink(self, checkpoint: PathLike, publish: str | None, gates: Gates | None) -> Sink:
        folder, latest = self._engine.locate(checkpoint), self._latest()
        if latest.state["stream"] and not self._settings(latest).keep_votes:
            metadata = folder / "metadata"
            if not metadata.exists() or metadata.read_json()["id"] != latest.state["stream"]:
                raise InputError(
                    "This store keeps no votes, so a new checkpoint would count the source twice. "
                    "Use the old checkpoint, or start a new store."
                )
        scratch = None if self._scratch is None else self._engine.locate(self._scratch).uri
        return Sink(self._root.uri, self._given, folder.uri, scratch, gates, publish)

    def roll_back(self, batch_id: str) -> None:
        """Returns to the state after that batch. The ids of the batches since then can be used again."""
        before = self._settled()
        upkeep.roll_back(before, before.after_batch(str(batch_id)))

    def clean_up(self, keep: int = 7) -> dict[str, int]:
        """Compacts all but the last `keep` batches, and removes abandoned attempts.

        DataFrames taken from the store before then must be taken again.
        """
        require_whole_number("keep", keep, 1, 10**9)
        self._with_batches()
        with self._engine.cache(self._scratch) as cache:
            done = upkeep.clean_up(self._settled(), keep, cache)
        if self._latest().state["erased"]:  # In case that was cut short.
            remove_traces(self._latest())
        return done

    def publish(self, table: str) -> dict[str, int]:
        """Makes a Delta table, given by name or path, equal to `labels`. Returns the rows that changed."""
        latest = self._latest()
        if not latest.columns:
            raise InputError(f"The store at '{self._root}' has no labels yet. Add a batch with votes first.")
        require_whole(latest)
        return publishing.publish(latest, str(table))

    def __repr__(self) -> str:
        return f"<LabelStore {self._root}>"

    def _repr_html_(self) -> str | None:
        return self.report()._repr_html_() if self._latest().columns else None

    def _update(
        self,
        votes: Any,
        batch_id: str,
        gold: Any = None,
        overlap: window.Overlap | None = None,
        gates: Gates | None = None,
        stream: str | None = None,
    ) -> dict[str, Any]:
        require_whole(before := self._settled())
        settings, seen = self._settings(before), before.current_batch(batch_id)
        # A source table may have grown between two tries; the next batch's overlap reads what it gained.
        if seen and (overlap is not None or stream):
            return seen.manifest["summary"] | {"replayed": True}
        if overlap is not None and not settings.keep_votes:
            raise InputError(
                "overlap reads some votes twice, which only a store that keeps votes can tell. Filter the source."
            )
        if not seen:
            require_writable(self._root)
        steps = Steps()
        with self._engine.cache(self._scratch) as cache:
            with steps.step("check", f"Checking the batch '{batch_id}'"):
                table, newest = (
                    crossed(_votes_or_none(self._engine, votes, before), settings.group_col),
                    before.state["newest_time"],
                )
                own = _columns_of(table, settings) if votes is not None else columns_shown(before)
                columns = shared_columns(own, before.columns, newest is not None)
                if overlap is not None and votes is not None:
                    table = window.new_rows(table, own.time, columns.time, newest, overlap)
                rule = replace(vote_rows(table, own, like=columns), counting=settings.counting)
                intake = Intake.of(table, rule, None if gold is None else self._engine.table(gold, "gold"), cache)
            if seen:
                return replayed(seen, "batch", intake.fingerprint, intake.facts)
            commit = Commit(before, settings, cache, steps, self._scratch, gates, stream, overlap is not None)
            return commit.of("batch", batch_id, intake, notes=own.label.notes)

    def _upkeep(self, kind: str, batch_id: str, workers: Any = ()) -> dict[str, Any]:
        """A batch that brings no votes."""
        self._with_batches()
        require_whole(before := self._settled())
        settings, columns, batch_id = self._settings(before), columns_shown(before), _checked_id(batch_id)
        if not settings.keep_votes and kind != "erase":
            raise InputError(f"{kind} needs the votes, which this store does not keep. Start one with keep_votes=True.")
        named = spelled_like(pa.array(texts_in(workers, "workers"), pa.string()), columns.worker).to_pylist()
        if kind != "refresh" and not named:
            raise InputError("workers is empty. Name at least one.")
        fingerprint = Roster.of(before.manifest).digest(repr(sorted(named)))
        if seen := before.current_batch(batch_id):
            summary = replayed(seen, kind, fingerprint, None)
        else:
            require_writable(self._root)
            with self._engine.cache(self._scratch) as cache:
                intake = Intake(self._engine.parts([]), None, columns, Seen())
                commit = Commit(before, settings, cache, Steps(), self._scratch)
                summary = commit.of(kind, batch_id, intake, named, fingerprint)
        if kind == "erase":
            remove_traces(self._latest())
        return summary

    def _settings(self, snapshot: Snapshot) -> StoreSettings:
        stored, fairness = snapshot.manifest["settings"], snapshot.state["fairness"]
        if stored and "positive" in self._given and fairness and fairness.get("lacks_positive"):
            stored = {name: value for name, value in stored.items() if name != "positive"}  # A typo can be corrected.
        return StoreSettings.of(self._given, stored)

    def _latest(self) -> Snapshot:
        return Snapshot.latest(self._engine, self._root, is_writer=False)

    def _settled(self) -> Snapshot:
        return Snapshot.latest(self._engine, self._root, is_writer=True)

    def _view(self) -> StoreView:
        require_whole(latest := self._with_batches())
        return StoreView(latest)

    def _with_batches(self) -> Snapshot:
        latest = self._latest()
        if not latest.number:
            raise InputError(f"The store at '{self._root}' has no batch yet. Check the path, or call update.")
        return latest


def _checked_id(batch_id: Any) -> str:
    if batch_id is None or not str(batch_id).strip():
        raise InputError("batch_id is empty. Give one that a retry would repeat, such as the date.")
    return str(batch_id)


def _columns_of(votes: Table, settings: StoreSettings) -> VoteColumns:
    columns = VoteColumns.of(votes, **{name: getattr(settings, name) for name in COLUMNS})
    if columns.question and not settings.question_col:
        raise InputError(
            f"These votes have questions, and the store has none. "
            f"Start one with question_col='{columns.question.name}'."
        )
    return columns


def _votes_or_none(engine: Engine, votes: Any, before: Snapshot) -> Table:
    if votes is not None:
        return engine.table(votes, "votes")
    if not before.columns:
        raise InputError("votes is None, and the store has none yet. Give gold together with the first votes.")
    columns = list(before.columns.roles.values())
    return Computed(engine, columns, lambda _: engine.parts([]), 0)
