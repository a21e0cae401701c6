"""In text files, labels that differ only in case, or that spell one number, are one class."""

from collections import Counter
from collections.abc import Mapping

import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.arrays import Array
from spark_lax.engines.base import Table
from spark_lax.errors import InputError
from spark_lax.votes.blanks import null_if_blank
from spark_lax.votes.hints import too_many_classes
from spark_lax.votes.text import as_text
from spark_lax.wording import listed

_MOST_SPELLINGS = 2 * limits.MAX_CLASSES


def spellings_in(values: Array) -> Counter[str]:
    texts, counts = pc.value_counts(null_if_blank(as_text(values)).drop_null()).flatten()
    if len(texts) > _MOST_SPELLINGS:
        raise too_many_classes(texts[:3].to_pylist())
    if (pc.max(pc.utf8_length(texts)).as_py() or 0) > limits.MAX_LABEL_CHARACTERS:
        raise InputError(
            f"A label has more than {limits.MAX_LABEL_CHARACTERS:,} characters. Shorten it, or close its quote."
        )
    return Counter(dict(zip(texts.to_pylist(), counts.to_pylist(), strict=True)))


def add_spellings(parts: list[Counter[str]]) -> Counter[str]:
    total = sum(parts, Counter[str]())
    if len(total) > _MOST_SPELLINGS:
        raise too_many_classes(list(total))
    return total


def count_spellings(table: Table, name: str) -> Counter[str]:
    return table.parts([name]).map(lambda rows: spellings_in(rows[name])).reduce(add_spellings) or Counter()


def refuse_run_ons(labels: Counter[str]) -> None:
    for text in sorted(labels):
        if any(sum(line.count(mark) for mark in ",;\t|") >= 2 for line in text.splitlines()[1:]):
            raise InputError(f"The label {text[:80]!r} runs on into the rows below it. Close its quote, or remove it.")


def note_about(changes: Mapping[str, str]) -> str:
    merged = listed((f"'{old}' as '{new}'" for old, new in changes.items()), most=10)
    return f"Counted {merged}. To keep them apart, pass exact_labels=True (--exact-labels)."
