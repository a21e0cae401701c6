"""Telling the user about a run: its steps, their times, and its warnings."""

import logging
import sys
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType

from spark_lax.errors import SparkLaxWarning

log = logging.getLogger("spark_lax")
# Without a handler, logging would print each warning a second time.
log.addHandler(logging.NullHandler())
_is_quiet = ContextVar("is_quiet", default=False)


class Steps:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def step(self, name: str, message: str) -> Iterator[None]:
        """The record's `step` lets the command line name Spark's jobs; the library leaves the session alone."""
        if not _is_quiet.get():
            log.info(message, extra={"step": name})
        started = time.perf_counter()
        yield
        self.seconds[name] = round(self.seconds.get(name, 0) + time.perf_counter() - started, 3)


@contextmanager
def quietly() -> Iterator[None]:
    """For runs that the user did not ask for one by one, such as a replay's: they neither warn nor report steps."""
    token = _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(token)


def announce(raised: Iterable[SparkLaxWarning]) -> list[str]:
    """Logs each distinct warning and gives it to Python's `warnings`. Returns the texts, for the summary."""
    by_text = {str(warning): warning for warning in raised}
    if _is_quiet.get():
        return list(by_text)
    for text, warning in by_text.items():
        log.warning(text)
        warnings.warn(warning, stacklevel=_depth_of_caller())
    return list(by_text)


def _depth_of_caller() -> int:
    """The `stacklevel` at which a warning points at the user's own line."""
    depth = 1
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_globals.get("__name__", "").startswith("spark_lax."):
        frame = frame.f_back
        depth += 1
    return depth
