"""Labels in the files that other tools take: Label Studio's predictions, and COCO."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from spark_lax.errors import InputError, InputWarning
from spark_lax.io.exports.nested import DATA, QUESTION
from spark_lax.io.exports.open_answers import LABEL_STUDIO_TASK
from spark_lax.io.exports.rectangles import IMAGE_HEIGHT, IMAGE_WIDTH, number_in
from spark_lax.kinds.marks.offsets import edges_of, seem_to_count_tokens
from spark_lax.steps import announce
from spark_lax.version import __version__

# The columns that are a task's data, and the names of the control and its target, in Label Studio's own templates.
USUAL_DATA = ("text", "image", "audio", "filename", "tokens")
_USUAL_CONTROLS = {
    "spans": ("label", "text"),
    "boxes": ("label", "image"),
    "text": ("transcription", "audio"),
    "path": ("taxonomy", "text"),
    "single": ("choice", "text"),
    "multi": ("choice", "text"),
}
_IMAGE_NAMES = ("image", DATA + "image", "filename")
LABEL_STUDIO_KINDS = tuple(_USUAL_CONTROLS)


@dataclass(frozen=True)
class LabelledTask:
    task: str
    label: Any
    confidence: float
    # Its values in the other columns that an export needs or carries.
    facts: Mapping[str, Any]

    @property
    def image_size(self) -> tuple[int, int] | None:
        width, height = (number_in(self.facts.get(name)) for name in (IMAGE_WIDTH, IMAGE_HEIGHT))
        return (round(width), round(height)) if 1 <= width < 1e9 and 1 <= height < 1e9 else None


@dataclass(frozen=True, kw_only=True)
class Predictions:
    """Makes the tasks of a file that Label Studio imports."""

    kind: str
    from_name: str | None
    to_name: str | None
    # For paths: splits a label into its levels.
    levels_of: Callable[[str], list[str]]

    def of(self, tasks: Sequence[LabelledTask]) -> list[dict[str, Any]]:
        if self.kind == "spans":
            tasks = [_in_characters(task) for task in tasks]
        announce(_doubts_about_data(self.kind, tasks))
        originals = [json.loads(task.facts.get(LABEL_STUDIO_TASK) or "{}") for task in tasks]
        targets = {name: target for original in originals for name, target in original.get("targets", {}).items()}
        if len(targets) > 1 and self.from_name is None:
            raise InputError(
                f"The project has the controls {', '.join(targets)}. Name one with from_name= (--from-name)."
            )
        usual_control, usual_target = _USUAL_CONTROLS[self.kind]
        from_name = (self.from_name or next(iter(targets), usual_control)).removeprefix(QUESTION)
        names = {"from_name": from_name, "to_name": self.to_name or targets.get(from_name) or usual_target}
        return [
            {
                "data": original.get("data") or _data_of(task),
                "predictions": [
                    {
                        "model_version": f"spark-lax {__version__}",
                        "score": task.confidence,
                        "result": [names | result for result in self._results(task)],
                    }
                ],
            }
            for task, original in zip(tasks, originals, strict=True)
        ]

    def _results(self, task: LabelledTask) -> list[dict[str, Any]]:
        if self.kind == "spans":
            return [_span_result(f"r{number}", span) for number, span in enumerate(task.label)]
        if self.kind == "boxes":
            return [_box_result(f"r{number}", box, task) for number, box in enumerate(task.label)]
        if self.kind == "text":
            return [{"type": "textarea", "value": {"text": [task.label]}}]
        if self.kind == "path":
            return [{"type": "taxonomy", "value": {"taxonomy": [self.levels_of(task.label)]}}]
        classes = task.label if self.kind == "multi" else [task.label]
        return [{"type": "choices", "value": {"choices": [str(name) for name in classes]}}]


def as_coco(tasks: Sequence[LabelledTask]) -> dict[str, Any]:
    """A box's confidence is its `score`. Boxes without a class get the category "object"."""
    class_names = sorted({box["label"] or "object" for task in tasks for box in task.label})
    category_ids = {name: number for number, name in enumerate(class_names, 1)}
    images = []
    annotations: list[dict[str, Any]] = []
    for image_id, task in enumerate(tasks, 1):
        size = dict(zip(("width", "height"), task.image_size or (), strict=False))
        file_name = next((task.facts[name] for name in _IMAGE_NAMES if name in task.facts), task.task)
        images.append({"id": image_id, "file_name": file_name, **size})
        for box in task.label:
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": category_ids[box["label"] or "object"],
                    "bbox": [box["x"], box["y"], box["width"], box["height"]],
                    "area": box["width"] * box["height"],
                    "iscrowd": 0,
                    "segmentation": [],
                    "score": box["confidence"],
                }
            )
    return {
        "info": {"description": f"Merged by spark-lax {__version__}"},
        "licenses": [],
        "images": images,
        "annotations": annotations,
        "categories": [{"id": number, "name": name, "supercategory": ""} for name, number in category_ids.items()],
    }


