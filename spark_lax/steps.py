"""Logging and timing the steps of a run."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("spark_lax")


class Steps:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def step(self, name: str, message: str) -> Iterator[None]:
        """The record's `step` lets the command line name Spark's jobs; the library leaves the session alone."""
        log.info(message, extra={"step": name})
        started = time.perf_counter()
        yield
        self.seconds[name] = round(self.seconds.get(name, 0) + time.perf_counter() - started, 3)
