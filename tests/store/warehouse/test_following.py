"""A store that follows a real table holds exactly that table's votes."""

import itertools
import random
import shutil
from collections import Counter

import pandas as pd
import pytest

import spark_lax as sl
from tests.frames import assert_close, frame, in_order, keyed
from tests.store.stores import assert_counts_follow_from, store_at, stored_votes
from tests.store.warehouse.tables import PLATFORMS, ROWS, DeltaFolders, warehouse_for


class Machine:
    """Few tasks and workers, so that a pair often has several rows, and some rows are exact copies."""

    def __init__(self, warehouse, folder, seed, records_changes=True):
        self.random = random.Random(seed)
        self.warehouse = warehouse
        self.table = warehouse.create_votes(records_changes)
        self.store = store_at(folder, warehouse.session, time_col="at", abstain=["unsure"])
        self.in_memory = store_at(folder)
        self.ids = itertools.count()
        self.unused_times = self.random.sample(range(1000), 1000)
        self.done = Counter()

    def new_rows(self):
        rows = []
        for _ in range(6):
            label = self.random.choice([*"xxyyz", "unsure", None])
            rows.append((self.random.randrange(5), self.random.choice("abc"), label, self.unused_times.pop()))
        return [(next(self.ids), *row) for row in [*rows, rows[0]]]

    def some_rows(self):
        return f"id % 4 = {self.random.randrange(4)}"

    def insert(self):
        self.warehouse.insert(self.table, self.new_rows())

    def relabel(self):
        self.warehouse.update(self.table, "label", self.random.choice(["'x'", "'z'", "'unsure'", "''"]), "at % 3 = 0")

    def move(self):
        self.warehouse.update(self.table, "task", "(task + 1) % 5", self.some_rows())

    def touch(self):
        self.warehouse.update(self.table, "id", "id + 1", self.some_rows())

    def delete(self):
        self.warehouse.delete(self.table, self.some_rows())

    def compact(self):
        self.warehouse.compact(self.table)

    def overwrite(self):
        kept = [tuple(row.values()) for row in self.warehouse.rows(self.table)][::2]
        self.warehouse.insert(self.table, kept + self.new_rows(), overwrite=True)

    def roll_back(self):
        batches = [entry["batch_id"] for entry in self.in_memory.history if entry["current"] and entry["readable"]]
        if batches:
            self.in_memory.roll_back(self.random.choice(batches))

    def night(self):
        summary = self.store.follow(self.table, f"night {self.done['night']}")
        parts = ("votes_counted", "votes_already_stored", "rows_rejected", "rows_deleted")
        assert sum(summary[name] for name in parts) == summary["rows_in"]
        assert min(summary[name] for name in parts) >= 0
        self.done.update(night=1, changed=summary["votes_changed"], withdrawn=summary["votes_withdrawn"])
        rows = sorted(self.warehouse.rows(self.table), key=lambda row: row["at"])
        votes = {(str(row["task"]), row["worker"]): row["label"] for row in rows if row["label"] in ("x", "y", "z")}
        assert stored_votes(self.in_memory) == votes
        assert_counts_follow_from(self.in_memory, votes)

    def assert_a_refresh_is_one_run(self):
        self.in_memory.refresh("refresh")
        one_run = sl.aggregate(pd.DataFrame(self.warehouse.rows(self.table)), time_col="at", abstain=["unsure"])
        assert_close(in_order(self.in_memory.labels), in_order(one_run.labels))


@pytest.mark.parametrize(
    ("seed", "steps"), [(0, 15), *(pytest.param(seed, 50, marks=pytest.mark.slow) for seed in range(1, 6))]
)
def test_after_any_changes_to_a_delta_folder(tmp_path, seed, steps):
    machine = Machine(DeltaFolders(tmp_path), tmp_path / "store", seed, records_changes=seed != 5)
    changes = [machine.relabel, machine.move, machine.touch, machine.delete, machine.compact, machine.overwrite]
    for _ in range(steps):
        machine.random.choice([*changes, machine.insert, machine.insert, machine.roll_back])()
        if machine.random.random() < 0.5:
            machine.night()
    machine.insert()
    machine.night()
    machine.assert_a_refresh_is_one_run()
    assert min(machine.done["changed"], machine.done["withdrawn"]) > 0


@pytest.mark.parametrize("platform", PLATFORMS[1:])
def test_after_every_kind_of_change_on_spark(request, tmp_path, platform):
    machine = Machine(warehouse_for(request, platform, tmp_path), tmp_path / "store", seed=3)
    for changes in (
        [machine.insert, machine.insert],
        [machine.relabel, machine.insert, machine.move, machine.compact, machine.delete],
        [],
        [machine.touch, machine.overwrite],
    ):
        for change in changes:
            change()
        machine.night()
    machine.assert_a_refresh_is_one_run()
    assert min(machine.done["changed"], machine.done["withdrawn"]) > 0


