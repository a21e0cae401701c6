"""One self-contained HTML page."""

import io
import re
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jinja2
import matplotlib
from markupsafe import Markup

from spark_lax.engines.base import Table
from spark_lax.methods.survey import Panel
from spark_lax.report import charts
from spark_lax.report.facts import LONGEST_TEXT, SHOWN_ROWS, Facts, Rows, facts_of
from spark_lax.report.findings import FLAG_WORDS, findings_of
from spark_lax.version import __version__

# Text stays text, so that the browser draws every script with its own fonts.
_SVG_STYLE = {"svg.fonttype": "none", "font.size": 10, "font.family": "sans-serif", "text.usetex": False}
_FILTERS: dict[str, Any] = {
    "count": lambda number: f"{round(number):,}",
    "share": lambda number, digits=0: "–" if number is None else f"{number:.{digits}%}",
    "fixed": lambda number, digits=2: "–" if number is None else f"{number:.{digits}f}",
    "short": lambda text: str(text)[:LONGEST_TEXT],
}


@dataclass(frozen=True, repr=False)
class Report:
    _facts: Facts

    @property
    def findings(self) -> list[str]:
        return [f"{finding.headline} {finding.detail}" for finding in findings_of(self._facts)]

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
        facts = self._facts
        return environment.get_template("page.html").render(
            facts=facts,
            summary=facts.summary,
            fair=facts.fairness if facts.fairness and facts.fairness["groups"] else None,
            findings=findings_of(facts),
            flag_words=FLAG_WORDS,
            shown_rows=SHOWN_ROWS,
            chart=self._svg,
            version=__version__,
        )

    def _repr_html_(self) -> str:
        """In a frame, so that the page's style and the notebook's leave each other alone."""
        frame = '<iframe sandbox="" title="Label report" style="width:100%;height:800px;border:0" srcdoc="{}"></iframe>'
        return str(Markup(frame).format(self.html))

    def _svg(self, name: str, description: str) -> Markup:
        text = io.StringIO()
        style: Any = _SVG_STYLE | {"svg.hashsalt": name}
        with matplotlib.rc_context(style), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
            getattr(charts, name)(self).figure.savefig(text, format="svg", transparent=True)
        svg = text.getvalue()
        svg = re.sub(r"<metadata>.*?</metadata>", "", svg[svg.index("<svg") + 4 :], count=1, flags=re.DOTALL)
        # Matplotlib has escaped all text as XML.
        return Markup('<svg role="img" aria-label="{}"').format(description) + Markup(svg)


def report_of(
    summary: dict[str, Any],
    labels: Table,
    workers: Table,
    tallies: Table,
    fairness: dict[str, Any] | None,
    trend: Rows | None = None,
    panel: Panel | None = None,
) -> Report:
    return Report(facts_of(summary, labels, workers, tallies, fairness, trend or [], panel))
