"""The choices in an answer that a platform wrote as JSON."""

import json
from typing import Any

from spark_lax.votes.text import json_text

# Label Studio's keys for the value of a control that picks a class.
VALUE_KEYS = ("choices", "taxonomy", "rating", "number", "selected")
_LEVEL_SEPARATOR = " > "
# The reason for which a reader leaves out an answer that is not one class.
SEVERAL = "several choices"


def parsed(answer: Any) -> Any:
    """The value of a JSON object or array. Anything else comes back as it is."""
    try:
        return json.loads(answer) if isinstance(answer, str) and answer.startswith(("{", "[")) else answer
    except (ValueError, RecursionError):
        return answer


def choices_in(answer: Any) -> list[str | None]:
    """From {"choices": ["a"]}, ["a"], [{"rating": 4}], {"label": "a"} or {"a": true}. Anything else is one choice."""
    value = parsed(answer)
    items = value if isinstance(value, list) else [value]
    choices = [choice for item in items for choice in _choices(item)]
    return [(json_text(choice) or "").strip(" ") or None for choice in choices]


def questions_in(answers: str) -> dict[str, Any]:
    """From MTurk's `taskAnswers`."""
    value = parsed(answers)
    form = value[0] if isinstance(value, list) and len(value) == 1 else value
    if not isinstance(form, dict):
        return {}
    # Radio buttons that each have a name of their own are one question.
    if len(form) > 1 and all(isinstance(field, dict) and list(field) == ["on"] for field in form.values()):
        return {"choice": {name: button["on"] for name, button in form.items()}}
    return form


def _choices(value: Any) -> list[Any]:
    if not isinstance(value, dict):
        return [value]
    if value and all(isinstance(flag, bool) for flag in value.values()):
        return [name for name, is_chosen in value.items() if is_chosen]
    key = next((key for key in (*VALUE_KEYS, "label", "labels", "choice") if key in value), None)
    if key is None:
        return [value]
    chosen = value[key] if isinstance(value[key], list) else [value[key]]
    if key == "taxonomy":
        return [_LEVEL_SEPARATOR.join(map(str, path)) if isinstance(path, list) else path for path in chosen]
    return list(chosen)
