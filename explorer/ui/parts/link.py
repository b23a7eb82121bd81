"""The page's own line to the browser: frame receipts, presence, the address bar, the cookie and downloads."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import param
from panel.custom import JSComponent
from panel.io.state import set_curdoc

IDLE_MINUTES = 10


class BrowserLink(JSComponent):
    """The browser reports once it is ready, and asks for another frame as it starts to paint each one.

    So at most one frame waits. Without receipts they queue up, and a slider can take many seconds to answer.
    """

    frame = param.Integer(0)
    query = param.String("", doc="Written to the address bar, replacing the entry so that Back still leaves the page.")
    cookie = param.String("", doc="A name=value for the browser to send back on its next visits.")
    destination = param.String("", doc="An address to go to.")
    ticket = param.String("", doc="What a page gives to get its work back. With one, it reports who is there.")
    answers = param.Integer(0, doc="Counts the reports, so that the browser can tell when the line has gone dead.")
    paused = param.Boolean(False, doc="Whether the run awaits its visitor, which the tab's title then says.")
    idle_seconds = param.Number(60 * IDLE_MINUTES)

    _esm = "".join(Path(__file__).with_name(name).read_text("utf-8") for name in ("presence.js", "link.js"))

    def __init__(self, on_receipt: Callable[[int], None]) -> None:
        super().__init__(width=0, height=0, margin=0)
        self._on_receipt = on_receipt
        #: Hears each receipt and each report from presence.js.
        self.on_word: Callable[[int | str], None] = lambda _: None

    def download(self, file: dict[str, str]) -> None:
        """Have the browser save a file, given as its name, its media type and its content in base 64."""
        self._send_msg(file)

    def _process_bokeh_event(self, doc: Any, event: Any) -> None:
        """Without raising and lowering Panel's busy flag, which would be most of what a receipt costs."""
        with set_curdoc(doc):
            self._process_event(event)

    def _handle_msg(self, word: Any) -> None:
        if isinstance(word, int | str):
            self.on_word(word)
        if isinstance(word, int):
            self._on_receipt(word)
