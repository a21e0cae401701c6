"""Values as they are written in a message."""

from collections.abc import Iterable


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
