"""The workers, the weights and the report of a store whose answers are not one class."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import index_in, take_or_null
from spark_lax.core.counts import Counts, WorkerCounts
from spark_lax.engines.base import Table
from spark_lax.engines.memory import MemoryEngine
from spark_lax.engines.tables import of_rows
from spark_lax.formats.model import ModelState
from spark_lax.formats.store import no_rows
from spark_lax.pipeline.explanation import votes_on
from spark_lax.store.other_kinds.models import ModelFitter, read_models
from spark_lax.store.question_keys import id_in, of_question
from spark_lax.store.snapshot import Snapshot
from spark_lax.store.update.question_fit import StoredVotes
from spark_lax.votes.columns import Column, VoteColumns

if TYPE_CHECKING:
    from spark_lax.report.html import Page

_SHOWN_WORKERS = 20


def workers_by_question(snapshot: Snapshot) -> dict[str, Table]:
    """`votes` are today's, and the rest is as last fitted. These methods keep their workers on the driver anyway."""
    tallies = snapshot.tallies().parts(["worker", "votes"]).reduce(pa.concat_tables)
    if tallies is None:
        tallies = no_rows("tallies").select(["worker", "votes"])
    models = read_models(snapshot)
    tables = {}
    for question in models or [""]:
        rows = of_question(question, "worker", tallies)
        workers = id_in(rows["worker"]) if question else rows["worker"]
        columns = {"worker": workers, "votes": rows["votes"], "quality": pa.nulls(len(rows), pa.float64())}
        if question in models:
            fitted = _fitted_workers(models[question])
            fitted_row = index_in(workers, fitted["worker"])
            columns |= {name: take_or_null(fitted[name], fitted_row) for name in fitted.column_names[1:]}
        table = pa.table(columns)
        tables[question] = of_rows(snapshot.engine, [Column(field.name, field.type) for field in table.schema], table)
    return tables


def _fitted_workers(model: ModelState) -> pa.Table:
    assert model.kind
    assert isinstance(model.counts, Counts)
    counts = WorkerCounts(model.counts.rows, model.counts.totals, model.vocabulary)
    return pa.table({"worker": model.counts.workers, **model.kind.worker_columns(model.method, counts)})


def weigh_votes(snapshot: Snapshot, columns: VoteColumns, question: str, votes: pa.Table) -> pa.Table:
    """The `worker`, `label` and `weight` of one task's stored votes."""
    engine = MemoryEngine()
    fitter = ModelFitter(snapshot.settings, columns, engine, engine.cache())
    model = read_models(snapshot).get(question)
    models = {question: model} if model else {}
    shards = fitter.shard(StoredVotes(engine.parts([votes]), len(votes)), models)[question]
    if model is None:
        _, models = fitter.decide(StoredVotes(engine.parts([votes]), len(votes)), None, {})
        model = models[question]
    assert model.kind
    shards, counts = fitter.parse(shards, model)
    task = (id_in(votes["task"]) if question else votes["task"])[0].as_py()
    return shards.gather(partial(votes_on, task, model.kind, model.method, columns.label), counts, pa.concat_tables)


def report(snapshot: Snapshot, trend: list[dict[str, Any]]) -> Page:
    from spark_lax.report.classes.night import batch_cards, change_finding, night_lead
    from spark_lax.report.findings import alpha_finding, rejected_finding
    from spark_lax.report.html import Page, remarks
    from spark_lax.report.tables import listing

    summary: Mapping[str, Any] = trend[-1]
    findings = [change_finding(summary), rejected_finding(summary), *remarks(summary)]
    if summary["krippendorff_alpha"] is not None:
        findings.insert(1, alpha_finding(summary["krippendorff_alpha"], summary["tasks"]))
    worker_cards = []
    for question, table in workers_by_question(snapshot).items():
        workers = table.parts(table.names).reduce(pa.concat_tables)
        assert workers is not None
        weakest = workers.filter(pc.is_valid(workers["quality"])).sort_by("quality")[:_SHOWN_WORKERS]
        title = f"Weakest workers: {question}" if question else "Weakest workers"
        worker_cards += listing(title, "As last fitted.", weakest.to_pylist(), table.names)
    return Page(
        lead=f"Kind of answer: {snapshot.settings.kind}. {night_lead(summary)}",
        opening=findings,
        tiles={
            "Tasks labelled": summary["tasks"],
            "Votes counted": summary["votes_counted"],
            "Workers": summary["workers"],
            "Agreement (alpha)": summary["krippendorff_alpha"],
        },
        sections=[("Workers", worker_cards), ("Batches", batch_cards(trend))],
    )
