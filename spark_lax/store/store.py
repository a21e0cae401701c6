"""The public face of the label store."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, overload

from spark_lax.api.planning import Plan, make_plan
from spark_lax.engines import engine_for, is_session
from spark_lax.engines.files import PathLike, path_text
from spark_lax.errors import InputError
from spark_lax.gates import Gates
from spark_lax.require import require_whole_number
from spark_lax.steps import announce
from spark_lax.store import maintenance
from spark_lax.store.diff import changes_between, shown_changes
from spark_lax.store.erasure.traces import remove_traces
from spark_lax.store.explanation import Explanation, explain_task
from spark_lax.store.handle import StoreHandle
from spark_lax.store.log.damage import require_intact
from spark_lax.store.planning import state_of_store
from spark_lax.store.snapshot import Snapshot
from spark_lax.store.summaries import BatchSummary, CleanUpSummary, HistoryEntry, PublishSummary, StoreSummary
from spark_lax.store.update import operations
from spark_lax.store.update.window import Overlap
from spark_lax.store.view import StoreView
from spark_lax.store.warehouse import following, publishing
from spark_lax.store.warehouse.protocols import PublishOptions, TableFormat

if TYPE_CHECKING:
    from spark_lax.report.html import Page


class LabelStore:
    """A folder of labels, worker counts and votes, which each batch changes once and atomically.

    A batch continues from the stored counts, as in the online setting of Yang et al., "A Lightweight, Effective, and
    Efficient Model for Label Aggregation in Crowdsourcing". It decides only the tasks that it changes.

    `LabelStore(path)` works in memory, needs no Java, and gives pandas frames. `LabelStore(spark, path)` works on
    Spark, and gives its DataFrames. Either continues a store that the other wrote.

    The first batch fixes the settings. Later ones may leave them out, and are refused if they differ.

    Args:
        spark: A Spark session. Leave it out to work in memory.
        path: The store's folder. It is made by the first batch.
        scratch: A path for intermediate files, where Spark may not cache.
        **settings: Any of the following, and the method's own, such as `alpha` and `beta`.

            - `kind`: Any kind of answer that `aggregate` takes, with its settings, such as `order`.
            - `method`: For single classes, "la-twopass" (the default), "la-onepass", "la-confusion" or "majority".
              For another kind, any of its own.
            - `task_col`, `worker_col`, `label_col`, `group_col`, `question_col`, `abstain`, `min_votes`, `seed`,
              `shards`: as for `aggregate`.
            - `time_col`: Tells which of a worker's answers is the later one. Without it, the later batch counts.
            - `deleted_col`: A flag or a time that marks deleted rows, whose votes are then taken back.
            - `half_life`: The number of batches after which a vote counts half in its worker's quality.
            - `epsilon`, `positive`, `criterion`: as for `fair_crowd`. The labels meet the limit after every batch.
            - `keep_votes`: If False, only counts and labels are kept, and each batch is decided alone.

    Raises:
        InputError: If the folder holds other files, or a setting is wrong or differs from the stored one.

    Examples:
        >>> store = sl.LabelStore("store")
        >>> monday = pd.DataFrame({"task": [1, 1, 2], "worker": ["ann", "bob", "ann"], "label": ["cat", "cat", "dog"]})
        >>> tuesday = pd.DataFrame({"task": [2, 3], "worker": ["bob", "bob"], "label": ["dog", "cat"]})
        >>> _ = store.update(monday, batch_id="monday")
        >>> _ = store.update(tuesday, batch_id="tuesday")
        >>> store.labels[["task", "label", "votes"]]
           task label  votes
        0     1   cat      2
        1     2   dog      2
        2     3   cat      1
    """

    @overload
    def __init__(self, path: PathLike, /, *, scratch: PathLike | None = None, **settings: Any) -> None: ...

    @overload
    def __init__(
        self, spark: Any = None, path: PathLike = ..., *, scratch: PathLike | None = None, **settings: Any
    ) -> None: ...

    def __init__(  # type: ignore[misc]
        self, spark: Any = None, path: PathLike | None = None, *, scratch: PathLike | None = None, **settings: Any
    ) -> None:
        if path is None:
            if spark is None or is_session(spark):
                raise InputError("A label store needs a path. Call LabelStore(path), or LabelStore(spark, path).")
            path = spark
            spark = None
        engine = engine_for(spark)
        self._handle = StoreHandle(engine, engine.locate(path), scratch, settings)
        self._handle.require_store_or_empty()

    @property
    def settings(self) -> dict[str, Any]:
        """The stored settings or, before the first batch, those that it will fix."""
        return self._handle.settings(self._handle.latest()).to_json()

    @property
    def summary(self) -> StoreSummary:
        """The numbers of batches, tasks, votes and workers, the classes, the columns, and the versions read."""
        latest = self._handle.latest()
        state = latest.state
        columns = latest.columns.roles.values() if latest.columns else []
        return StoreSummary(
            batches=len(state.batch_numbers),
            tasks=state.tasks,
            votes=state.votes,
            workers=state.workers,
            classes=list(state.classes),
            columns={column.name: column.type_name for column in columns},
            sources={name: position.version for name, position in state.sources.items()},
        )

    @property
    def labels(self) -> Any:
        """One current row per task, as of the last whole batch, with the columns that `aggregate` gives."""
        return StoreView(self._handle.latest_whole()).labels

    @property
    def workers(self) -> Any:
        """One row per worker whose votes count, with the columns that `aggregate` gives."""
        return StoreView(self._handle.latest_whole()).workers

    @property
    def history(self) -> list[HistoryEntry]:
        """Every commit, oldest first. `current` is false for a batch that was rolled back."""
        return StoreView(self._handle.latest()).history

    @property
    def excluded(self) -> list[str]:
        """The excluded workers, as text. Erased workers are not among them."""
        return list(self._handle.latest().state.excluded)

    def update(
        self,
        votes: Any,
        batch_id: str,
        *,
        gold: Any = None,
        corrections: Any = None,
        overlap: Overlap | None = None,
        gates: Gates | None = None,
    ) -> BatchSummary:
        """Adds a batch exactly once, and decides the tasks that it changes.

        A row takes a stored vote back if it is marked in `deleted_col`, or if its answer is blank or an abstention.

        Args:
            votes: A table with one row per vote; or the change feed of a Delta or Iceberg table, which is known by
                its column `_change_type`; or the name of a table to `follow`; or None for known labels alone.
            batch_id: Names the batch. A retry must repeat it, so a date serves well.
            gold: Known labels, as a table of task and label. They decide their tasks again, or wait for their votes.
            corrections: An expert's answers, as for `aggregate`. They are kept as gold is, and replace it on their
                tasks, but they do not calibrate the confidence. A later one replaces an earlier one.
            overlap: Take `votes` as the whole source table, and read only the rows from this long before the newest
                stored time on, such as "2 days".
            gates: Limits that the batch must meet.

        Returns:
            The batch's summary. For a batch that was already stored, it is the summary from then, with `replayed` set.

        Raises:
            InputError: If the votes do not fit the store, or the id is that of a batch with other rows.
            GateError: If the batch breaches a gate. The store stays as it was.
            ConcurrentWriteError: If another writer committed first. The call can be repeated.

        Examples:
            >>> store = sl.LabelStore("store")
            >>> votes = sl.simulate(tasks=100, votes_per_task=3).votes
            >>> summary = store.update(votes, batch_id="2026-01-31")
            >>> summary["votes_counted"], summary["new_tasks"]
            (300, 100)
            >>> store.update(votes, batch_id="2026-01-31")["replayed"]
            True
        """
        if isinstance(votes, str | os.PathLike):
            if overlap is not None:
                raise InputError("A table that is given by name is followed, and needs no overlap. Leave that out.")
            return self.follow(votes, _checked_id(batch_id), gold=gold, corrections=corrections, gates=gates)
        update = operations.Update(
            _checked_id(batch_id), votes, gold=gold, corrections=corrections, overlap=overlap, gates=gates
        )
        return operations.add_votes(self._handle, operations.open_for_batch(self._handle), update)

    def follow(
        self,
        table: PathLike,
        batch_id: str | None = None,
        *,
        gold: Any = None,
        corrections: Any = None,
        gates: Gates | None = None,
        resync: bool = False,
        prepare: Callable[[Any], Any] | None = None,
    ) -> BatchSummary:
        """Adds what has changed in a Delta or Iceberg table since the version that the store last read.

        The first call reads the whole table. After each call the store holds exactly the table's votes: no late row
        is missed, and a row that was updated or deleted changes its vote or takes it back.

        Args:
            table: A name in the catalog, or the path of a Delta table. In memory it is a path, which takes the
                `deltalake` package.
            batch_id: Names the batch. Without one, the batch is named for the table's version, and nothing is
                committed unless there is a new one.
            gold: As for `update`.
            corrections: As for `update`.
            gates: As for `update`.
            resync: Read the whole table, and take back every stored vote that is not in it. This is the way on when
                the last version read has expired.
            prepare: A function that turns the rows into votes, such as a filter or a call of `read_votes`. It must
                keep the column `_change_type`, and treat a row the same way every time.

        Returns:
            The batch's summary.

        Raises:
            InputError: If the table has no versions, or no longer has the one that the store last read.
            GateError: If the batch breaches a gate. The store stays as it was.

        Examples:
            >>> import deltalake
            >>> votes = pd.DataFrame({"task": [1, 2], "worker": "ann", "label": "cat"})
            >>> deltalake.write_deltalake("./votes", votes)
            >>> store = sl.LabelStore("store")
            >>> store.follow("./votes", "monday")["store_tasks"]
            2
            >>> _ = deltalake.DeltaTable("./votes").delete("task = 2")
            >>> store.follow("./votes", "tuesday")["store_tasks"]
            1
        """
        request = following.Follow(
            table=path_text(table),
            batch_id=None if batch_id is None else _checked_id(batch_id),
            gold=gold,
            corrections=corrections,
            gates=gates,
            resync=resync,
            prepare=prepare,
        )
        return following.follow(self._handle, request)

    def can_follow(self, table: PathLike) -> bool:
        """Whether the nightly job would `follow` a source without being told to.

        Args:
            table: A name in the catalog, or a path.

        Returns:
            True if the store follows it already; or has no votes yet, and the table records its changes.

        Examples:
            >>> sl.LabelStore("store").can_follow("votes.csv")
            False
        """
        return following.can_follow(self._handle, path_text(table))

    def retract(self, votes: Any, batch_id: str) -> BatchSummary:
        """Takes stored votes back, and decides their tasks again. A task with no vote left loses its label.

        Args:
            votes: A table of task and worker; or of task alone, for all votes on those tasks. In a store with
                questions it may name the question, and otherwise stands for all.
            batch_id: Names the change, so that a retry does nothing.

        Returns:
            The batch's summary, whose `votes_withdrawn` counts the votes.

        Raises:
            InputError: If the store keeps no votes, or the table has other columns but none of workers.

        Examples:
            >>> store = sl.LabelStore("store")
            >>> votes = sl.simulate(tasks=100, votes_per_task=3).votes
            >>> _ = store.update(votes, batch_id="monday")
            >>> summary = store.retract(votes[["task"]].head(1), batch_id="a broken task")
            >>> summary["votes_withdrawn"], summary["labels_removed"]
            (3, 1)
        """
        return operations.retract(self._handle, votes, _checked_id(batch_id))

    def exclude(self, workers: Any, batch_id: str) -> BatchSummary:
        """Stops counting some workers' votes, now and later, and decides their tasks again. `include` undoes it.

        Args:
            workers: One id, or a list of them.
            batch_id: Names the change, so that a retry does nothing.

        Returns:
            The batch's summary.

        Raises:
            InputError: If the store keeps no votes.

        Examples:
            >>> store = sl.LabelStore("store")
            >>> _ = store.update(pd.DataFrame({"task": 1, "worker": ["ann", "bot"], "label": ["cat", "dog"]}), "monday")
            >>> _ = store.exclude("bot", batch_id="no bots")
            >>> store.excluded, store.labels["label"].tolist()
            (['bot'], ['cat'])
        """
        return operations.revise(self._handle, "exclude", _checked_id(batch_id), workers)

    def include(self, workers: Any, batch_id: str) -> BatchSummary:
        """Counts excluded workers' votes again, with those that came meanwhile.

        Args:
            workers: One id, or a list of them.
            batch_id: Names the change, so that a retry does nothing.

        Returns:
            The batch's summary.

        Raises:
            InputError: If one of them was erased.

        Examples:
            >>> store = sl.LabelStore("store")
            >>> _ = store.update(pd.DataFrame({"task": 1, "worker": ["ann", "bob"], "label": "cat"}), "monday")
            >>> store.exclude("bob", batch_id="out")["store_votes"]
            1
            >>> store.include("bob", batch_id="back in")["store_votes"]
            2
        """
        return operations.revise(self._handle, "include", _checked_id(batch_id), workers)

    def erase(self, workers: Any, batch_id: str) -> BatchSummary:
        """Removes some workers for good: no file of the store holds their ids or votes, and later ones are kept out.

        The store is written anew, so no earlier batch can be read afterwards. If it holds no vote of theirs, they are
        only kept out, a warning names them, and the history stays. If the job dies, repeat the call.

        Args:
            workers: One id, or a list of them.
            batch_id: Names the change. It is stored, so it should not hold a worker's id.

        Returns:
            The batch's summary.

        Raises:
            InputError: If no worker is named.

        Examples:
            >>> store = sl.LabelStore("store")
            >>> _ = store.update(pd.DataFrame({"task": 1, "worker": ["ann", "bob"], "label": "cat"}), "monday")
            >>> _ = store.erase("bob", batch_id="request 17")
            >>> store.workers["worker"].tolist()
            ['ann']
        """
        return operations.erase(self._handle, workers, _checked_id(batch_id))

    def refresh(self, batch_id: str) -> BatchSummary:
        """Decides all tasks again, as one run of `aggregate` on the stored votes would.

        Args:
            batch_id: Names the change, so that a retry does nothing.

        Returns:
            The batch's summary, whose `labels_changed` counts the labels that were stale.

        Raises:
            InputError: If the store keeps no votes.

        Examples:
            >>> store = sl.LabelStore("store")
            >>> votes = sl.simulate(tasks=100).votes
            >>> _ = store.update(votes[:200], "monday"), store.update(votes[200:], "tuesday")
            >>> _ = store.refresh("sunday")
            >>> store.labels["label"].equals(sl.aggregate(votes).labels["label"])
            True
        """
        return operations.revise(self._handle, "refresh", _checked_id(batch_id))

    def at(self, batch_id: str) -> StoreView:
        """The store as a batch left it.

        Args:
            batch_id: A batch of `history` that is `readable`.

        Returns:
            A view with `labels`, `workers`, `history` and `report()`.

        Raises:
            InputError: If there is no such batch, or a clean-up or an erase has removed its files.

        Examples:
            >>> store = sl.LabelStore("store")
            >>> _ = store.update(pd.DataFrame({"task": [1], "worker": "ann", "label": "cat"}), "monday")
            >>> _ = store.update(pd.DataFrame({"task": [1], "worker": "ann", "label": "dog"}), "tuesday")
            >>> store.at("monday").labels["label"].tolist()
            ['cat']
        """
        return StoreView(self._snapshot_after(batch_id))

    def changes(self, since: str | None = None) -> Any:
        """The labels that differ from what they were after an earlier batch.

        Args:
            since: A batch id. By default it is that of the batch before the last.

        Returns:
            A table of task, `old_label` and `new_label`. A label that was or is missing is null.

        Raises:
            InputError: If that batch can no longer be read.

        Examples:
            >>> store = sl.LabelStore("store")
            >>> _ = store.update(pd.DataFrame({"task": [1, 2], "worker": "ann", "label": "cat"}), "monday")
            >>> _ = store.update(pd.DataFrame({"task": [2], "worker": "ann", "label": "dog"}), "tuesday")
            >>> store.changes()
               task old_label new_label
            0     2       cat       dog
        """
        latest = self._handle.latest_whole()
        batches = latest.state.batch_numbers
        if since is None and len(batches) > 1:
            since = latest.at(batches[-2]).manifest.batch_id
        earlier = None if since is None else self._snapshot_after(since)
        return latest.engine.frame(shown_changes(latest, changes_between(earlier, latest)))

    def explain(self, task: Any, question: Any = None) -> Explanation:
        """Shows why a task has its label.

        Args:
            task: The task's id.
            question: In a store with questions, the one to explain.

        Returns:
            Its `votes` with their weights, and its label's `history`.

        Raises:
            InputError: If the store has no such task or question.

        Examples:
            >>> store = sl.LabelStore("store", method="majority")
            >>> _ = store.update(pd.DataFrame({"task": 1, "worker": ["ann", "bob"], "label": "cat"}), "monday")
            >>> store.explain(1).votes
              worker label  weight  excluded
            0    ann   cat     1.0     False
            1    bob   cat     1.0     False
        """
        return explain_task(self._handle.latest_whole(), task, question)

    def rejected_in(self, votes: Any) -> Any:
        """The rows of a batch that `update` does not count. The store keeps only their number.

        Args:
            votes: The batch, as `update` takes it.

        Returns:
            Those rows, with a `reason`.

        Examples:
            >>> store = sl.LabelStore("store")
            >>> store.rejected_in(pd.DataFrame({"task": 1, "worker": ["ann", " "], "label": "cat"}))["reason"].tolist()
            ['blank worker']
        """
        return self._handle.engine.frame(operations.rejected_rows(self._handle, votes))

    def next_votes(
        self,
        budget: int,
        available: Any = None,
        confidence: float | None = None,
        *,
        min_gain: float | None = None,
        tasks: Any = None,
        keep: str | Sequence[str] | None = None,
    ) -> Any:
        """Plans the next round of votes from the stored labels, as `Result.next_votes` does. It changes nothing.

        Args:
            budget: The most votes to buy.
            available: Who may be asked: a table of `worker`, or of the pairs of task and worker that are allowed.
                A column `capacity` limits each worker's votes. Excluded and erased workers are never asked.
            confidence: A task whose label has reached this confidence gets no more votes.
            min_gain: A vote that would gain less is not worth its price. The default is 0.001, and for numbers 0.
            tasks: A table with one row for each task. Those that have no vote yet come first.
            keep: Columns of `tasks` to carry into the plan.

        Returns:
            A row for each vote, the best first: the task, the worker, the `expected_gain`, and the kept columns.

        Raises:
            InputError: The store has no vote yet, or is to name workers although it keeps no votes.

        Examples:
            >>> store = sl.LabelStore("store")
            >>> _ = store.update(sl.simulate(tasks=100).votes, "monday")
            >>> store.next_votes(10).shape
            (10, 3)
        """
        return self.plan(budget, available, confidence, min_gain=min_gain, tasks=tasks, keep=keep).votes

    def plan(
        self,
        budget: int,
        available: Any = None,
        confidence: float | None = None,
        *,
        min_gain: float | None = None,
        tasks: Any = None,
        keep: str | Sequence[str] | None = None,
    ) -> Plan:
        """Gives `next_votes` together with its forecast in all, and the reason why it stops.

        Args:
            budget: The most votes to buy.
            available: Who may be asked: a table of `worker`, or of the pairs of task and worker that are allowed.
                A column `capacity` limits each worker's votes. Excluded and erased workers are never asked.
            confidence: A task whose label has reached this confidence gets no more votes.
            min_gain: A vote that would gain less is not worth its price. The default is 0.001, and for numbers 0.
            tasks: A table with one row for each task. Those that have no vote yet come first.
            keep: Columns of `tasks` to carry into the plan.

        Returns:
            The plan, with its `votes` and its `summary`.

        Examples:
            >>> store = sl.LabelStore("store")
            >>> _ = store.update(sl.simulate(tasks=100).votes, "monday")
            >>> store.plan(10).summary["stopped_because"]
            'budget spent'
        """
        state = state_of_store(self._handle.latest_whole(), tasks, keep, names_workers=available is not None)
        return make_plan(state, budget, available, confidence, min_gain)

    def report(self) -> Page:
        """The report on the last batch, on all workers, and on the trend of the latest batches.

        Returns:
            A report with `html` and `findings`. A notebook shows it.

        Examples:
            >>> store = sl.LabelStore("store")
            >>> _ = store.update(sl.simulate(tasks=100).votes, "monday")
            >>> len(store.report().findings) > 1
            True
        """
        return StoreView(self._handle.latest_whole()).report()

    def roll_back(self, batch_id: str) -> None:
        """Returns to the state after a batch. The ids of the batches since then can be used again.

        Args:
            batch_id: A batch of `history` that is `readable`.

        Raises:
            InputError: If there is no such batch, or a clean-up or an erase has removed its files.

        Examples:
            >>> store = sl.LabelStore("store")
            >>> _ = store.update(pd.DataFrame({"task": [1], "worker": "ann", "label": "cat"}), "monday")
            >>> _ = store.update(pd.DataFrame({"task": [1], "worker": "ann", "label": "dog"}), "tuesday")
            >>> store.roll_back("monday")
            >>> store.labels["label"].tolist()
            ['cat']
        """
        maintenance.roll_back(self._handle, str(batch_id))

    def clean_up(self, keep: int = 7) -> CleanUpSummary:
        """Frees the space of old batches, of abandoned attempts and of killed runs' scratch files.

        It also works on a full disk. DataFrames that were taken from the store before must be taken again.

        Args:
            keep: How many of the latest batches stay readable.

        Returns:
            The numbers of segments compacted and of attempts removed.

        Raises:
            InputError: If the store is damaged. Nothing is deleted then.

        Examples:
            >>> store = sl.LabelStore("store")
            >>> for day in range(3):
            ...     _ = store.update(pd.DataFrame({"task": [day], "worker": "ann", "label": "cat"}), f"day {day}")
            >>> store.clean_up(keep=1)
            {'segments_compacted': 3, 'attempts_removed': 0}
        """
        require_whole_number("keep", keep, 1, 10**9)
        summary, warnings = maintenance.clean_up(self._handle, keep)
        if self._handle.latest().state.erased:  # An erase may have been cut short.
            warnings += remove_traces(self._handle)
        announce(warnings)
        return summary

    def publish(
        self,
        table: PathLike,
        *,
        format: TableFormat | None = None,
        details: bool | None = None,
        deletion_vectors: bool | None = None,
    ) -> PublishSummary:
        """Makes a Delta or Iceberg table equal to `labels`, with one MERGE that writes only the rows that differ.

        The store creates the table, and refuses one that it did not create. In memory the table is a Delta folder,
        which takes the `deltalake` package.

        Args:
            table: A name in the catalog, or the path of a Delta table.
            format: "delta" or "iceberg", for a table that does not exist yet. By default it is the first of these
                that the catalog takes.
            details: Also keep the tables `<table>_workers`, `<table>_batches` and `<table>_changes`, and give each
                label its `batch_id` and `decided_at`. By default they are kept up once they exist.
            deletion_vectors: Whether Spark may mark a Delta table's changed rows instead of writing their files
                again. A new table has them unless this is False, which older readers need.

        Returns:
            The numbers of labels that were inserted, updated and deleted.

        Raises:
            InputError: If the store has no labels, or the table is another's or cannot be written.

        Examples:
            >>> store = sl.LabelStore("store")
            >>> _ = store.update(sl.simulate(tasks=100).votes, "monday")
            >>> store.publish("./labels")
            {'inserted': 100, 'updated': 0, 'deleted': 0}
        """
        if not self._handle.latest().columns:
            raise InputError(f"The store at '{self._handle.root}' has no labels yet. Add a batch with votes first.")
        options = PublishOptions(format, details, deletion_vectors)
        return publishing.publish(self._handle.latest_whole(), path_text(table), options)

    def check_publish(self, table: PathLike, *, format: TableFormat | None = None, details: bool | None = None) -> None:
        """Finds out whether `publish` can write to a table, so that a job can stop before it commits a batch.

        Args:
            table: As for `publish`.
            format: As for `publish`.
            details: As for `publish`.

        Raises:
            InputError: If the table is another's or cannot be written.

        Examples:
            >>> sl.LabelStore("store").check_publish("./labels")
        """
        publishing.check_targets(self._handle.latest(), path_text(table), PublishOptions(format, details))

    def stream(
        self,
        votes: Any,
        *,
        checkpoint: PathLike,
        every: str | None = None,
        publish: str | None = None,
        gates: Gates | None = None,
        prepare: Callable[[Any], Any] | None = None,
        **publish_options: Any,
    ) -> Any:
        """Starts a streaming query that adds each micro-batch. It needs Spark.

        Args:
            votes: A streaming DataFrame of votes, or of a Delta table's change feed.
            checkpoint: The query's checkpoint folder.
            every: Keep running at this interval, such as "5 minutes". Without it, the query takes what is there
                and stops.
            publish: A table to keep equal to the labels, as for `publish`.
            gates: Limits that each micro-batch must meet.
            prepare: A function that turns each micro-batch into a table of votes, such as a call of `read_votes`.
            **publish_options: `format`, `details` and `deletion_vectors`, as for `publish`.

        Returns:
            Spark's `StreamingQuery`.

        Raises:
            InputError: If `votes` is no stream, or a store that keeps no votes is given a new checkpoint.

        Examples:
            >>> votes = spark.readStream.table("labelling.votes")  # doctest: +SKIP
            >>> query = sl.LabelStore(spark, "labels").stream(votes, checkpoint="checkpoint")  # doctest: +SKIP
        """
        if self._handle.engine.name != "spark":
            raise InputError("stream needs Spark. Open the store with LabelStore(spark, path).")
        from spark_lax.store.spark.streaming import start_stream

        return start_stream(
            self._handle,
            votes,
            checkpoint=checkpoint,
            every=every,
            publish_to=publish,
            publish_options=PublishOptions(**publish_options),
            gates=gates,
            prepare=prepare,
        )

    def __repr__(self) -> str:
        return f"<LabelStore {self._handle.root}>"

    def _repr_html_(self) -> str | None:
        return self.report()._repr_html_() if self._handle.latest().columns else None

    def _snapshot_after(self, batch_id: str) -> Snapshot:
        snapshot = self._handle.latest().after_batch(str(batch_id))
        require_intact(snapshot)
        return snapshot


def _checked_id(batch_id: Any) -> str:
    if batch_id is None or not str(batch_id).strip():
        raise InputError("batch_id is empty. Give one that a retry would repeat, such as the date.")
    return str(batch_id)
