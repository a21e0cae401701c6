"""Published tables, on each platform. The batches are added in memory, which is quick."""

import re
import sqlite3

import pandas as pd
import pytest

import spark_lax as sl
from tests.frames import assert_close, crowd, frame, in_order, keyed
from tests.sessions import ROOT
from tests.store.stores import store_at
from tests.store.warehouse.tables import PLATFORMS, ROWS, DeltaFolders, warehouse_for


def changed(inserted=0, updated=0, deleted=0):
    return {"inserted": inserted, "updated": updated, "deleted": deleted}


def add(folder, text, batch_id, task="task", **options):
    votes = frame(None, text).rename(columns={"task": task})
    return store_at(folder, method="majority", task_col=task).update(votes, batch_id, **options)


@pytest.mark.parametrize("platform", PLATFORMS)
def test_only_what_changed_is_written_and_any_other_change_is_repaired(request, tmp_path, platform):
    warehouse = warehouse_for(request, platform, tmp_path)
    folder = tmp_path / "store"
    target = warehouse.name("labels")
    store = store_at(folder, warehouse.session)
    store.check_publish(target)
    add(folder, "t1 a:x; t2 a:x; t3 a:x", "1", "my task")
    assert store.publish(target) == changed(inserted=3)
    assert store.publish(target) == changed()
    add(folder, "t2 a:y; t3 a:; t4 a:x", "2", "my task")
    store.check_publish(target)
    assert store.publish(target) == changed(inserted=1, updated=1, deleted=1)
    assert all(warehouse.comments(target).values())

    store_at(folder).update(None, "3", gold=frame(None, [("t1", "y")], "task, label"))
    store.publish(target)
    assert {row["my task"]: row["gold"] for row in warehouse.rows(target)} == {"t1": True, "t2": False, "t4": False}
    store.roll_back("1")
    warehouse.delete(target, "label = 'y'")
    assert store.publish(target) == changed(inserted=3, deleted=1)
    assert sorted((row["my task"], row["label"]) for row in warehouse.rows(target)) == [(f"t{n}", "x") for n in "123"]


@pytest.mark.parametrize("platform", PLATFORMS)
def test_a_columns_name_stays_text(request, tmp_path, platform):
    warehouse = warehouse_for(request, platform, tmp_path)
    name = "a`b ${x} 'c\""
    target = warehouse.name("labels")
    store = store_at(tmp_path / "store", warehouse.session)
    add(tmp_path / "store", "t1 a:x; t2 a:x; t3 a:x", "1", name)
    store.publish(target)
    add(tmp_path / "store", "t2 a:y; t3 a:; t4 a:x", "2", name)
    assert store.publish(target) == changed(inserted=1, updated=1, deleted=1)
    assert {row[name]: row["label"] for row in warehouse.rows(target)} == {"t1": "x", "t2": "y", "t4": "x"}


@pytest.mark.parametrize("platform", PLATFORMS)
def test_the_details_for_sql_readers(request, tmp_path, platform):
    warehouse = warehouse_for(request, platform, tmp_path)
    folder = tmp_path / "store"
    target = warehouse.name("labels")
    store = store_at(folder, warehouse.session)
    add(folder, "t1 a:x; t2 a:x; t3 b:x", "monday")
    store.publish(target, details=True)
    add(folder, "t2 a:y", "tuesday")
    store_at(folder).erase("b", "request")
    store.publish(target)

    assert {row["task"]: row["batch_id"] for row in warehouse.rows(target)} == {"t1": "monday", "t2": "tuesday"}
    assert [row["worker"] for row in warehouse.rows(f"{target}_workers")] == ["a"]
    changes = [(row["task"], row["old_label"], row["new_label"]) for row in warehouse.rows(f"{target}_changes")]
    assert sorted(changes) == [("t2", "x", "y"), ("t3", "x", None)]
    batches = sorted((row["commit"], row["kind"], row["store_tasks"]) for row in warehouse.rows(f"{target}_batches"))
    assert batches == [(1, "batch", 3), (2, "batch", 3), (3, "erase", 2)]
    for table in (target, f"{target}_workers", f"{target}_changes", f"{target}_batches"):
        assert [name for name, comment in warehouse.comments(table).items() if not comment] == []


