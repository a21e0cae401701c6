"""Small tables of comparisons."""

import pandas as pd


def comparisons(text, columns="left right label"):
    """From "x y x; y x tie". The worker is w, unless the columns name one."""
    rows = pd.DataFrame([row.split() for row in text.split(";")], columns=columns.split())
    return rows if "worker" in rows else rows.assign(worker="w")


def repeated_prompts():
    """One judge decides 40 prompts six times each, in both orders, and always alike. x wins 24."""
    rows = [(prompt, *sides, "x" if prompt < 24 else "y") for prompt in range(40) for sides in ["xy", "yx"] * 3]
    return pd.DataFrame(rows, columns=["task", "left", "right", "label"])
