"""Building a page holds the server's loop for some tenths of a second, so a class that arrives at once must queue."""

import asyncio
import time
from typing import Any

from bokeh.application.application import SessionContext
from bokeh.application.handlers import Handler

from explorer.ui.turns import TURNS

#: The loop is quiet if a nap of this length ends on time. A page waits for that, but for no longer than the second.
NAP_SECONDS, LONGEST_WAIT_SECONDS = 0.01, 0.4


class Arrivals(Handler):
    """Lets pages be built one at a time, and between them answers the sliders of those who are here already."""

    def __init__(self) -> None:
        super().__init__()
        self._door = asyncio.Lock()

    def modify_document(self, doc: object) -> None:
        pass

    async def on_session_created(self, session_context: SessionContext) -> None:
        async with self._door:
            await asyncio.sleep(0)  # the page before this one is built meanwhile
            deadline = time.monotonic() + LONGEST_WAIT_SECONDS
            while (began := time.monotonic()) < deadline:
                await asyncio.sleep(NAP_SECONDS)
                if time.monotonic() < began + 2 * NAP_SECONDS and not TURNS.urgent:
                    return


def queue_arrivals(server: Any) -> None:
    """One queue for all the server's addresses."""
    arrivals = Arrivals()
    for context in server._tornado.applications.values():
        context.application.add(arrivals)
