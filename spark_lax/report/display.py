"""A small summary as HTML, for a notebook."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import pandas as pd

_SHOWN_ROWS = 30


def summary_html(title: str, key: str, rows: Mapping[str, Mapping[str, Any]], warnings: Sequence[str]) -> str:
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis(key).reset_index()
    cells = table.to_html(index=False, max_rows=_SHOWN_ROWS, float_format="{:.4f}".format, na_rep="–")
    paragraphs = "".join(f"<p>Warning: {escape(text)}</p>" for text in warnings)
    return f"<p><b>{escape(title.strip('<>'))}</b></p>{cells}{paragraphs}"
