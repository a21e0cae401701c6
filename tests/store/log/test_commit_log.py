"""Writers take turns at every single file operation, in an order that Hypothesis picks, and may die."""

import tempfile
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_lax import ConcurrentWriteError
from spark_lax.engines.files import Location, through_arrow
from spark_lax.store.log import commit_log
from spark_lax.store.log.commit_log import CommitLog, new_attempt


class Writer(threading.Thread):
    def __init__(self, folder):
        super().__init__(daemon=True)
        self.log, self.attempt, self.winner = CommitLog(folder), new_attempt(1, None), None
        self.turn, self.paused, self.dead, self.done = threading.Semaphore(0), threading.Semaphore(0), False, False
        self.start()
        self.paused.acquire()

    def run(self):
        try:
            self.winner = self.log.decide(self.attempt)
        except (InterruptedError, ConcurrentWriteError):
            self.winner = None
        finally:
            self.done = True
            self.paused.release()

    def step(self):
        if not self.done:
            self.turn.release()
            self.paused.acquire()


def in_turn(operation):
    def call(*arguments):
        writer = threading.current_thread()
        if isinstance(writer, Writer):
            writer.paused.release()
            writer.turn.acquire()
            if writer.dead:
                raise InterruptedError
        return operation(*arguments)

    return call


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(1, 6)), max_size=12))
def test_one_attempt_wins_whatever_the_order(turns):
    with tempfile.TemporaryDirectory() as path, pytest.MonkeyPatch.context() as patch:
        for name in ("names", "write_text"):
            patch.setattr(Location, name, in_turn(getattr(Location, name)))
        patch.setattr(commit_log.time, "sleep", lambda _: None)
        folder = through_arrow(path)
        writers = [Writer(folder) for _ in range(3)]
        for who, steps in turns:
            for _ in range(steps):
                writers[who].step()
        writers[0].dead = True
        for writer in writers:
            while not writer.done:
                writer.step()
        (marker,) = [name for name in folder.names() if ".commit." in name]
        assert {writer.winner for writer in writers} - {None} == {marker.rpartition(".")[2]}
