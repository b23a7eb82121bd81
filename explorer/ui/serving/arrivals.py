"""Building a page holds the interpreter for some tenths of a second, so a class that arrives at once must queue."""

import asyncio
import time
from typing import Any

from explorer.ui.running.turns import TURNS

#: A slider's message takes about this many rounds of the loop to reach its run, and a frame as many to leave.
ROUNDS, NAP_SECONDS = 10, 0.001
#: Between two pages, for the first frames that are under way.
LONGEST_WAIT_SECONDS = 1.0


class Arrivals:
    """Lets pages be built one at a time, and between them answers the sliders of those who are here already.

    Bokeh 3.10 builds them on the threads that also answer sliders, and a class would take up every one.
    """

    def __init__(self) -> None:
        self._door = asyncio.Lock()

    def queue(self, context: Any) -> None:
        """Take in the visitors to one of a Bokeh server's addresses."""
        create = context.create_session_if_needed

        async def in_turn(session_id: str, *request: Any, **named: Any) -> Any:
            if any(session.id == session_id for session in context.sessions):  # a built page's websocket
                return await create(session_id, *request, **named)
            TURNS.arriving += 1
            try:
                async with self._door:
                    await _serve_those_here()
                    return await create(session_id, *request, **named)
            finally:
                TURNS.arriving -= 1

        context.create_session_if_needed = in_turn


def queue_arrivals(server: Any) -> None:
    """One queue for all the server's addresses."""
    arrivals = Arrivals()
    for context in server._tornado.applications.values():
        arrivals.queue(context)


async def _serve_those_here() -> None:
    deadline, calm = time.monotonic() + LONGEST_WAIT_SECONDS, 0
    while calm < ROUNDS:
        await asyncio.sleep(NAP_SECONDS)
        calm = 0 if TURNS.urgent and time.monotonic() < deadline else calm + 1
