"""Loops that Numba compiles, where it is installed."""

from collections.abc import Callable
from functools import cache
from typing import Any


@cache
def compiled(kernel: Callable[..., None], *helpers: Callable[..., Any]) -> Callable[..., None] | None:
    """Once per process, and kept on disk for the next. `helpers` are the functions that it calls."""
    try:
        from numba import njit
        from numba.extending import register_jitable
    except ImportError:
        return None
    for helper in helpers:
        register_jitable(helper)
    try:
        return njit(cache=True, nogil=True)(kernel)
    except RuntimeError:  # No folder to keep the compiled code in.
        return njit(nogil=True)(kernel)
