"""The store against a plain model of it, through all that can happen to it."""

import random
from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field, replace

import pandas as pd
import pytest

import spark_lax as sl
from tests.frames import frame, keyed, on
from tests.store.stores import assert_counts_follow_from, dying_after, files_holding, store_at

OVERLAP = 30
TYPES = [("int64", "int64"), ("int32", "float64"), ("str", "int64"), ("float64", "str")]


@dataclass
class Model:
    # By task and worker: the time and the answer.
    votes: dict = field(default_factory=dict)
    gold: dict = field(default_factory=dict)
    newest: int | None = None
    excluded: frozenset = frozenset()

    def without(self, is_gone):
        return replace(self, votes={pair: vote for pair, vote in self.votes.items() if not is_gone(*pair)})

    def after(self, rows, gold, overlap):
        model = deepcopy(self)
        if overlap and self.newest is not None:
            rows = [row for row in rows if row[3] >= self.newest - OVERLAP]
        offered = [row[:4] for row in rows if row[2] and not row[4]]
        for task, worker, label, time, reason in rows:
            stored = model.votes.get((task, worker))
            is_offered = stored and any(row[:3] == (task, worker, stored[1]) for row in offered)
            if (reason or not label) and stored and not is_offered and time >= stored[0] and label in (stored[1], None):
                del model.votes[task, worker]
        for task, worker, label, time in offered:
            model.votes[task, worker] = max(model.votes.get((task, worker), (-1, "")), (time, label))
            model.newest = max(model.newest or 0, time)
        model.gold |= gold
        return model


