"""Exports in nested JSON, flattened to one row per answer and one column per question."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from spark_lax.engines.files import file_key
from spark_lax.errors import InputError
from spark_lax.io.marks import is_mark, marks_error
from spark_lax.io.text.json_records import Record
from spark_lax.votes.choices import VALUE_KEYS
from spark_lax.votes.text import json_text

# The prefixes of the columns: a question about the whole task, one about places in it, and what the task shows.
QUESTION = "answer."
MARKS = "marks."
DATA = "data."
_SAGEMAKER_RESPONSE = r"(.*)iteration-\d+/(\d+)/"
_PRODIGY_VERDICTS = ("accept", "reject", "ignore")
_PRODIGY_MARKING_VIEWS = ("_manual", "relations")
_DOCCANO_LABELS = ("label", "labels", "cats", "entities", "bbox", "segmentation")


def label_studio_rows(task: Record, file: str) -> Iterator[Record]:
    if "annotations" not in task and "annotator" in task:  # JSON-MIN has the rows of the CSV.
        yield _as_text(task)
        return
    data = {DATA + key: value for key, value in (task.get("data") or {}).items() if value is not None}
    for annotation in task.get("annotations") or []:
        annotator = annotation.get("completed_by")
        row = {
            "id": task.get("id"),
            "annotator": annotator.get("id", annotator) if isinstance(annotator, dict) else annotator,
            "was_cancelled": annotation.get("was_cancelled"),
            "ground_truth": annotation.get("ground_truth"),
            "updated_at": annotation.get("updated_at") or annotation.get("created_at"),
        }
        yield _as_text(row | _label_studio_answers(annotation.get("result") or []) | data)


def _label_studio_answers(results: list[Record]) -> Record:
    answers: Record = {}
    for result in results:
        control = result.get("from_name")
        value = result.get("value") or {}
        answer = {key: value[key] for key in VALUE_KEYS if value.get(key) is not None}
        if control and is_mark(value):  # So is a choice that is made for each region.
            answers.setdefault(MARKS + control, []).append(value)
        elif control and answer:
            answers.setdefault(QUESTION + control, answer)
    return answers


def sagemaker_jobs(files: Iterable[str]) -> dict[str, str]:
    """What each job's folder puts before the index of its tasks: nothing if it is the only one."""
    jobs = sorted({match[1] for file in files if (match := re.match(_SAGEMAKER_RESPONSE, file_key(file)))})
    if len(jobs) == 1:
        return {jobs[0]: ""}
    paths = [re.sub(r"(annotations/)?(worker-response/)?$", "", job) for job in jobs]
    short_names = [f"{path.rstrip('/').rpartition('/')[2]}/" for path in paths]
    are_distinct = len(set(short_names)) == len(short_names)
    return dict(zip(jobs, short_names if are_distinct else jobs, strict=True))


def sagemaker_rows(response: Record, file: str, jobs: Mapping[str, str] = {}) -> Iterator[Record]:
    match = re.match(_SAGEMAKER_RESPONSE, file)
    index = jobs.get(match[1], "") + match[2] if match else None
    for answer in response.get("answers") or []:
        widgets = (answer.get("answerContent") or {}).items()
        labels = {
            QUESTION + name: widget.get("label", widget.get("labels"))
            for name, widget in widgets
            if isinstance(widget, dict) and {"label", "labels"} & widget.keys()
        }
        # Beside a classifier, other fields are taken for notes.
        labels = labels or {QUESTION + name: widget for name, widget in widgets}
        row = {"index": index, "workerId": answer.get("workerId"), "submissionTime": answer.get("submissionTime")}
        yield _as_text(row | labels)


def prodigy_rows(example: Record, file: str) -> Iterator[Record]:
    """With options, the label is what was accepted of them; without, it is the verdict itself."""
    verdict = str(example.get("answer") or "ignore").strip().lower()
    if verdict not in _PRODIGY_VERDICTS:
        raise InputError(f"'{file}' has the answer {verdict[:60]!r}. Prodigy's are accept, reject and ignore: use one.")
    has_options = "options" in example or "accept" in example
    if not has_options and str(example.get("_view_id")).endswith(_PRODIGY_MARKING_VIEWS):
        raise marks_error(f"'{file}' (Prodigy's {example['_view_id']})")
    label = (example.get("accept") or []) if has_options and verdict == "accept" else verdict
    yield _as_text(
        {
            "_task_hash": example.get("_task_hash"),
            "_input_hash": example.get("_input_hash"),
            "_timestamp": example.get("_timestamp"),
            "_annotator_id": example.get("_annotator_id") or example.get("_session_id"),
            QUESTION + "accept": label,
            "passed_over": verdict,
            "refused": verdict if has_options else None,
            "text": example.get("text"),
        }
    )


def doccano_rows(example: Record, file: str) -> Iterator[Record]:
    keys = [key for key in _DOCCANO_LABELS if key in example]
    label = example[keys[0]] if keys else None
    if keys and keys[0] in ("bbox", "segmentation") and label:
        raise marks_error(f"'{file}'", str(json_text(label)))
    others = {name: value for name, value in example.items() if name not in ("labels", "cats")}
    yield _as_text(others | {"label": label})


def _as_text(row: Mapping[str, Any]) -> Record:
    return {name: json_text(value) for name, value in row.items()}
