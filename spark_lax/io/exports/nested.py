"""Exports in nested JSON, flattened to one row per answer and one column per question."""

import re
from collections.abc import Iterable, Iterator, Mapping

from spark_lax.answers.choices import VALUE_KEYS
from spark_lax.engines.files import file_key
from spark_lax.errors import InputError
from spark_lax.io.text.json_files import Record
from spark_lax.votes.text import json_text

QUESTION = "answer."
_RESPONSE = r"(.*)iteration-\d+/(\d+)/"


def label_studio_rows(task: Record, file: str) -> Iterator[Record]:
    if "annotations" not in task and "annotator" in task:  # JSON-MIN has the rows of the CSV.
        yield {name: json_text(value) for name, value in task.items()}
        return
    data = {f"data.{key}": json_text(value) for key, value in (task.get("data") or {}).items() if value is not None}
    for annotation in task.get("annotations") or []:
        annotator, answers = annotation.get("completed_by"), dict[str, object]()
        for result in annotation.get("result") or []:
            value = result.get("value") or {}
            answer = {key: value[key] for key in VALUE_KEYS if value.get(key) is not None}
            if answer and result.get("from_name"):
                answers.setdefault(QUESTION + result["from_name"], answer)
        row = {
            "id": task.get("id"),
            "annotator": annotator.get("id", annotator) if isinstance(annotator, dict) else annotator,
            "was_cancelled": annotation.get("was_cancelled"),
            "ground_truth": annotation.get("ground_truth"),
            "updated_at": annotation.get("updated_at") or annotation.get("created_at"),
        }
        yield {name: json_text(value) for name, value in (row | answers).items()} | data


def sagemaker_jobs(files: Iterable[str]) -> dict[str, str]:
    """What each job's folder puts before the index of its tasks: nothing if it is the only one."""
    jobs = sorted({found[1] for file in files if (found := re.match(_RESPONSE, file_key(file)))})
    paths = [re.sub(r"(annotations/)?(worker-response/)?$", "", job) for job in jobs]
    names = [f"{path.rstrip('/').rpartition('/')[2]}/" for path in paths]
    return dict(zip(jobs, [""] if len(jobs) == 1 else names if len(set(names)) == len(names) else jobs, strict=True))


def sagemaker_rows(response: Record, file: str, jobs: Mapping[str, str] = {}) -> Iterator[Record]:
    found = re.match(_RESPONSE, file)
    index = found and jobs.get(found[1], "") + found[2]
    for answer in response.get("answers") or []:
        widgets = (answer.get("answerContent") or {}).items()
        labels = {
            QUESTION + name: widget.get("label", widget.get("labels"))
            for name, widget in widgets
            if isinstance(widget, dict) and {"label", "labels"} & widget.keys()
        }
        # Beside a classifier, other fields are taken for notes.
        labels = labels or {QUESTION + name: widget for name, widget in widgets}
        row = {"index": index, **{name: answer.get(name) for name in ("workerId", "submissionTime")}}
        yield {name: json_text(value) for name, value in (row | labels).items()}


def prodigy_rows(example: Record, file: str) -> Iterator[Record]:
    """With options, the label is what was accepted of them; without, it is the verdict itself."""
    verdict = str(example.get("answer") or "ignore").strip().lower()
    if verdict not in ("accept", "reject", "ignore"):
        raise InputError(f"'{file}' has the answer {verdict[:60]!r}. Prodigy's are accept, reject and ignore: use one.")
    has_options = "options" in example or "accept" in example
    row = {
        **{name: example.get(name) for name in ("_task_hash", "_input_hash", "_timestamp")},
        "_annotator_id": example.get("_annotator_id") or example.get("_session_id"),
        QUESTION + "accept": example.get("accept") or [] if has_options and verdict == "accept" else verdict,
        "passed_over": verdict,
        "refused": verdict if has_options else None,
    }
    yield {name: json_text(value) for name, value in row.items()} | {"text": json_text(example.get("text"))}


def doccano_rows(example: Record, file: str) -> Iterator[Record]:
    label = next((example[key] for key in ("label", "labels", "cats") if key in example), None)
    yield {
        name: json_text(value) for name, value in (example | {"label": label}).items() if name not in ("labels", "cats")
    }
