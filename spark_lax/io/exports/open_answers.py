"""Spans, boxes, text and paths in the exports of Label Studio, Prodigy and doccano."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from spark_lax.errors import InputError
from spark_lax.io.exports import nested
from spark_lax.io.exports.nested import QUESTION
from spark_lax.io.exports.rectangles import IMAGE_HEIGHT, IMAGE_WIDTH, angle_in, number_in, upright_box
from spark_lax.io.text.json_records import Record
from spark_lax.votes.choices import parsed
from spark_lax.votes.text import encodable, json_text

OPEN_KINDS = ("spans", "boxes", "text", "path")
# Holds, as JSON, what predictions for a task of Label Studio need: its `data`, and the `targets` of its controls.
LABEL_STUDIO_TASK = "label_studio_task"
# In these, a worker only accepts or rejects one given span, which says nothing of the rest of the text.
_PRODIGY_BINARY_VIEWS = ("ner", "spans", "pos", "image")
_PRODIGY_TEXT_FIELDS = ("transcript", "user_input")


class OpenAnswer(NamedTuple):
    """As the kind reads it."""

    text: str | None
    # The reason to reject it.
    fault: str | None = None
    image_width: str | None = None
    image_height: str | None = None


def label_studio_rows(kind: str, task: Record, file: str) -> Iterator[Record]:
    """A column for each control that gives answers of the kind, with the cells that Label Studio's CSV would have."""
    if "annotations" not in task:
        yield from nested.label_studio_rows(task, file)
        return
    annotations = task.get("annotations") or []
    without_results = task | {"annotations": [annotation | {"result": []} for annotation in annotations]}
    results = [_results_of_kind(kind, annotation.get("result") or []) for annotation in annotations]
    targets = {result["from_name"]: result.get("to_name") for of_annotation in results for result in of_annotation}
    about_task = {LABEL_STUDIO_TASK: json_text({"data": task.get("data"), "targets": targets})}
    for row, of_annotation in zip(nested.label_studio_rows(without_results, file), results, strict=True):
        values: dict[str, list[Record]] = {}
        for result in of_annotation:
            size = {key: result[key] for key in ("original_width", "original_height") if key in result}
            values.setdefault(QUESTION + result["from_name"], []).append(result["value"] | size)
        yield row | about_task | {name: json_text(value) for name, value in values.items()}


def prodigy_rows(kind: str, example: Record, file: str) -> Iterator[Record]:
    """The task is the input, because the hash of a task also depends on the spans that a model suggested."""
    if kind in ("spans", "boxes") and example.get("_view_id") in _PRODIGY_BINARY_VIEWS:
        raise InputError(
            f"In '{file}', workers only accepted or rejected given spans (Prodigy's {example['_view_id']}). "
            "Their verdicts are classes, so leave kind= (--kind) out."
        )
    (row,) = nested.prodigy_rows({**example, "accept": []}, file)
    if kind in ("spans", "boxes"):
        answer = example.get("spans") or []
    else:
        answer = next((example[field] for field in _PRODIGY_TEXT_FIELDS if field in example), None)
    if kind == "boxes":
        row |= _prodigy_image(example)
    yield row | {"_task_hash": row["_input_hash"] or row["_task_hash"], QUESTION + "accept": json_text(answer)}


def doccano_rows(kind: str, example: Record, file: str) -> Iterator[Record]:
    keys = {"spans": ("entities", "label", "labels"), "boxes": ("bbox", "label")}.get(kind, ("label", "labels"))
    answer = next((example[key] for key in keys if key in example), None)
    row = {name: value for name, value in example.items() if name not in keys} | {"label": answer}
    yield {name: json_text(value) for name, value in row.items()}


