"""Getting frames from the worker's thread to the browser, one at a time, on a served page or in a notebook."""

import asyncio
import logging
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from contextvars import Context
from functools import partial
from typing import Any

import panel as pn
from panel.io import document as panel_document
from panel.io.state import set_curdoc

from explorer.errors import InputError
from explorer.ui.parts.link import BrowserLink
from explorer.ui.running.turns import TURNS


async def _write_every_message(document: Any) -> None:
    """Panel 1.9 strands a message that is queued just as its queue drains. If that is a frame, no other follows it."""
    if document in panel_document._WRITE_MSGS:
        panel_document._WRITE_BLOCK[document] = True
    await _write_queued(document)


if hasattr(panel_document, "_WRITE_MSGS"):  # later versions have another queue
    _write_queued, panel_document._dispatch_msgs = panel_document._dispatch_msgs, _write_every_message


class Frames:
    """Calls `draw` whenever the browser is ready for more, and never while another of the page's handlers is running.

    From version 3.10, Bokeh builds pages and runs plain callbacks on a pool of threads. In every version it runs a
    document's callbacks one at a time, and coroutines on the event loop, so a served page draws in those.

    Parameters
    ----------
    draw
        Brings the page up to date, and says whether that made a new frame.
    connect
        Called once the browser is listening.
    """

    def __init__(self, draw: Callable[[], bool], connect: Callable[[], None]) -> None:
        self._draw, self._connect = draw, connect
        self._document: Any = pn.state.curdoc if pn.state.curdoc and pn.state.curdoc.session_context else None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._painted = 0
        #: Whether the page has gone, so that a long errand can stop.
        self.closed = False
        self._errands = ThreadPoolExecutor(1, thread_name_prefix="explorer-errand")
        self._returned: deque[Callable[[], None]] = deque()
        self.link = BrowserLink(self._receipt)
        if self._document:
            pn.state.onload(lambda: self._document.add_next_tick_callback(self._page_loaded))

    def while_loading(self, task: Callable[[], None]) -> None:
        """Do slow work once the page has been sent, when the browser is busy too."""
        if self._document:
            self._document.add_timeout_callback(task, 50)
        else:
            task()

    def errand(self, work: Callable[[], Any], then: Callable[[Callable[[], Any]], None]) -> None:
        """Do slow work off the server's loop. `then` may change the page, and is given a function for the outcome."""

        def returned(future: Future) -> None:
            if not future.cancelled():
                self.post(partial(then, partial(_outcome, future)))

        with suppress(RuntimeError):  # the page has closed
            self._errands.submit(work).add_done_callback(returned)

    def long_errand(self, work: Callable[[], Any], then: Callable[[Callable[[], Any]], None]) -> None:
        """As `errand`, but on a thread of its own, which holds up neither other errands nor the server's exit."""

        def attempt() -> None:
            future: Future = Future()
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)
            self.post(partial(then, partial(_outcome, future)))

        threading.Thread(target=attempt, name="explorer-long-errand", daemon=True).start()

    def post(self, change: Callable[[], None]) -> None:
        """Change the page, from any thread, with its next frame."""
        self._returned.append(change)
        self.wake()

    def close(self) -> None:
        self.closed = True
        self._errands.shutdown(wait=False, cancel_futures=True)

    def wake(self) -> None:
        """Say, from any thread, that there is something new to draw."""
        if self._loop is None or self._loop.is_closed():
            return
        # The caller's context would bring along a run's limit on memory, and its wish to be abandoned.
        call_soon = partial(self._loop.call_soon_threadsafe, context=Context())
        if self._document is None:
            call_soon(self._send)
        elif self._document.session_context:
            # Added from another thread, the callback is lost whenever the document happens to be on hold.
            call_soon(self._document.add_next_tick_callback, self._send_on_loop)

    def _connected(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._connect()
        self.wake()  # a run that has already failed will not call again

    async def _page_loaded(self) -> None:
        # A frame is many small messages, and TCP would hold the last ones back for 40 ms.
        for connection in self._document.session_context.session._subscribed_connections:
            connection._socket.set_nodelay(True)
        TURNS.loop = asyncio.get_running_loop()
        self._connected()

    def _receipt(self, frame: int) -> None:
        self._painted = frame
        if self._document or self._loop:
            self.wake()  # drawing at once would discard any slider move that came in the same message
        else:  # a server signals that its page is listening, but a notebook does not
            self._connected()

    async def _send_on_loop(self) -> None:
        with set_curdoc(self._document):  # without it, Panel leaves Bokeh to send each change as a message of its own
            self._send()

    def _send(self) -> None:
        if self._loop and self._painted >= self.link.frame:
            with ExitStack() as batch:
                if self._document:
                    batch.enter_context(pn.io.hold(self._document))
                    if not self.link.frame:
                        # The first frame adds the figures. They must join the document before the hold ends, which
                        # `hold(freeze=True)` does not ensure, or Panel takes them for unsent and drops their changes.
                        batch.enter_context(self._document.models.freeze())
                returned = bool(self._returned)
                while self._returned:
                    self._returned.popleft()()
                if self._draw() or returned:
                    self.link.frame += 1  # last, because in a notebook it is what pushes the plots' changes


def _outcome(errand: Future) -> Any:
    """Any failure becomes one that the page can show, so that no dialog waits for ever."""
    try:
        return errand.result()
    except InputError:
        raise
    except Exception as error:
        logging.getLogger(__name__).error("An errand failed", exc_info=error)
        raise InputError(f"That failed with {type(error).__name__}: {error}") from error
