"""Small tables for tests."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

VOTES = "task string, worker string, label string"


def rows_of(text):
    """From "t1 a:x b:y; t2 a:", where a missing answer is null."""
    parts = [part.split() for part in text.split(";")]
    return [(task, vote.split(":")[0], vote.split(":")[1] or None) for task, *votes in parts for vote in votes]


def frame(spark, rows, schema=VOTES):
    """A Spark DataFrame or, without a session, a pandas one."""
    rows = rows_of(rows) if isinstance(rows, str) else rows
    if spark is None:
        return pd.DataFrame(rows, columns=[each.split()[0].strip("`") for each in schema.split(", ")])
    return spark.createDataFrame(pd.DataFrame(rows, dtype=object) if rows else [], schema)


def on(spark, table):
    """A pandas frame, moved to the session if there is one."""
    return table if spark is None else spark.createDataFrame(table)


def records(table):
    """The rows of any kind of frame, with maps as dicts and None for what is missing."""
    if isinstance(table, pd.DataFrame):
        cells = table.astype(object).where(table.notna(), None)
        return [dict(zip(table.columns, row, strict=True)) for row in cells.itertuples(index=False)]
    if hasattr(type(table), "mapInArrow"):
        return [row.asDict(True) for row in table.collect()]
    rows = (table if isinstance(table, pa.Table) else table.to_arrow()).to_pylist()
    return [{name: _as_dict(cell) if isinstance(cell, list) else cell for name, cell in row.items()} for row in rows]


def _as_dict(entries):
    if not entries or not isinstance(entries[0], dict | tuple):
        return entries
    if entries and isinstance(entries[0], dict) and "label" in entries[0]:
        return entries  # These are marks, and not the entries of a map.
    return dict(each.values() if isinstance(each, dict) else each for each in entries)


def pandas_votes(rows):
    return pd.DataFrame(rows_of(rows) if isinstance(rows, str) else rows, columns=["task", "worker", "label"])


def crowd(tasks=200, workers=12, classes=3, per_task=4, seed=0):
    """Votes with a group, and the truth. The legacy generator is the same in every NumPy."""
    random = np.random.RandomState(seed)
    skill, group = np.linspace(0.35, 0.95, workers), np.arange(tasks) % 2
    truth = np.where(random.rand(tasks) < 0.3 * group, 1, random.randint(classes, size=tasks))
    rows = [
        (
            f"t{task}",
            f"w{worker}",
            f"c{truth[task] if random.rand() < skill[worker] else random.randint(classes)}",
            f"g{group[task]}",
        )
        for task in range(tasks)
        for worker in random.choice(workers, per_task, replace=False)
    ]
    truths = pd.DataFrame({"task": [f"t{task}" for task in range(tasks)], "label": [f"c{each}" for each in truth]})
    return pd.DataFrame(rows, columns=["task", "worker", "label", "group"]), truths


def keyed(table, value="label", key=None):
    return {row[key or next(iter(row))]: row[value] for row in records(table)}


def triples(votes):
    return sorted((row["task"], row["worker"], row["label"]) for row in records(votes))


def in_order(table):
    """Rows that compare exactly, maps and all."""
    return sorted(
        records(table), key=lambda row: str([cell for cell in row.values() if not isinstance(cell, dict | float)])
    )


def assert_close(found, expected):
    """Equal, but for the last digits of floats, at any depth."""
    if isinstance(expected, dict | list):
        assert (found.keys() == expected.keys()) if isinstance(expected, dict) else len(found) == len(expected)
        for key in expected if isinstance(expected, dict) else range(len(expected)):
            assert_close(found[key], expected[key])
    else:
        close = pytest.approx(expected, rel=1e-9, abs=1e-12) if isinstance(expected, float) else expected
        assert found == close, f"{found!r:.300} is not {expected!r:.300}"
