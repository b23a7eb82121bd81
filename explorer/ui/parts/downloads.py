"""Buttons that make a file off the server's loop, and hand it to the browser."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import panel as pn
import panel_material_ui as pmui

from explorer.errors import InputError
from explorer.plots.picture import MEDIA_TYPES
from explorer.plots.sizes import WIDTH
from explorer.ui.content.exports import File
from explorer.ui.parts import style
from explorer.ui.parts.frames import Frames
from explorer.ui.parts.widgets import button
from explorer.ui.running.effort import Effort, taking_turns
from explorer.ui.running.session import Session

DOWNLOAD = {"icon": "download", "variant": "outlined", "margin": (4, 6, 4, 0)}
#: Of each kind, in the whole server. Each holds a file, a run or its pictures in memory, so the others wait.
MOST_AT_ONCE = 4
_downloads, _long_downloads = (threading.BoundedSemaphore(MOST_AT_ONCE) for _ in range(2))


class Downloads:
    """`note` says what is being made, or why it could not be."""

    def __init__(self, frames: Frames) -> None:
        self._frames = frames
        self.note = style.html(align="center", live=True)
        small = {"size": "small", "margin": (4, 6, 4, 0), "align": "center"}
        formats = {name.upper(): name for name in MEDIA_TYPES}
        self.format = pmui.Select(label="Format", options=formats, value="pdf", width=92, **small)
        self.width = pmui.TextInput(label="Width", value=WIDTH, max_length=12, width=92, **small)

    def button(self, label: str, prepare: Callable[[], Callable[[], File]]) -> pmui.Button:
        """`prepare` reads the page at the click, and gives the slow part."""

        def clicked() -> None:
            make = prepare()
            made.disabled, self.note.object = True, style.status("Making the file…")
            self._frames.errand(partial(in_turn, make), deliver)

        def in_turn(make: Callable[[], File]) -> dict[str, str]:
            with _downloads:
                return {} if self._frames.closed else make().packed()

        def deliver(outcome: Callable[[], dict[str, str]]) -> None:
            made.disabled, self.note.object = False, ""
            try:
                self._frames.link.download(outcome())
            except InputError as error:
                self.note.object = style.status(str(error), "error")

        made = button(label, clicked, **DOWNLOAD)
        return made

    def figure_button(self, files: Callable[[], Any], plot: Callable[[], Any]) -> pmui.Button:
        def prepare() -> Callable[[], File]:
            width = self.width.value_input or self.width.value
            return partial(files().figure, plot(), self.format.value, width)

        return self.button("Figure", prepare)


class LongDownload:
    """A file that takes runs of its own to make. `panel` shows how far it is, with a way to cancel, or why it failed.

    It has a thread to itself, so the page's run and its errands go on.
    """

    def __init__(self, session: Session, frames: Frames, show_busy: Callable[[bool], None]) -> None:
        self._session, self._frames, self._show_busy = session, frames, show_busy
        self._cancelled = threading.Event()
        self.note = style.html(align="center", live=True)
        self.cancel = button("Cancel", self._cancelled.set, visible=False)
        self.panel = pn.Row(self.note, self.cancel, sizing_mode="stretch_width", margin=(2, 0))

    def start(self, prepare: Callable[[], Callable[[Effort], File]]) -> None:
        """`prepare` reads the page at the click, and gives the slow part."""
        if self.cancel.visible:
            return
        try:
            make = prepare()
        except InputError as error:
            self.note.object = style.status(str(error), "error")
            return
        self._cancelled.clear()
        self._show(style.progress(0, "Waiting for a turn…"), busy=True)
        self._frames.long_errand(partial(self._made, make), self._deliver)

    def _show(self, note: str, busy: bool) -> None:
        self.note.object, self.cancel.visible = note, busy
        self._show_busy(busy)

    def _made(self, make: Callable[[Effort], File]) -> dict[str, str] | None:
        """None if it is cancelled."""

        def unwanted() -> bool:
            return self._cancelled.is_set() or self._frames.closed

        def tell(share: float, text: str) -> None:
            self._frames.post(partial(self._show, style.progress(share, text), busy=True))

        while not _long_downloads.acquire(timeout=0.2):
            if unwanted():
                return None
        try:
            with taking_turns(self._session.share, unwanted, tell=tell, workers=self._session.stage.workers) as effort:
                return make(effort).packed()
        finally:
            _long_downloads.release()
        return None

    def _deliver(self, outcome: Callable[[], dict[str, str] | None]) -> None:
        self._show("", busy=False)
        try:
            if file := outcome():
                self._frames.link.download(file)
        except InputError as error:
            self.note.object = style.status(str(error), "error")
