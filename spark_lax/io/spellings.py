"""In text files, labels that differ only in case, or that spell one number, are one class."""

from collections import Counter
from collections.abc import Iterable, Mapping

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_lax import limits
from spark_lax.core.packing import too_many_classes
from spark_lax.core.text import spelling_key
from spark_lax.engine.columns import constant
from spark_lax.errors import listed


def count_spellings(values: DataFrame) -> Counter[str]:
    """Of the one text column of `values`."""
    most = 2 * limits.MAX_CLASSES
    rows = values.toDF("text").where("text != ''").groupBy("text").count().take(most + 1)
    if len(rows) > most:
        raise too_many_classes([row[0] for row in rows])
    return Counter({row["text"]: row["count"] for row in rows})


def respellings(counts: Mapping[str, int], known: Iterable[str] = ()) -> dict[str, str]:
    """To a known class's spelling; else to a number's shortest, or a word's commonest."""
    known = set(known)

    def preference(text: str) -> tuple[bool, int, int, bool, str]:
        length = 0 if isinstance(spelling_key(text), str) else len(text)
        return text not in known, length, -counts.get(text, 0), not text.islower(), text

    chosen: dict[object, str] = {}
    for text in sorted({*counts, *known}, key=preference):
        chosen.setdefault(spelling_key(text), text)
    return {
        text: chosen[spelling_key(text)] for text in sorted(counts.keys() - known) if chosen[spelling_key(text)] != text
    }


def respelled(text: Column, changes: Mapping[str, str]) -> Column:
    return F.coalesce(F.try_element_at(constant(changes, "map<string,string>"), text), text) if changes else text


def note_about(changes: Mapping[str, str]) -> str:
    merged = listed((f"'{old}' as '{new}'" for old, new in changes.items()), most=10)
    return f"Counted {merged}. To keep them apart, pass exact_labels=True (--exact-labels)."