def test_the_queries_of_the_docs_run(tmp_path):
    warehouse = DeltaFolders(tmp_path)
    votes = crowd(tasks=300)[0].sample(frac=1, random_state=0)
    votes.loc[votes["worker"] == "w0", "label"] = "c0"
    store = store_at(tmp_path / "store", group_col="group", epsilon=0.05, positive="c1")
    for day, batch in enumerate([votes[:600], votes[600:]]):
        store.update(batch, str(day))
        store.publish(tmp_path / "labels", details=True)
    published = pd.DataFrame(warehouse.rows(tmp_path / "labels")).drop(columns=["batch_id", "decided_at"])
    assert_close(in_order(published), in_order(store.labels))

    database = sqlite3.connect(":memory:")
    for table in ("labels", "labels_workers", "labels_batches", "labels_changes"):
        rows = pd.DataFrame(warehouse.rows(tmp_path / table))
        rows.drop(columns=[name for name in rows if name.endswith("probabilities")]).to_sql(table, database)
    (block,) = re.findall(r"```sql\n(-- .*?)```", (ROOT / "docs" / "warehouse.md").read_text(), re.DOTALL)
    answers = [database.execute(query).fetchall() for query in block.split(";")[:-1]]
    database.close()
    assert (len(answers), all(answers)) == (5, True)


@pytest.mark.parametrize("platform", PLATFORMS)
def test_a_target_that_cannot_be_written_stops_the_job_before_its_batch(request, cli, tmp_path, platform):
    warehouse = warehouse_for(request, platform, tmp_path)
    table = warehouse.create_votes()
    warehouse.insert(table, ROWS)
    (tmp_path / "file").write_text("")
    nowhere = warehouse.name("labels").replace("schema_", "missing_") if warehouse.session else tmp_path / "file" / "x"
    command = ["update", table, "--store", tmp_path / "store", "--batch-id", 1]
    command += ["--engine", "spark" if warehouse.session else "memory"]
    for target, message in ((table, "was not made by this store"), (nowhere, "Cannot write to")):
        if platform == "iceberg" and target == nowhere:  # This catalog makes a missing schema.
            target = "no_such_catalog.schema.labels"
        status, _, errors = cli(*command, "--publish", target)
        assert (status, message in errors) == (2, True), errors
    assert store_at(tmp_path / "store").history == []


def test_in_memory_a_name_in_a_catalog_is_refused(tmp_path):
    with pytest.raises(sl.InputError, match="in a catalog needs Spark"):
        store_at(tmp_path).check_publish("labelling.labels")


@pytest.mark.slow
@pytest.mark.delta
@pytest.mark.parametrize("deletion_vectors", [True, False])
def test_either_engine_continues_the_others_delta_table(spark, tmp_path, deletion_vectors):
    warehouse = DeltaFolders(tmp_path)
    folder = tmp_path / "store"
    target = warehouse.name("labels")
    on_spark = store_at(folder, spark)
    on_spark.check_publish(target)
    add(folder, "t1 a:x; t2 a:x; t3 a:x", "1")
    on_spark.publish(target, deletion_vectors=deletion_vectors)
    features = warehouse.deltalake.DeltaTable(target).protocol().reader_features or []
    assert ("deletionVectors" in features) == deletion_vectors
    for batch_id, store in enumerate([on_spark, store_at(folder), on_spark], 2):
        add(folder, f"t{batch_id - 1} a:y", str(batch_id))
        assert store.publish(target) == changed(updated=1)
    assert keyed(spark.read.format("delta").load(target)) == dict.fromkeys(["t1", "t2", "t3"], "y")


def test_aggregate_reads_and_writes_delta_without_java(cli, tmp_path):
    warehouse = DeltaFolders(tmp_path)
    table = warehouse.create_votes()
    warehouse.insert(table, ROWS)
    warehouse.delete(table, "task = 2")
    call = ["aggregate", table, "--output", tmp_path / "out", "--output-format", "delta", "--engine", "memory"]
    status, _, errors = cli(*call, "--no-report")
    assert status == 0, errors
    assert [(row["task"], row["label"]) for row in warehouse.rows(tmp_path / "out" / "labels")] == [(1, "x")]