@pytest.mark.parametrize("platform", PLATFORMS)
def test_a_table_without_a_feed_is_compared_until_its_version_expires(request, tmp_path, platform):
    warehouse = warehouse_for(request, platform, tmp_path)
    table = warehouse.create_votes(records_changes=False)
    store = store_at(tmp_path / "store", warehouse.session)
    warehouse.insert(table, ROWS)
    store.follow(table, "1")
    warehouse.update(table, "label", "'z'", "id = 3")
    assert store.follow(table, "2")["votes_changed"] == 1

    warehouse.insert(table, ROWS[:1], overwrite=True)
    warehouse.expire(table)
    with pytest.raises(sl.InputError, match=r"which has expired .* Pass resync=True \(--resync\)"):
        store.follow(table, "3")
    assert store.follow(table, "3", resync=True)["votes_withdrawn"] == 2
    assert stored_votes(store_at(tmp_path / "store")) == {("1", "ann"): "x"}


def test_a_feed_whose_log_was_cleaned_up_is_not_read_from_the_middle(tmp_path):
    warehouse = DeltaFolders(tmp_path)
    table = warehouse.create_votes()
    store = store_at(tmp_path / "store")
    for row in ROWS:
        warehouse.insert(table, [row])
        if row is ROWS[0]:
            store.follow(table, "1")
    warehouse.deltalake.DeltaTable(table).create_checkpoint()
    for log in sorted((tmp_path / "votes" / "_delta_log").glob("*.json"))[:3]:
        log.unlink()
    with pytest.raises(sl.InputError, match="which has expired"):
        store.follow(table, "2")


def test_a_table_that_was_made_again_is_noticed(tmp_path):
    warehouse = DeltaFolders(tmp_path)
    store = store_at(tmp_path / "store")
    warehouse.insert(warehouse.create_votes(), ROWS)
    store.update(warehouse.name("votes"), "1")
    shutil.rmtree(tmp_path / "votes")
    warehouse.insert(warehouse.create_votes(), ROWS[2:])
    with pytest.raises(sl.InputError, match="was dropped and made again"):
        store.update(warehouse.name("votes"), "2")


def test_without_a_batch_id_only_a_new_version_makes_a_batch(tmp_path):
    warehouse = DeltaFolders(tmp_path)
    table = warehouse.create_votes()
    store = store_at(tmp_path / "store")
    warehouse.insert(table, ROWS)
    assert [store.follow(table)["replayed"], store.follow(table)["replayed"]] == [False, True]
    assert store.follow(table, "quiet")["rows_in"] == 0
    assert store.summary["sources"] == {table: 1}


def test_the_nightly_job_follows_a_table_from_the_start_but_not_a_staging_table_of_an_older_store(cli, tmp_path):
    warehouse = DeltaFolders(tmp_path)
    table = warehouse.create_votes()
    store_at(tmp_path / "older").update(frame(None, [(9, "cy", "x")]), "0")

    def night(store, batch_id, *options):
        call = ["update", table, "--store", tmp_path / store, "--batch-id", batch_id, "--engine", "memory", *options]
        status, printed, errors = cli(*call, "--no-report")
        assert status == 0, errors
        return printed, sorted(keyed(store_at(tmp_path / store).labels))

    warehouse.insert(table, ROWS)
    assert "now follows" in night("new", 1, "--time-col", "at")[0]
    night("older", 1)
    night("told not to", 1, "--no-follow")
    warehouse.insert(table, ROWS[2:], overwrite=True)
    printed, tasks = night("new", 2, "--output", tmp_path / "out", "--max-rejected-share", 0)
    assert ("Took back 2 votes" in printed, tasks) == (True, [2])
    assert night("older", 2)[1] == [1, 2, 9]
    assert night("told not to", 2)[1] == [1, 2]
    assert night("older", 3, "--resync")[1] == [2]


def test_a_file_cannot_be_followed(tmp_path):
    frame(None, "t a:x").to_parquet(tmp_path / "votes.parquet")
    with pytest.raises(sl.InputError, match="is no Delta or Iceberg table"):
        store_at(tmp_path / "store").follow(tmp_path / "votes.parquet", "1")


@pytest.mark.parametrize("platform", PLATFORMS[1:])
def test_the_stream_command_follows_updates_and_deletes_and_publishes(request, cli, tmp_path, platform):
    warehouse = warehouse_for(request, platform, tmp_path)
    table = warehouse.create_votes()
    target = warehouse.name("labels")
    command = ["stream", table, "--store", tmp_path / "store", "--checkpoint", tmp_path / "unused", "--publish", target]
    warehouse.insert(table, ROWS)
    status, _, errors = cli(*command)
    assert status == 0, errors
    warehouse.update(table, "label", "'z'", "task = 1")
    warehouse.delete(table, "task = 2")
    status, printed, errors = cli(*command)
    assert (status, "0 inserted, 1 updated, 1 deleted" in printed) == (0, True), errors
    assert [(row["task"], row["label"]) for row in warehouse.rows(target)] == [(1, "z")]
