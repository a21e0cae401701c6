"""One worker's tags in the columns of CoNLL, as a row for each sentence."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from spark_lax.engines.base import FileSplit
from spark_lax.errors import InputError
from spark_lax.io.source import unzipped
from spark_lax.io.text.json_records import Record

_DOCUMENT_MARK = "-DOCSTART-"
# Such as "# sent_id = 7". A # alone is a token.
_COMMENT = re.compile(r"# [\w ]+ = ")


def sentence_rows(file_split: FileSplit) -> Iterator[Record]:
    """A line has a token first and its tag last, and an empty line ends a sentence.

    The sentence itself is the task, so the workers' files need not have the same ones, nor in the same order.
    """
    occurrences = Counter[str]()
    try:
        with unzipped(file_split) as stream:
            lines = (_fields(line) for line in io.TextIOWrapper(stream, "utf-8-sig") if not _COMMENT.match(line))
            for is_filled, run in groupby(lines, bool):
                sentence = [fields for fields in run if is_filled and fields[0] != _DOCUMENT_MARK]
                if not sentence:
                    continue
                if untagged := [fields[0] for fields in sentence if len(fields) < 2]:
                    raise InputError(
                        f"In '{file_split.name}', the line {untagged[0][:60]!r} has no tag. "
                        "Put a space or a tab between each token and its tag."
                    )
                tokens = [fields[0] for fields in sentence]
                text = " ".join(tokens)
                occurrences[text] += 1
                task = text if occurrences[text] == 1 else f"{text} ({occurrences[text]})"
                yield {"sentence": task, "tokens": tokens, "tags": "\t".join(fields[-1] for fields in sentence)}
    except UnicodeError as error:
        raise InputError(f"'{file_split.name}' is not text in UTF-8 ({error}). Save it in UTF-8.") from None


def _fields(line: str) -> list[str]:
    """Between tabs, a class may have spaces in its name."""
    return [field.strip() for field in line.strip().split("\t" if "\t" in line else None) if field.strip()]
