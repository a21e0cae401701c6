"""One line per step, Spark jobs named after the step, and a sign of life on long runs."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from spark_lax.engines.base import Engine
from spark_lax.steps import log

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
    """Prints the library's log while the block runs. Afterwards, all loggers are as they were."""
    earlier_level = log.level
    lines = _StepLines(engine)
    log.setLevel(logging.DEBUG if verbose else logging.INFO)
    log.addHandler(lines)
    done = threading.Event()
    heartbeat = threading.Thread(target=lines.beat_until, args=(done, quiet_seconds), daemon=True)
    heartbeat.start()
    try:
        with nullcontext() if verbose else engine.quiet_logs():
            yield
    finally:
        done.set()
        heartbeat.join()
        log.removeHandler(lines)
        log.setLevel(earlier_level)
        engine.describe(None)
