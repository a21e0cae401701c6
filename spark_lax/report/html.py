"""The one layout of every report: a self-contained HTML page, with its findings first and its charts as SVG."""

import datetime
import io
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import jinja2
import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes

from spark_lax.report.cells import Flagged, Passage, cell
from spark_lax.version import __version__
from spark_lax.wording import input_name

# "act" asks the reader to do something.
Tone: TypeAlias = Literal["act", "note", "good"]
UNNAMED_INPUT = "a table in the session"
# Text stays text, so that the browser draws every script with its own fonts.
_SVG_STYLE = {"svg.fonttype": "none", "font.size": 10, "font.family": "sans-serif", "text.usetex": False}


class Finding(NamedTuple):
    tone: Tone
    headline: str
    detail: str


@dataclass(frozen=True)
class Card:
    """A chart, a table, or only a caption."""

    title: str
    caption: str
    draw: Callable[[], Axes] | None = None
    header: Sequence[str] = ()
    rows: Sequence[Sequence[Any]] = ()
    # How many of the first columns are text.
    texts: int = 1
    # Whether it takes the page's whole width. By default, a table of more than three columns does.
    wide: bool | None = None

    @property
    def is_wide(self) -> bool:
        return len(self.header) > 3 if self.wide is None else self.wide


Section: TypeAlias = tuple[str, Sequence[Card]]


def _today() -> datetime.date:
    return datetime.datetime.now(datetime.UTC).date()


@dataclass(frozen=True, repr=False)
class Page:
    """A report: one page that needs no network and no script. It shows itself in a notebook.

    Attributes:
        title: The heading.
        source: The file, table or store that the report is about.
        date: The day, in UTC, on which it was made.

    Examples:
        >>> report = sl.aggregate(sl.simulate(tasks=200).votes).report()
        >>> report.title
        'Label report'
        >>> all(isinstance(finding, str) for finding in report.findings)
        True
    """

    lead: str
    # None stands for a finding that does not apply.
    opening: Sequence[Finding | None]
    tiles: Mapping[str, Any]
    sections: Sequence[Section]
    title: str = "Label report"
    source: str = UNNAMED_INPUT
    date: datetime.date = field(default_factory=_today)

    @property
    def findings(self) -> list[str]:
        """What the report opens with, in plain words. The most important comes first."""
        return [f"{finding.headline} {finding.detail}" for finding in self.opening if finding]

    @cached_property
    def html(self) -> str:
        """The whole page."""
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("spark_lax.report", ""),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters["cell"] = cell
        environment.tests["flagged"] = lambda value: isinstance(value, Flagged)
        environment.tests["passage"] = lambda value: isinstance(value, Passage)
        findings = [finding for finding in self.opening if finding]
        return environment.get_template("page.html").render(
            page=self, findings=findings, svg=_svg_of, version=__version__
        )

    def titled(self, title: str | None = None, *, source: object = None) -> Self:
        """Gives the report a title of your own, or names its input.

        Args:
            title: The heading. By default it stays.
            source: What the report is about, such as a path or a table's name. By default it stays.

        Returns:
            A copy of the report.

        Examples:
            >>> report = sl.aggregate(sl.simulate(tasks=200).votes).report()
            >>> report.titled("Toxicity, wave 3", source="main.labelling.votes").title
            'Toxicity, wave 3'
        """
        return replace(self, title=title or self.title, source=input_name(source) if source else self.source)

    def __repr__(self) -> str:
        return f"<{self.title}: {self.source}, {self.date}>"

    def _repr_html_(self) -> str:
        """In a frame, so that the page's style and the notebook's leave each other alone."""
        frame = '<iframe sandbox="" title="{}" style="width:100%;height:800px;border:0" srcdoc="{}"></iframe>'
        return str(Markup(frame).format(self.title, self.html))


def remarks(summary: Mapping[str, Any]) -> list[Finding]:
    """A summary's warnings and notes as findings."""
    warned = [Finding("act", "Warning.", text) for text in dict.fromkeys(summary["warnings"])]
    return warned + [Finding("note", "Note.", text) for text in summary["notes"]]


def _svg_of(draw: Callable[[], Axes], description: str) -> Markup:
    text = io.StringIO()
    style: Any = _SVG_STYLE | {"svg.hashsalt": description}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure: Any = draw().figure
        figure.savefig(text, format="svg", transparent=True)
    _, _, after_tag_name = text.getvalue().partition("<svg")
    svg = re.sub(r"<metadata>.*?</metadata>", "", after_tag_name, count=1, flags=re.DOTALL)
    # Matplotlib has escaped all text as XML.
    return Markup('<svg role="img" aria-label="{}"').format(description) + Markup(svg)