def _in_characters(task: LabelledTask) -> LabelledTask:
    """Label Studio counts characters. Where a task has tokens and no text, as from BIO tags, its spans count those."""
    tokens = task.facts.get("tokens")
    if not isinstance(tokens, list) or "text" in task.facts:
        return task
    if max(edges_of(task.label), default=0) > len(tokens):
        raise InputError(f"A span of task '{task.task}' ends after its last token. Give the votes a column text.")
    words = [str(token) for token in tokens]
    starts = [0, *accumulate(len(word) + 1 for word in words)]
    spans = [span | {"start": starts[span["start"]], "end": starts[span["end"]] - 1} for span in task.label]
    return replace(task, label=spans, facts={**task.facts, "text": " ".join(words)})


def _doubts_about_data(kind: str, tasks: Sequence[LabelledTask]) -> list[InputWarning]:
    if not any(task.facts.keys() - {IMAGE_WIDTH, IMAGE_HEIGHT} for task in tasks):
        text = (
            "The tasks have no text, image or recording for Label Studio to show. Name its column with keep= (--keep)."
        )
        return [InputWarning(text)]
    texts = [task.facts.get("text") for task in tasks]
    if kind == "spans" and seem_to_count_tokens(texts, [edges_of(task.label) for task in tasks]):
        text = (
            "The spans seem to count tokens, and Label Studio counts characters. If they do, give the votes a column "
            "tokens, with a list for each task, in place of text."
        )
        return [InputWarning(text)]
    return []


def _data_of(task: LabelledTask) -> dict[str, Any]:
    own_columns = (IMAGE_WIDTH, IMAGE_HEIGHT, LABEL_STUDIO_TASK)
    data = {name.removeprefix(DATA): value for name, value in task.facts.items() if name not in own_columns}
    return {"task": task.task} | data


def _span_result(id: str, span: Mapping[str, Any]) -> dict[str, Any]:
    value = {"start": span["start"], "end": span["end"], "labels": [span["label"]] if span["label"] else []}
    return {"id": id, "type": "labels", "score": span["confidence"], "value": value}


def _box_result(id: str, box: Mapping[str, Any], task: LabelledTask) -> dict[str, Any]:
    if task.image_size is None:
        raise InputError(
            f"Label Studio takes boxes in percent, and the size of the image of task '{task.task}' is not known. "
            f"Give the votes the columns {IMAGE_WIDTH} and {IMAGE_HEIGHT}."
        )
    width, height = task.image_size
    sizes = {"x": width, "y": height, "width": width, "height": height}
    value: dict[str, Any] = {name: 100 * box[name] / size for name, size in sizes.items()} | {"rotation": 0}
    if box["label"]:
        value["rectanglelabels"] = [box["label"]]
    return {
        "id": id,
        "type": "rectanglelabels" if box["label"] else "rectangle",
        "score": box["confidence"],
        "original_width": width,
        "original_height": height,
        "image_rotation": 0,
        "value": value,
    }
