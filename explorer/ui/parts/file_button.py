"""A button that takes a file from the browser, within limits that the server enforces."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any, TypeVar
from weakref import WeakSet

import panel_material_ui as pmui

from explorer.core.stopping import OVERDUE, holding
from explorer.datasets.limits import FILE_LIMITS, MB, OWN_FILES, SHARED_FILES, FileLimits
from explorer.datasets.phrases import file_name
from explorer.errors import InputError
from explorer.ui.parts.hooks import require_hooks
from explorer.ui.running import limits

require_hooks(pmui.FileInput, "_handle_msg")

Value = TypeVar("Value")

CHUNK_BYTES = 2 * MB  # small enough that other visitors' messages pass between them
MOST_READ_AT_ONCE = 2
BUSY = "The server is busy with other uploads. Try again in a minute."


@dataclass(eq=False)
class Upload:
    """It counts against the server's limit for as long as anything refers to it."""

    name: str
    content: bytearray = field(default_factory=bytearray)


_held: WeakSet[Upload] = WeakSet()
_lock = threading.Lock()
_turns = threading.BoundedSemaphore(MOST_READ_AT_ONCE)


def file_limits() -> FileLimits:
    return SHARED_FILES if limits.current().shared else OWN_FILES


def within_limits(work: Callable[[], Value]) -> Value:
    """Read a visitor's file, or check what is made of it. It may wait for its turn.

    Work that overruns is refused at once. A kernel cannot be interrupted, so it keeps its turn until it has stopped.
    """
    allowed, outcome, overdue = file_limits(), Future[Value](), threading.Event()

    def attempt() -> None:
        try:
            with holding(FILE_LIMITS, allowed), holding(OVERDUE, overdue.is_set), limits.allowance().charged():
                outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)
        finally:
            _turns.release()

    if not _turns.acquire(timeout=allowed.upload_seconds):
        raise InputError(BUSY)
    threading.Thread(target=attempt, name="explorer-upload", daemon=True).start()
    if wait([outcome], allowed.upload_seconds).done:
        return outcome.result()
    overdue.set()
    raise InputError(
        f"These data could not be read and checked within the limit of {allowed.upload_seconds:g} seconds. "
        "Keep only the rows and columns that you need, or run them from a script, which has no limit on time."
    )


class FileButton(pmui.FileInput):
    """Calls `take` with each whole file, or `refuse` with a message. The library's own would keep whatever was sent."""

    def __init__(
        self, most_bytes: int, take: Callable[[Upload], None], refuse: Callable[[str], None], **options: Any
    ) -> None:
        super().__init__(max_file_size=most_bytes, chunk_size=CHUNK_BYTES, **options)
        self._most_bytes, self._take, self._refuse = most_bytes, take, refuse
        self._arriving: Upload | None = None

    def _handle_msg(self, message: Any) -> None:
        try:
            match message, self._arriving:
                case {"status": "initializing"}, _:
                    self._arriving = Upload("")
                case {"status": "error"}, _:  # the browser's own check of the size
                    raise self._too_large()
                case {"data": bytes() | memoryview() as chunk, "name": str(name)}, Upload() as upload:
                    self._add(upload, file_name(name), bytes(chunk))
                case {"status": "finished"}, Upload() as upload:
                    if not upload.content:
                        raise InputError("That file is empty.")
                    self._arriving = None
                    self._send_msg({"status": "finished"})
                    self._take(upload)
        except InputError as refusal:
            self._arriving = None
            self._send_msg({"status": "error", "error": str(refusal)})
            self._refuse(str(refusal))

    def _add(self, upload: Upload, name: str, chunk: bytes) -> None:
        if upload.content and name != upload.name:
            raise InputError("Choose one file at a time.")
        if len(upload.content) + len(chunk) > self._most_bytes:
            raise self._too_large()
        with _lock:
            if sum(len(each.content) for each in _held) + len(chunk) > file_limits().held_bytes:
                raise InputError(BUSY)
            upload.name = name
            upload.content += chunk
            _held.add(upload)

    def _too_large(self) -> InputError:
        return InputError(f"That file is too large: the limit on this page is {self._most_bytes / MB:g} MB.")
