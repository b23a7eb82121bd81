"""The lines of a text file, under the numbers that the user's editor shows."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np

from explorer.datasets.layout import sample_lines
from explorer.datasets.limits import check_line_bytes, check_shape
from explorer.errors import InputError

_NOT_TEXT = "{} is not text, a workbook or a known kind of image. Save it as CSV (UTF-8), .xlsx or PNG."

# Each pattern starts with a line break, which is far quicker to search for than the start of a line.
_COMMENT = re.compile(rb"\n[ \t]*(?:#(?!N/?A\b|[A-Z/0]+[!?])([^\n]*)|```[a-z]*)")  # but not Excel's #N/A or #DIV/0!
_DECLARED_SEPARATOR = re.compile(rb'\n"?sep=([,;|\t:])"?[,;\t]*(?=\n)', re.I)


def decode(content: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    # The library judges by how much the text looks like prose, which misleads it on numbers. Showing it a single
    # character leaves the choice to the byte-order mark and to which of these encodings can decode every byte.
    encodings = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
    match = from_bytes(content, cp_isolation=encodings, steps=1, chunk_size=1, threshold=100).best()
    if match is None:
        raise InputError(_NOT_TEXT.format(name))
    return str(match)


class Lines:
    """Text with its comments emptied and each row on one line. One buffer holds it all, for speed."""

    def __init__(self, text: str, name: str) -> None:
        if "\0" in text:
            raise InputError(_NOT_TEXT.format(name))
        self.name = name
        self.comments: dict[int, str] = {}
        self.declared_separator: str | None = None
        data = text.lstrip("\ufeff").rstrip("\x1a").encode(errors="replace")
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        data = b"".join([b"\n", data, b"\n"])
        check_shape(name, data.count(b"\n") - 2, 1)
        if declared := _DECLARED_SEPARATOR.match(data):
            self.declared_separator = declared[1].decode()
            data = b"\n" + data[declared.end() :]
        self._store(data)
        check_line_bytes(name, int(np.diff(self._breaks).max(initial=0)))
        if b"#" in data or b"`" in data:
            self._empty_comments()
        if b'"' in data:
            self._join_quoted_lines()

    def __getitem__(self, number: int) -> str:
        return self.between(number, number)[:-1].decode()

    def between(self, first: int, last: int) -> bytes:
        return self._data[self._breaks[first - 1] + 1 : self._breaks[last] + 1]

    def sample(self) -> dict[int, str]:
        """A sample of the lines that hold more than separators, by line number."""
        numbers = sample_lines(len(self._breaks) - 1, lambda number: bool(self[number].strip(' \t\u00a0,;|"')))
        return {number: self[number] for number in numbers}

    def empty_remarks(self, sample: Iterable[str]) -> int:
        """Remove comments that follow a whole row of words between spaces, and count them."""
        if b"#" not in self._data:
            return 0
        width = Counter(len(re.split(r"\s#\s", line)[0].split()) for line in sample).most_common(1)[0][0]
        remark = rb"(\n[ \t]*+(?:[^\s\"#]++[ \t]++){%d})#(?!N/?A\b|[A-Z/0]+[!?])[^\n]*" % width
        data, count = re.subn(remark, rb"\1", self._data)
        self._store(data)
        return count

    def _store(self, data: bytes) -> None:
        self._data = data
        self._breaks = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))

    def _line_at(self, offset: int) -> int:
        return int(np.searchsorted(self._breaks, offset, side="right"))

    def _empty_comments(self) -> None:
        for comment in _COMMENT.finditer(self._data):
            self.comments[self._line_at(comment.start())] = (comment[1] or b"").decode().lstrip("# ")
        self._store(_COMMENT.sub(b"\n", self._data))

    def _join_quoted_lines(self) -> None:
        """Move each line break inside quotes to the end of its row, so that later lines keep their numbers."""
        quotes = np.flatnonzero(np.frombuffer(self._data, np.uint8) == ord('"'))
        unbalanced = (np.flatnonzero(np.diff(np.searchsorted(quotes, self._breaks)) % 2) + 1).tolist()
        pieces, joined_to = [b"\n"], 0
        for position, first in enumerate(unbalanced):
            opening = re.search(r'(^|[,;|\t]) *"([^"]|"")*$', self[first])
            if first <= joined_to or not opening:  # a quote inside a cell, as in 5", opens nothing
                continue
            pieces.append(self.between(joined_to + 1, first - 1))
            joined_to = unbalanced[min(position + 1, len(unbalanced) - 1)]
            if joined_to == first or not re.match(r'([^"]|"")*"($|[,;|\t ])', self[joined_to]):
                raise InputError(f"{self.name}, line {first}: a quote mark is never closed. Close it or remove it.")
            row = self.between(first, joined_to)
            pieces.append(row[:-1].replace(b"\n", b" ") + b"\n" * row.count(b"\n"))
        if joined_to:
            self._store(b"".join([*pieces, self.between(joined_to + 1, len(self._breaks) - 1)]))
