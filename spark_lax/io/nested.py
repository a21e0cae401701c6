"""Exports in nested JSON, flattened to one row per answer and one column per question."""

import re
from collections.abc import Iterator

from spark_lax.io.json_files import Record, json_text

QUESTION = "answer."


def label_studio_rows(task: Record, file: str) -> Iterator[Record]:
    data = {f"data.{key}": json_text(value) for key, value in (task.get("data") or {}).items() if value is not None}
    for annotation in task.get("annotations") or []:
        annotator, answers = annotation.get("completed_by"), dict[str, object]()
        for result in annotation.get("result") or []:
            value = result.get("value") or {}
            answer = value.get("rating") if value.get("choices") is None else {"choices": value["choices"]}
            if answer is not None and result.get("from_name"):
                answers.setdefault(QUESTION + result["from_name"], answer)
        row = {
            "id": task.get("id"),
            "annotator": annotator.get("id", annotator) if isinstance(annotator, dict) else annotator,
            "was_cancelled": annotation.get("was_cancelled"),
            "ground_truth": annotation.get("ground_truth"),
            "updated_at": annotation.get("updated_at") or annotation.get("created_at"),
        }
        yield {name: json_text(value) for name, value in (row | answers).items()} | data


def sagemaker_rows(response: Record, file: str) -> Iterator[Record]:
    index = re.search(r"iteration-\d+/(\d+)/", file)
    for answer in response.get("answers") or []:
        widgets = (answer.get("answerContent") or {}).items()
        labels = {
            QUESTION + name: widget["label"]
            for name, widget in widgets
            if isinstance(widget, dict) and "label" in widget
        }
        row = {"index": index and index[1], **{name: answer.get(name) for name in ("workerId", "submissionTime")}}
        yield {name: json_text(value) for name, value in (row | labels).items()}
