"""Small pieces of the sentences that the reader writes."""

import re
from collections.abc import Iterable
from itertools import islice
from pathlib import PureWindowsPath

#: What a terminal would obey, what would turn the words after it round, and what XML or UTF-8 cannot hold.
UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]+")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")  # as a terminal's output has when it is saved
LONGEST_FILE_NAME = 255


def printable(text: str) -> str:
    """On one line, without colour codes, and with a space for any other control characters."""
    return UNPRINTABLE.sub(" ", _COLOUR.sub("", text)).strip()


def for_terminal(text: str) -> str:
    """The same for text of several lines, whose layout is kept."""
    return "\n".join(UNPRINTABLE.sub(" ", line) for line in text.split("\n"))


def file_name(path: str) -> str:
    """The last part, after either kind of slash."""
    return printable(PureWindowsPath(path[-LONGEST_FILE_NAME:]).name) or "data"


def quoted(cell: object) -> str:
    """Quote a cell or a line, shortened to fit in a sentence."""
    text = str(cell).strip()
    return repr(text if len(text) <= 60 else text[:57] + "...")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(items: Iterable[str], total: int, shown: int = 5) -> str:
    """List the first of `total` items, without making the rest."""
    return ", ".join(islice(items, shown)) + (f" and {total - shown:,} more" if total > shown else "")
