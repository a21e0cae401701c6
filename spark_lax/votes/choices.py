"""The choices in an answer that a platform wrote as JSON."""

import json
from typing import Any

from spark_lax.votes.text import json_text

# Label Studio's keys for the value of a control that picks a class.
VALUE_KEYS = ("choices", "taxonomy", "rating", "number", "selected")
_LEVELS = " > "
# The reason for which a reader leaves out an answer that is not one class.
SEVERAL = "several choices"


def parsed(answer: Any) -> Any:
    try:
        return json.loads(answer) if isinstance(answer, str) and answer.startswith(("{", "[")) else answer
    except (ValueError, RecursionError):
        return answer


def choices_in(answer: Any) -> list[str | None]:
    """From {"choices": ["a"]}, ["a"], [{"rating": 4}], {"label": "a"} or {"a": true}. Anything else is one choice."""
    value = parsed(answer)
    found = [choice for each in (value if isinstance(value, list) else [value]) for choice in _choices(each)]
    return [(json_text(each) or "").strip(" ") or None for each in found]


def questions_in(answers: str) -> dict[str, Any]:
    """From MTurk's `taskAnswers`."""
    value = parsed(answers)
    form = value[0] if isinstance(value, list) and len(value) == 1 else value
    if not isinstance(form, dict):
        return {}
    # Radio buttons that each have a name of their own are one question.
    is_one = len(form) > 1 and all(isinstance(each, dict) and list(each) == ["on"] for each in form.values())
    return {"choice": {name: each["on"] for name, each in form.items()}} if is_one else form


def _choices(value: Any) -> list[Any]:
    if not isinstance(value, dict):
        return [value]
    if value and all(isinstance(each, bool) for each in value.values()):
        return [name for name, is_chosen in value.items() if is_chosen]
    key = next((key for key in (*VALUE_KEYS, "label", "labels", "choice") if key in value), None)
    if key is None:
        return [value]
    chosen = value[key] if isinstance(value[key], list) else [value[key]]
    return [_LEVELS.join(map(str, each)) if key == "taxonomy" and isinstance(each, list) else each for each in chosen]
