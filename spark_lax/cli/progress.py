"""One line per step, Spark jobs named after the step, and a sign of life on long runs."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from spark_lax.engines.base import Engine

_QUIET_SECONDS = 15.0


class _StepLines(logging.Handler):
    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self._engine = engine
        self._started = self._last_line = time.monotonic()
        self._step = "starting"

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            return  # Warnings are shown once, with the summary.
        if hasattr(record, "step"):
            self._step = record.step
            self._engine.describe(record.getMessage())
        self._line(record.getMessage())

    def beat_until(self, done: threading.Event, quiet_seconds: float) -> None:
        while not done.wait(quiet_seconds / 5):
            if time.monotonic() - self._last_line >= quiet_seconds:
                self._line(f"  still at '{self._step}'{self._engine.activity()}")

    def _line(self, text: str) -> None:
        self._last_line = time.monotonic()
        print(f"[{self._last_line - self._started:6.1f}s] {text}", file=sys.stderr, flush=True)


@contextmanager
def showing_progress(engine: Engine, verbose: bool, quiet_seconds: float = _QUIET_SECONDS) -> Iterator[None]:
    log, lines, done = logging.getLogger("spark_lax"), _StepLines(engine), threading.Event()
    # Spark 4 logs each failed query as a block of JSON, also those that we turn into a plain message.
    hushed = (
        []
        if verbose
        else [logging.getLogger(name) for name in ("py4j", "SQLQueryContextLogger", "DataFrameQueryContextLogger")]
    )
    levels = {each: each.level for each in (log, *hushed)}
    log.setLevel(logging.DEBUG if verbose else logging.INFO)
    for each in hushed:
        each.setLevel(logging.CRITICAL)
    log.addHandler(lines)
    beat = threading.Thread(target=lines.beat_until, args=(done, quiet_seconds), daemon=True)
    beat.start()
    try:
        yield
    finally:
        done.set()
        beat.join()
        log.removeHandler(lines)
        for each, level in levels.items():
            each.setLevel(level)
