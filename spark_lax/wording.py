"""Values as they are written in a message."""

import re
from collections.abc import Iterable

# In a URL: a user with a password, and a query or parameters, which may hold a token.
_CREDENTIALS = re.compile(r"(?<=://)[^/@:]*:[^@]*@|[?;][\w.-]+=.*", re.DOTALL)


def listed(values: Iterable[object], most: int = 30) -> str:
    """Cut short when they are many or long."""
    texts = [text if len(text := str(value)) <= 60 else text[:57] + "..." for value in values]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def counted(count: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith(("s", "ch")) else "s")
    return f"{count:,} {noun if count == 1 else plural}"


def option(setting: str) -> str:
    """As both an argument and a flag."""
    return f"{setting}= (--{setting.replace('_', '-')})"


def cause_of(error: object) -> str:
    """One line of an error, which for one from Java is that of its innermost cause."""
    text = str(getattr(error, "java_exception", error)).rpartition("\nCaused by: ")[2]
    return text.strip().partition("\n")[0][:300]


def no_effect(setting: str, cause: str) -> str:
    """The text of an ArgumentWarning."""
    return f"{option(setting)} has no effect, because {cause}. Leave it out."


def input_name(source: object) -> str:
    """A path, a table's name or a list of files, for a page that may be passed on. A URL loses its credentials."""
    sources = source if isinstance(source, list | tuple) else [source]
    names = [str(name) for name in sources]
    names = [_CREDENTIALS.sub("", name) if "://" in name else name for name in names]
    more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    return ", ".join(name if len(name) <= 200 else "..." + name[-197:] for name in names[:3]) + more
