"""A study's finished parts, one line of JSON each, so that none is lost or done twice.

The first line says which study it is. Lines are only ever added, and one that a crash has torn is passed over.
Each has a checksum that covers the first line too, so that an edited line, or another study's, is never believed.
"""

import json
import math
import os
import re
import time
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import numpy as np

from explorer import __version__
from explorer.core.problem import Problem
from explorer.core.settings import Settings
from explorer.core.writing import Destination, write_whole
from explorer.errors import InputError, ModelError
from explorer.storage.identity import at_defaults, differences, identity

FORMAT, VERSION = "bayes-explorer study", 1
#: Every line reaches the system at once, which a killed process cannot undo, and the disk about this often.
SYNC_SECONDS = 1.0
OTHER_FORMATS = (".csv", ".tex", ".pdf", ".svg", ".png", ".html", ".htm", ".nc")
LONGEST_HEADER = 50_000_000


class Journal:
    """With `seed` None, the journal's own is taken, and a new journal gets `fresh_seed`."""

    def __init__(
        self, path: Destination, key: str, definition: Mapping[str, Any], seed: int | None, fresh_seed: int
    ) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"out must be the path of a journal, such as 'study.jsonl', not {path!r}.")
        self.path, self.seed, self.records = Path(path).expanduser(), fresh_seed, dict[int, Any]()
        if self.path.suffix.lower() in OTHER_FORMATS:
            raise InputError(
                f"A study's journal is no {self.path.suffix} file. Call it {self.path.stem}.jsonl, and export with "
                "--table, --figure or --report (in Python, save_table, plot().save or report)."
            )
        header = {"format": FORMAT, "version": VERSION, "written_by": __version__, "study": key, "seed": fresh_seed}
        header["definition"] = {name: _outline(name, value) for name, value in definition.items()}
        self._usual = {part for value in definition.values() for part in _at_defaults(value)}
        with self._reporting():
            if self.path.exists() and not self.path.is_file():  # a pipe or a device has no size, and would be replaced
                raise InputError(f"{self.path} cannot be used as a journal: it is not a plain file.")
            if not (self.path.exists() and self.path.stat().st_size):
                write_whole(self.path, json.dumps(header) + "\n")
            with self.path.open("rb") as file:
                self._check(last := file.readline(LONGEST_HEADER), header, seed)
                self._header_bytes, self._salt = len(last), zlib.crc32(last.removeprefix(BOM_UTF8).strip())
                for place, last in enumerate(file, 2):
                    self._read(last, place)
            self._file, self._synced = self.path.open("ab"), -math.inf
            if not last.endswith(b"\n"):
                self._file.write(b"\n")

    def _check(self, line: bytes, header: dict[str, Any], seed: int | None) -> None:
        try:
            found = json.loads(line)
            if found["format"] != FORMAT:
                raise KeyError
            newer = found["version"] > VERSION
            if not newer:
                self.seed, changes = int(found["seed"]), _changes(found, header, self._usual)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            raise InputError(f"{self.path} exists, and is not a study's journal. Choose another name.") from None
        if newer:
            raise InputError(f"{self.path} was written by a later version of bayes-explorer. Upgrade to continue it.")
        if seed is not None and seed != self.seed:
            changes.append(f"the seed was {self.seed} and is {seed}")
        if changes:
            raise InputError(
                f"{self.path} is the journal of another study: {'; '.join(changes[:5])}. Choose another name."
            )

    def _read(self, line: bytes, place: int) -> None:
        try:
            entry = json.loads(line, object_hook=_decoded)
            number, record = int(entry["part"]), dict(entry["record"])
        except (ValueError, TypeError, KeyError):
            return
        if "check" in entry and line.strip() != self._line(number, record).encode():
            raise InputError(
                f"Line {place:,} of {self.path} is not as this study wrote it: either it or the first line has been "
                "changed. Undo that, or delete the line to have its part done again."
            )
        self.records[number] = record

    def _line(self, number: int, record: Any) -> str:
        text = json.dumps(record, default=_encoded, separators=(",", ":"))
        return f'{{"part":{number},"check":{zlib.crc32(f"{number}{text}".encode(), self._salt)},"record":{text}}}'

    def add(self, records: Mapping[int, Any]) -> None:
        lines = "".join(self._line(number, record) + "\n" for number, record in records.items())
        with self._reporting():
            self._file.write(lines.encode())
            self._file.flush()
            if time.monotonic() > self._synced + SYNC_SECONDS:
                os.fsync(self._file.fileno())
                self._synced = time.monotonic()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"{self.path} cannot be used as a journal: {error.strerror}.") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        with self._reporting(), self._file:
            os.fsync(self._file.fileno())
        with suppress(OSError):  # it holds nothing, and would only refuse the model once that is mended
            if isinstance(error, ModelError) and self.path.stat().st_size == self._header_bytes:
                self.path.resolve().unlink()


def _outline(name: str, value: Any) -> dict[str, str]:
    """In the form of a problem's identity, so that `differences` can word any change."""
    if isinstance(value, Problem):
        return identity(value)
    settings = {name: value}
    if isinstance(value, Settings):
        settings = {name: value.key} | {f"{each} of {value.key}": given for each, given in value.describe().items()}
    return {f"setting {each}": json.dumps(given, default=_encoded) for each, given in settings.items()}


def _at_defaults(value: Any) -> list[str]:
    """As `_outline` names them."""
    if not isinstance(value, Settings):
        return []
    whose = "" if isinstance(value, Problem) else f" of {value.key}"
    return [part + whose for part in at_defaults(value)]


def _changes(before: Mapping[str, Any], now: Mapping[str, Any], usual: set[str]) -> list[str]:
    if before["study"] != now["study"]:
        return [f"it was written by {before['study']}, and this is {now['study']}"]
    old, new = before["definition"], now["definition"]
    outlines = ((_whole(old.get(name, {})), _whole(new.get(name, {}))) for name in {**old, **new})
    return [text for pair in outlines for text in differences(*pair, usual)]


def _whole(outline: Mapping[str, str]) -> dict[str, str]:
    """The command reads as 1.0 what a script gives as 1."""
    return {part: re.sub(r"(?<=\d)\.0(?=[,\]]|$)", "", text) for part, text in outline.items()}


def _encoded(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {"array": value.ravel().tolist(), "dtype": value.dtype.name, "shape": value.shape}
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"A record cannot hold a {type(value).__name__}.")


def _decoded(entry: dict[str, Any]) -> Any:
    if entry.keys() == {"array", "dtype", "shape"}:
        return np.array(entry["array"], entry["dtype"]).reshape(entry["shape"])
    return entry