class Machine:
    def __init__(self, folder, session, seed):
        self.random, self.session, self.done = random.Random(seed), session, Counter()
        self.store = store_at(folder, session, time_col="at", method=self.random.choice(["la-twopass", "majority"]))
        self.source, self.clock, self.unused_times = [], 1000, set()
        # The current batches, each with its call and the model after it; and how many can no longer be returned to.
        self.batches, self.compacted = [], 0
        # An erased worker goes on voting, and a new one takes their place.
        self.folder, self.workers, self.erased = folder, [f"worker-{name}" for name in "abcd"], set()

    @property
    def model(self):
        model = self.batches[-1][2] if self.batches else Model()
        return model.without(lambda _, worker: worker in self.erased)

    def step(self):
        steps = [self.update] * 8
        if self.batches:
            steps += [self.replay, self.roll_back, self.roll_back, self.clean_up, self.refused]
            steps += [self.exclude, self.retract, self.erase, self.erase]
        self.random.choice(steps)()
        self.check()

    def check(self):
        model = self.model
        model = model.without(lambda _, worker: worker in model.excluded)
        votes = {(str(task), worker): label for (task, worker), (_, label) in model.votes.items()}
        assert_counts_follow_from(self.store, votes, {str(task): label for task, label in model.gold.items()})
        state, history = self.store._handle.latest().state, self.store.history
        assert (state.tasks, state.votes_by_class) == (len({task for task, _ in votes}), Counter(votes.values()))
        current = [entry["batch_id"] for entry in history if entry["current"] and entry["batch_id"]]
        assert current == [batch[0] for batch in self.batches]
        for worker in self.erased:
            assert files_holding(worker, self.folder) == []

    def revise(self, kind, argument, model):
        name = f"{kind} {self.done[kind]}"
        self.killed(lambda: getattr(self.store, kind)(argument, name))
        getattr(self.store, kind)(argument, name)
        self.batches.append((name, None, model))
        self.done[kind] += 1

    def exclude(self):
        worker = self.random.choice(self.workers[-4:])
        if worker not in self.erased:
            kind = "include" if worker in self.model.excluded else "exclude"
            self.revise(kind, worker, replace(self.model, excluded=self.model.excluded ^ {worker}))

    def retract(self):
        task = self.random.randrange(10)
        self.revise("retract", pd.DataFrame({"task": [task]}), self.model.without(lambda voted, _: voted == task))

    def erase(self):
        worker = self.random.choice(self.workers)
        self.revise("erase", worker, self.model)
        self.erased.add(worker)
        self.workers.append(f"worker-{len(self.workers):03}")
        if not all(entry["readable"] for entry in self.store.history if entry["batch_id"]):
            self.compacted = len(self.batches) - 1

    def update(self):
        rows, overlap = self.new_rows(), self.random.random() < 0.3
        self.source += rows
        rows = list(self.source) if overlap else rows
        gold = {self.random.randrange(12): self.random.choice("xyz")} if self.random.random() < 0.3 else {}
        name, call = f"night {self.done['update']}", (rows, gold, overlap)
        model = self.model.after(*call)
        was_killed = self.killed(lambda: self.send(name, *call))
        # The retry that a scheduler would make.
        summary = self.send(name, *call)
        assert was_killed or summary["replayed"]
        counts = ("votes_counted", "votes_already_stored", "rows_rejected")
        assert sum(summary[each] for each in counts) == summary["rows_in"]
        self.batches.append((name, call, model))
        self.done.update(update=1, overlap=overlap, gold=bool(gold))
        self.done.update({name: summary[f"votes_{name}"] for name in ("changed", "withdrawn", "already_stored")})

    def new_rows(self):
        """Few tasks and workers, so that late and changed votes are common. No two rows have one time by chance."""
        self.unused_times |= set(range(self.clock, self.clock + 20))
        self.clock += 20
        rows = []
        for _ in range(self.random.choice([0, 1, 6, 12]) if self.batches else 6):
            time = self.random.choice(sorted(self.unused_times)[-60:])
            self.unused_times.remove(time)
            label = self.random.choice([*"xxyyz", None]) if self.batches else "x"
            rows.append((self.random.randrange(10), self.random.choice(self.workers[-5:]), label, time, None))
        for earlier in self.random.sample(self.source, min(len(self.source), self.random.choice([0, 4]))):
            rows.append((*earlier[:4], self.random.choice([None, "rejected on the platform"])))
        return rows

    def send(self, name, rows, gold, overlap):
        task_type, time_type = self.random.choice(TYPES) if self.model.votes else TYPES[0]
        table = pd.DataFrame(
            self.random.sample(rows, len(rows)), columns=["task", "worker", "label", "at", "lax_left_out"]
        )
        types = {"task": task_type, "worker": "string", "label": "string", "at": time_type, "lax_left_out": "string"}
        table = table.astype(types | ({} if rows else {"task": "int64", "at": "int64"}))
        known = frame(None, list(gold.items()), "task, label") if gold else None
        votes = on(self.session, table) if rows else table
        return self.store.update(votes, name, gold=known, overlap=OVERLAP if overlap else None)

    def killed(self, action):
        with pytest.MonkeyPatch.context() as patch:
            if self.random.random() < 0.4:
                dying_after(patch, self.random.randrange(16))
            try:
                action()
            except KeyboardInterrupt:
                self.done["killed"] += 1
                return True
        return False

    def replay(self):
        name, call, _ = self.random.choice([batch for batch in self.batches if batch[1]])
        assert self.send(name, *call)["replayed"]
        self.done["replay"] += 1

    def refused(self):
        with pytest.raises(sl.InputError, match="cannot hold '07'"):
            self.store.update(frame(None, [("07", "worker-a", "x", self.clock)], "task, worker, label, at"), "bad")
        self.done["refused"] += 1

    def roll_back(self):
        at = self.random.randrange(len(self.batches))
        name = self.batches[at][0]
        if at < self.compacted:
            if not next(entry for entry in self.store.history if entry["batch_id"] == name)["readable"]:
                with pytest.raises(sl.InputError, match="compacted"):
                    self.store.roll_back(name)
            return
        expected = keyed(self.store.at(name).labels)
        if self.killed(lambda: self.store.roll_back(name)):
            self.store.roll_back(name)
        del self.batches[at + 1 :]
        assert keyed(self.store.labels) == expected
        self.done["rollback"] += 1

    def clean_up(self):
        keep, expected = self.random.randint(1, 3), keyed(self.store.labels)
        if self.killed(lambda: self.store.clean_up(keep)):
            assert keyed(self.store.labels) == expected
            self.store.clean_up(keep)
        assert keyed(self.store.labels) == expected
        self.compacted = max(self.compacted, len(self.batches) - keep)
        self.done["clean-up"] += 1


def test_in_memory_through_a_few_steps(tmp_path):
    machine = Machine(tmp_path, None, seed=10)
    for _ in range(15):
        machine.step()
    assert machine.done["erase"]


@pytest.mark.slow
def test_in_memory_through_hundreds_of_steps(tmp_path):
    done = Counter()
    for seed in range(10):
        machine = Machine(tmp_path / str(seed), None, seed)
        for _ in range(25):
            machine.step()
        done += machine.done
    events = ["changed", "withdrawn", "already_stored", "gold", "overlap", "killed", "replay", "rollback", "clean-up"]
    events += ["exclude", "retract", "erase"]
    assert min(done[event] for event in [*events, "refused"]) >= 5, done


@pytest.mark.slow
def test_on_spark(spark, tmp_path):
    machine = Machine(tmp_path, spark, seed=1)
    for step in (machine.update, machine.update, machine.erase, machine.update, machine.clean_up, machine.roll_back):
        step()
    machine.check()
