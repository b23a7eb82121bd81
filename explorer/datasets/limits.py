"""The largest files that are read."""

from contextvars import ContextVar
from dataclasses import dataclass

from explorer.errors import InputError

MB = 1_000_000


class TooLarge(InputError):
    """A file past a limit."""


@dataclass(frozen=True)
class FileLimits:
    file_bytes: int = 250 * MB
    unpacked_bytes: int = 500 * MB
    line_bytes: int = 25 * MB
    pasted_characters: int = 5_000_000  # a longer message would make the server drop the connection
    rows: int = 5_000_000
    columns: int = 2_000
    cells: int = 25_000_000
    pixels: int = 4096 * 4096
    #: A longer name or cell is cut short. Some patterns take a time that grows with the square of its length.
    cell_characters: int = 32_767
    #: An uploaded run, and the part of it that is text, which takes some twenty times its size to parse.
    run_bytes: int = 200 * MB
    run_text_bytes: int = 50 * MB
    #: The uploads that a server holds at one time, from all its visitors.
    held_bytes: int = 1000 * MB
    #: What a process that reads one file may use, and the size of what it makes.
    reader_bytes: int = 4000 * MB
    reader_seconds: int = 300
    result_bytes: int = 2000 * MB
    #: By the clock, for an upload to be read and then checked by its problem. It may wait as long for its turn.
    upload_seconds: float = 900


OWN_FILES = FileLimits()
#: For uploads to a server that a class shares.
SHARED_FILES = FileLimits(
    file_bytes=10 * MB,
    unpacked_bytes=50 * MB,
    line_bytes=2 * MB,
    pasted_characters=1_000_000,
    rows=20_000,
    columns=500,
    cells=250_000,
    pixels=512 * 512,
    cell_characters=200,
    run_bytes=25 * MB,
    run_text_bytes=1 * MB,
    held_bytes=250 * MB,
    reader_bytes=500 * MB,
    reader_seconds=15,
    result_bytes=40 * MB,
    upload_seconds=180,
)
FILE_LIMITS: ContextVar[FileLimits] = ContextVar("file limits", default=OWN_FILES)


def check_bytes(name: str, size: int) -> None:
    _check(name, size, FILE_LIMITS.get().file_bytes, "bytes")


def check_unpacked_bytes(name: str, size: int) -> None:
    _check(name, size, FILE_LIMITS.get().unpacked_bytes, "bytes once unpacked")


def check_line_bytes(name: str, size: int) -> None:
    _check(name, size, FILE_LIMITS.get().line_bytes, "bytes on one line")


def check_shape(name: str, rows: int, columns: int) -> None:
    limits = FILE_LIMITS.get()
    _check(name, rows, limits.rows, "rows")
    _check(name, columns, limits.columns, "columns")
    _check(name, rows * columns, limits.cells, "cells")


def check_pixels(name: str, pixels: int) -> None:
    _check(name, pixels, FILE_LIMITS.get().pixels, "pixels", "Crop it or shrink it.")


def shortened(cells: list[str]) -> list[str]:
    most = FILE_LIMITS.get().cell_characters
    if max(map(len, cells), default=0) <= most:
        return cells
    return [cell if len(cell) <= most else cell[:most] + "…" for cell in cells]


def _check(
    name: str, amount: int, limit: int, unit: str, fix: str = "Keep only the rows and columns that you need."
) -> None:
    if amount > limit:
        raise TooLarge(f"{name} is too large: it spans {amount:,} {unit}, and the limit is {limit:,}. {fix}")
