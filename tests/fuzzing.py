"""Seeded damage to files and to JSON, under a cap on time and memory."""

import os
import resource
import signal
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from random import Random

import spark_lax as sl

# LAX_FUZZ=20 tries twenty times as many inputs.
SCALE = int(os.environ.get("LAX_FUZZ", "1"))
_SECONDS, _MORE_BYTES = 30, 4 * 2**30
_PIECES = [
    *(b'"', b'""', b",", b";", b"\t", b"\n", b"\r", b"\r\n", b"\0", b" ", b"\xff", b"\xef\xbb\xbf", b"\xff\xfe", b"\\"),
    *(b"{", b"}", b"[", b"]", b":", b"null", b"true", b"NaN", b"1e999", b"-", b"9" * 30, b"\\ud83d", b"[" * 2000),
    *(b"31/02/2026", b"24:61", b"+99:00", b"0000-00-00", "٣é".encode(), b"x" * 70_000),
]
_VALUES = [None, True, 0, -1, 1, 3, 0.5, 10**12, 10**30, 1e308, float("nan"), "", "x", "../x", "\ud83d", [], {}]
_VALUES += [[[1, 10**12]], [None], [[]], {"x": None}, ["y", "x"], "bwa", "bayes", "array<int>", "clean-up"]


def mutated_bytes(random, data):
    for _ in range(random.randint(1, 3)):
        at, length = random.randrange(len(data) + 1), random.choice([0, 0, 1, 5, 40, 10**6])
        put = random.choice([random.choice(_PIECES)] * 3 + [b"", data[random.randrange(at + 1) : at]])
        data = data[:at] + put + data[at + length :]
    return data


def mutated_json(random, value):
    """One value, at any depth, is replaced or removed."""

    def places(inner):
        for key in list(inner) if isinstance(inner, dict) else range(len(inner)) if isinstance(inner, list) else ():
            yield inner, key
            yield from places(inner[key])

    parent, key = random.choice(list(places(value)))
    if random.random() < 0.2:
        del parent[key]
    else:
        parent[key] = random.choice(_VALUES)
    return value


def survives(attempt, folder, rounds):
    """`attempt` gets a generator and a path that is not there yet. Some inputs must be taken, and some refused."""
    outcomes = Counter()
    for seed in range(rounds * SCALE):
        try:
            with _capped():
                attempt(Random(seed), folder / str(seed))
            outcomes["taken"] += 1
        except sl.InputError:
            outcomes["refused"] += 1
        except Exception as error:
            error.add_note(f"The input is in {folder / str(seed)}")
            raise
    assert len(outcomes) == 2, outcomes


@contextmanager
def _capped():
    def too_slow(*_):
        raise RuntimeError("the input hangs")

    limits, status = resource.getrlimit(resource.RLIMIT_DATA), Path("/proc/self/status")
    if status.exists():
        used = int(status.read_text().split("VmData:")[1].split()[0]) * 1024
        resource.setrlimit(resource.RLIMIT_DATA, (used + _MORE_BYTES, limits[1]))
    handler = signal.signal(signal.SIGALRM, too_slow)
    signal.alarm(_SECONDS)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, handler)
        resource.setrlimit(resource.RLIMIT_DATA, limits)
