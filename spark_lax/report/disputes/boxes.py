"""All workers' boxes on one image as outlines, under the merged ones."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from spark_lax.report import drawing
from spark_lax.report.disputes.gathering import Dispute

# Of each answer. More could not be told apart.
_DRAWN_BOXES = 60
_NAMED_BOXES = 12
_NAME_STYLE: dict[str, Any] = {
    "color": "white",
    "fontsize": 7,
    "verticalalignment": "bottom",
    "bbox": {"facecolor": drawing.BLUE, "edgecolor": "white", "linewidth": 0.5, "pad": 1},
    "in_layout": False,
}


def outlines(dispute: Dispute) -> Axes:
    ax = drawing.styled()
    for answer in dispute.answers:
        _draw(ax, answer, color=drawing.ORANGE, linewidth=0.8, alpha=0.7)
    _draw(ax, dispute.label, color=drawing.BLUE, linewidth=2)
    for box in dispute.label[:_NAMED_BOXES]:
        name = drawing.short_name(box["label"] or "")
        ax.text(box["x"], box["y"], f"{name} {box['confidence']:.0%}", parse_math=False, **_NAME_STYLE)
    ax.margins(0.1)
    ax.autoscale_view()
    ax.set_aspect("equal", adjustable="datalim")
    # As in an image, y grows downward.
    ax.invert_yaxis()
    return ax


def _draw(ax: Axes, boxes: Sequence[Mapping[str, Any]], **style: Any) -> None:
    for box in boxes[:_DRAWN_BOXES]:
        ax.add_patch(Rectangle((box["x"], box["y"]), box["width"], box["height"], fill=False, **style))
