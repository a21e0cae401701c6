"""What every page has: one self-contained HTML file, with its findings first and its charts as SVG."""

import io
import re
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import jinja2
import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes

from spark_lax.version import __version__

# A table cell or a chart label is cut to this many characters.
LONGEST_TEXT = 120
# Text stays text, so that the browser draws every script with its own fonts.
_SVG_STYLE = {"svg.fonttype": "none", "font.size": 10, "font.family": "sans-serif", "text.usetex": False}


def cell(value: Any) -> str:
    """A triple is a value with its interval."""
    if isinstance(value, tuple):
        return cell(value[0]) + ("" if value[1] is None else f" ({cell(value[1])} to {cell(value[2])})")
    if isinstance(value, float):
        return (
            f"{value:.3f}"
            if abs(value) < 10 and not 0 < abs(value) < 1e-4
            else f"{value:,.0f}"
            if 1e3 <= abs(value) < 1e12
            else f"{value:.4g}"
        )
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return (
        "–"
        if value is None
        else (", ".join(map(str, value)) or "(none)" if isinstance(value, list) else str(value))[:LONGEST_TEXT]
    )


_FILTERS: dict[str, Any] = {
    "cell": cell,
    "count": lambda number: f"{round(number):,}",
    "share": lambda number, digits=0: "–" if number is None else f"{number:.{digits}%}",
    "fixed": lambda number, digits=2: "–" if number is None else f"{number:.{digits}f}",
    "short": lambda text: str(text)[:LONGEST_TEXT],
}


class Finding(NamedTuple):
    # good, note or act.
    tone: str
    headline: str
    detail: str


class Page(ABC):
    title: str = "Label report"

    @abstractmethod
    def _findings(self) -> list[Finding]: ...

    @abstractmethod
    def _contents(self) -> tuple[str, dict[str, Any]]:
        """The template, and its values."""

    @property
    def findings(self) -> list[str]:
        return [f"{finding.headline} {finding.detail}" for finding in self._findings()]

    @cached_property
    def html(self) -> str:
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("spark_lax.report", ""),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters |= _FILTERS
        template, values = self._contents()
        return environment.get_template(template).render(
            title=self.title, findings=self._findings(), version=__version__, **values
        )

    def _repr_html_(self) -> str:
        """In a frame, so that the page's style and the notebook's leave each other alone."""
        frame = '<iframe sandbox="" title="{}" style="width:100%;height:800px;border:0" srcdoc="{}"></iframe>'
        return str(Markup(frame).format(self.title, self.html))


def svg_of(draw: Callable[[], Axes], description: str) -> Markup:
    text = io.StringIO()
    style: Any = _SVG_STYLE | {"svg.hashsalt": description}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure: Any = draw().figure
        figure.savefig(text, format="svg", transparent=True)
    svg = text.getvalue()
    svg = re.sub(r"<metadata>.*?</metadata>", "", svg[svg.index("<svg") + 4 :], count=1, flags=re.DOTALL)
    # Matplotlib has escaped all text as XML.
    return Markup('<svg role="img" aria-label="{}"').format(description) + Markup(svg)


def remarks(summary: Mapping[str, Any]) -> list[Finding]:
    warnings = [Finding("act", "Warning.", text) for text in dict.fromkeys(summary["warnings"])]
    return warnings + [Finding("note", "Note.", text) for text in summary["notes"]]
