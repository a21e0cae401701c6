"""Labels that are kept up to date batch by batch."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.streaming.query import StreamingQuery

from spark_lax.engines import engine_for, is_session
from spark_lax.engines.files import PathLike, require_writable
from spark_lax.errors import InputError
from spark_lax.fitting.sharding import vote_rows
from spark_lax.formats.store import numbers_in, ranges_of
from spark_lax.gates import Gates
from spark_lax.require import require_whole_number
from spark_lax.steps import Steps, log
from spark_lax.store import publishing, upkeep, window
from spark_lax.store.attempt import Attempt
from spark_lax.store.batch import Batch
from spark_lax.store.damage import require_whole
from spark_lax.store.fair_refit import fit_fairness, require_measurable
from spark_lax.store.fitting_in import shared_columns
from spark_lax.store.intake import Intake
from spark_lax.store.settings import COLUMNS, StoreSettings
from spark_lax.store.snapshot import Snapshot
from spark_lax.store.streaming import Sink
from spark_lax.store.view import StoreView
from spark_lax.tables.rejected import rejected_table
from spark_lax.votes.columns import NOTES, WARNINGS, VoteColumns

if TYPE_CHECKING:
    from spark_lax.report.page import Report

_WILD_TIMES = (
    "Some times lie in the future, or seem to be in another unit than the rest. Their votes count, and overlap goes "
    "by the other rows. Correct them at the source, as no later answer can replace such a vote."
)


class LabelStore:
    """A folder of labels, worker counts and votes, which each batch changes once and atomically.

    The first batch fixes the settings: `method`, the `*_col` names, `seed`, `shards`, `keep_votes`,
    `half_life` (in batches), `epsilon`, `positive`, `abstain`, and the method's own. Later ones may leave them out.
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
            gold: Known labels. They decide their tasks again, or are kept for when those come.
            overlap: Take `votes` as the whole source table, and read only the rows from this long before
                the newest stored time on, such as "2 days".
            gates: If the batch breaches one, GateError is raised and the store stays as it was.
        """
        if batch_id is None or not str(batch_id).strip():
            raise InputError("batch_id is empty. Give one that a retry would repeat, such as the date.")
        return self._update(votes, str(batch_id), gold, overlap, gates)

    def rejected_in(self, votes: Any) -> DataFrame:
        """The rows of a batch that `update` does not count, with a `reason`. The store keeps only their number."""
        settings = self._settings(self._latest())
        table = self._engine.table(votes, "votes")
        columns = VoteColumns.of(table, **{name: getattr(settings, name) for name in COLUMNS})
        return self._engine.frame(
            rejected_table(table, replace(vote_rows(table, columns), counting=settings.counting), settings.seed)
        )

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
        return upkeep.clean_up(self._settled(), keep)

    def publish(self, table: str) -> dict[str, int]:
        """Makes a Delta table, given by name or path, equal to `labels`. Returns the rows that changed."""
        latest = self._latest()
        if not latest.columns:
            raise InputError(f"The store at '{self._root}' has no labels yet. Add a batch with votes first.")
        require_whole(latest)
        return publishing.publish(StoreView(latest).labels, str(table), latest.manifest["store_id"])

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
                table, newest = self._engine.table(votes, "votes"), before.state["newest_time"]
                own = VoteColumns.of(table, **{name: getattr(settings, name) for name in COLUMNS})
                columns = shared_columns(own, before.columns, newest is not None)
                if overlap is not None:
                    table = window.new_rows(table, own.time, columns.time, newest, overlap)
                rule = replace(vote_rows(table, own, like=columns), counting=settings.counting)
                intake = Intake.of(table, rule, None if gold is None else self._engine.table(gold, "gold"), cache)
            if seen:
                return _replayed(seen, intake)
            attempt = Attempt(before, "batch", batch_id)
            with attempt.committing():
                batch = Batch(before, settings, intake, attempt, cache, steps)
                batch.apply()
                newest, has_wild_times = window.newest_time(newest, intake.seen.newest_times, columns.time)
                state: dict[str, Any] = batch.state | {
                    "batches": ranges_of([*numbers_in(before.state["batches"]), attempt.number]),
                    "newest_time": newest,
                    "stream": stream or before.state["stream"],
                }
                attempt.manifest |= {"settings": settings.flat, "state": state}
                attempt.manifest |= {"fingerprint": intake.fingerprint, "facts": intake.facts}
                if batch.changes_labels or settings.positive != (before.manifest["settings"] or settings.flat).get(
                    "positive"
                ):
                    state["fairness"] = fit_fairness(attempt, settings, self._scratch, steps)
                summary: dict[str, Any] = {
                    "batch_id": batch_id,
                    "replayed": False,
                    **batch.summary,
                    **_store_facts(state),
                }
                summary |= {"notes": list(own.label.notes.get(NOTES, [])), "timings": steps.seconds}
                summary["warnings"] += [
                    *own.label.notes.get(WARNINGS, []),
                    *(state["fairness"] or {}).get("warnings", []),
                ]
                summary["warnings"] += [_WILD_TIMES] * (has_wild_times and overlap is not None)
                if gates and summary["rows_in"]:
                    if gates.max_gap is not None:
                        require_measurable(state, settings)
                    gates.check(summary, summary["fairness"])
                attempt.manifest["summary"] = summary
        for warning in summary["warnings"]:
            log.warning(warning)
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


def _replayed(seen: Snapshot, intake: Intake) -> dict[str, Any]:
    has_same_votes = seen.manifest["fingerprint"] == intake.fingerprint
    if not has_same_votes or seen.manifest["facts"] not in (None, intake.facts):
        other = "gold, groups or rejections" if has_same_votes else "votes"
        raise InputError(
            f"The batch '{seen.manifest['batch_id']}' is already stored, with other {other}. "
            "Give these a new batch id, or roll back to the batch before it."
        )
    return seen.manifest["summary"] | {"replayed": True}


def _store_facts(state: dict[str, Any]) -> dict[str, Any]:
    return {
        "workers": state["workers"],
        "classes": state["classes"],
        "store_tasks": state["tasks"],
        "store_votes": sum(state["votes_by_class"].values()),
        "fairness": state["fairness"],
    }
