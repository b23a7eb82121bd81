"""The button that uploads a saved run, and goes to its page."""

from collections.abc import Callable
from typing import Any

import panel as pn

from explorer.errors import InputError
from explorer.ui.panels import saved
from explorer.ui.parts import style
from explorer.ui.parts.file_button import FileButton, Upload, file_limits, within_limits
from explorer.ui.parts.frames import Frames
from explorer.ui.running.keeper import COOKIE, visitor_of


class Opener:
    """With `new_tab` it offers a link instead, so that the run on this page is not lost."""

    def __init__(self, frames: Frames, workers: Any, new_tab: bool, **layout: Any) -> None:
        self._frames, self._workers, self._new_tab = frames, workers, new_tab
        self._visitor = frames.link.cookie.partition("=")[2] or visitor_of(pn.state.cookies)
        self._login = pn.state.user
        look = {"label": "Open a saved run", "variant": "outlined", "size": "small", "margin": (4, 10, 4, 0)}
        self.file = FileButton(file_limits().run_bytes, self._open, self._refuse, **look)
        self.note = style.html(align="center", live=True)
        self.panel = pn.Row(self.file, self.note, sizing_mode="stretch_width", **layout)

    def _open(self, upload: Upload) -> None:
        name = upload.name[:80]
        self.note.object = style.status(f"Opening {name}…")

        def hold() -> str:
            return saved.hold(self._visitor, bytes(upload.content), name, self._workers, self._login)

        self._frames.errand(lambda: within_limits(hold), self._go)

    def _refuse(self, message: str) -> None:
        self.note.object = style.status(message, "error")

    def _go(self, word: Callable[[], str]) -> None:
        try:
            destination = f"?{saved.ENTRY}={word()}"
        except InputError as error:
            self._refuse(str(error))
        else:
            self._frames.link.cookie = f"{COOKIE}={self._visitor}"
            if self._new_tab:
                self.note.object = f'<a href="{destination}" target="_blank">Show it in a new tab</a>'
            else:
                self._frames.link.destination = destination