def read_open_answer(kind: str, is_label_studio: bool, cell: str) -> OpenAnswer:
    """What is not in the platform's own form is passed on as it is, for the kind to judge."""
    value = parsed(cell)
    if not isinstance(value, list | dict):
        return OpenAnswer(cell)
    values = value if isinstance(value, list) else [value]
    if kind == "text":
        return _one_of(_unwrapped(values, "text"), cell, "several texts")
    if kind == "path":
        is_wrapped = any(isinstance(entry, dict) for entry in values)
        return _one_of(_unwrapped(values, "taxonomy"), cell, "several paths") if is_wrapped else OpenAnswer(cell)
    if not is_label_studio or not all(isinstance(region, dict) for region in values):
        return OpenAnswer(cell)
    return _label_studio_spans(values, cell) if kind == "spans" else _label_studio_boxes(values, cell)


def _prodigy_image(example: Record) -> Record:
    """`image` is an address, or else holds the whole picture, which is left behind."""
    name = example.get("path") or example.get("image")
    if str(name).startswith("data:"):
        name = (example.get("meta") or {}).get("file")
    image = {"image": name, IMAGE_WIDTH: example.get("width"), IMAGE_HEIGHT: example.get("height")}
    return {column: json_text(value) for column, value in image.items()}


def _results_of_kind(kind: str, results: list[Record]) -> list[Record]:
    results = [result for result in results if result.get("from_name") and result.get("value")]
    if kind in ("text", "path"):
        key = "text" if kind == "text" else "taxonomy"
        # A result with a place is about one region, and not about the task.
        return [
            result
            for result in results
            if isinstance(result["value"].get(key), list) and not {"start", "x", "points"} & result["value"].keys()
        ]
    place = {"start", "end"} if kind == "spans" else {"x", "y", "width", "height"}
    regions = [result for result in results if place <= result["value"].keys()]
    labelled = [result for result in regions if _classes_of(result["value"]) is not None]
    # A Rectangle gets its class from a separate Labels, whose result has the same id and repeats its place.
    ids = {result.get("id") for result in labelled}
    return labelled + [
        result for result in regions if result.get("type") == "rectangle" and result.get("id") not in ids
    ]


def _classes_of(region: Record) -> Any:
    """Their key is named after the control: labels, rectanglelabels, hypertextlabels and so on."""
    return next((classes for key, classes in region.items() if key.endswith("labels")), None)


def _label_studio_spans(regions: list[Record], cell: str) -> OpenAnswer:
    spans = []
    for region in regions:
        # In HTML and in paragraphs, `start` and `end` name an element, and the offsets count within it.
        if "startOffset" in region and not isinstance(region.get("globalOffsets"), dict):
            return OpenAnswer(cell, "span within a paragraph or an element")
        place = region["globalOffsets"] if "startOffset" in region else region
        spans.append({"start": place.get("start"), "end": place.get("end"), "label": _classes_of(region)})
    return OpenAnswer(_as_json(spans))


def _label_studio_boxes(regions: list[Record], cell: str) -> OpenAnswer:
    """Label Studio gives a rectangle in percent of the image."""
    boxes = []
    image_width = image_height = None
    for region in regions:
        image_width = region.get("original_width")
        image_height = region.get("original_height")
        if not image_width or not image_height:
            return OpenAnswer(cell, "rectangle without the size of its image")
        x, width = (number_in(region.get(key)) * number_in(image_width) / 100 for key in ("x", "width"))
        y, height = (number_in(region.get(key)) * number_in(image_height) / 100 for key in ("y", "height"))
        box = upright_box(x, y, width, height, angle_in(region.get("rotation")), turns_about_corner=True)
        boxes.append(box | {"label": _classes_of(region)})
    return OpenAnswer(_as_json(boxes), None, json_text(image_width), json_text(image_height))


def _unwrapped(values: list[Any], key: str) -> list[Any]:
    """From [{key: [a, b]}], or from [a, b]."""
    entries = []
    for value in values:
        inner = value.get(key, value) if isinstance(value, dict) else [value]
        entries += inner if isinstance(inner, list) else [inner]
    return entries


def _one_of(entries: list[Any], cell: str, fault_of_several: str) -> OpenAnswer:
    if len(entries) > 1:
        return OpenAnswer(cell, fault_of_several)
    return OpenAnswer(_as_json(entries[0]) if entries else None)


def _as_json(value: Any) -> str | None:
    text = json_text(value)
    return text and encodable(text)
