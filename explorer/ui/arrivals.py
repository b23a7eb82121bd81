"""Building a page holds the server's loop for some tenths of a second, so a class that arrives at once must queue."""

import asyncio
import time
from typing import Any

from bokeh.application.application import SessionContext
from bokeh.application.handlers import Handler

from explorer.ui.turns import TURNS

#: A slider's message takes about this many rounds of the loop to reach its run, and a frame as many to leave.
ROUNDS, NAP_SECONDS = 10, 0.001
#: Between two pages, for the first frames that are under way.
LONGEST_WAIT_SECONDS = 1.0


class Arrivals(Handler):
    """Lets pages be built one at a time, and between them answers the sliders of those who are here already."""

    def __init__(self) -> None:
        super().__init__()
        self._door = asyncio.Lock()

    def modify_document(self, doc: object) -> None:
        pass

    async def on_session_created(self, session_context: SessionContext) -> None:
        TURNS.arriving += 1
        try:
            async with self._door:
                await _serve_those_here()
        finally:
            TURNS.arriving -= 1


async def _serve_those_here() -> None:
    await asyncio.sleep(0)  # the page before this one is built meanwhile
    deadline, calm = time.monotonic() + LONGEST_WAIT_SECONDS, 0
    while calm < ROUNDS:
        await asyncio.sleep(NAP_SECONDS)
        calm = 0 if TURNS.urgent and time.monotonic() < deadline else calm + 1


def queue_arrivals(server: Any) -> None:
    """One queue for all the server's addresses."""
    arrivals = Arrivals()
    for context in server._tornado.applications.values():
        context.application.add(arrivals)
