"""The labs that are open in browsers: how many there may be, whose they are, and whether anyone is looking."""

import secrets
import threading
import time
import weakref

import panel as pn

from explorer.errors import InputError
from explorer.ui.parts.frames import Frames
from explorer.ui.parts.link import IDLE_MINUTES
from explorer.ui.running.keeper import COOKIE, Keeper, visitor_of
from explorer.ui.running.session import Session
from explorer.ui.running.stage import Stage

MOST_PAGES, MOST_PAGES_EACH = 120, 12
#: A browser reports every ten seconds while its tab is on show.
SILENCE_SECONDS = 45
#: How long an upload or dear work waits for a page that was cut off, and how many may wait.
RETURN_SECONDS, MOST_AWAITED = 600, 40
TICKET_ENTRY = "resume"

SILENT = "the browser stopped answering"
#: For each report of presence.js, why nobody is looking.
AWAY = {
    "here": "",
    "hidden": "this tab was hidden",
    "idle": f"this page has not been touched for {IDLE_MINUTES} minutes",
    "gone": "this tab was closed",
}

_lock = threading.RLock()
#: Both by ticket. The second are those that were cut off, with work worth coming back for.
_open: dict[str, "Attendance"] = {}
_awaited: dict[str, "Attendance"] = {}


def _visitor(cookie: str) -> str:
    """A login, where there are any, and otherwise a browser."""
    return pn.state.user or cookie


def admit(ticket: str) -> None:
    """Raise `InputError` if there is no room for another page. One that is coming back has its old place."""
    with _lock:
        visitors = [page.session.share.visitor for word, page in _open.items() if word != ticket]
    if visitors.count(_visitor(visitor_of(pn.state.cookies))) >= MOST_PAGES_EACH:
        raise InputError(f"You have {MOST_PAGES_EACH} labs open already. Close one of those tabs, and reload this one.")
    if len(visitors) >= MOST_PAGES:
        raise InputError(f"This server is full, with {MOST_PAGES} labs open. Reload this page when someone closes one.")


def session_for(stage: Stage, ticket: str) -> Session:
    """That of the page which is coming back, if it is still here. Otherwise a new one."""
    with _lock:
        page = _open.get(ticket) or _awaited.get(ticket)
        if page and page.opened == (visitor_of(pn.state.cookies), stage.lab.question):
            _open.pop(ticket, None)
            _awaited.pop(ticket, None)
            page.expiry.cancel()
            return page.session
    return Session(stage)


class Attendance:
    """Follows one page until it has gone. Its session is then left to any `keeper`, or else closed."""

    def __init__(self, session: Session, frames: Frames, keeper: Keeper | None) -> None:
        self.session, self._keeper = session, keeper
        self._frames: Frames | None = frames
        self._ticket, self._heard_at, self._said_goodbye = secrets.token_hex(16), time.monotonic(), False
        self.expiry = threading.Timer(RETURN_SECONDS, self._give_up)
        link, document = frames.link, pn.state.curdoc
        cookie = link.cookie.partition("=")[2] or visitor_of(pn.state.cookies)
        self.opened = cookie, session.lab.question
        session.share.visitor = _visitor(cookie)
        if document and document.session_context:
            link.param.update(cookie=f"{COOKIE}={cookie}", ticket=self._ticket)
            link.on_word = self._heard
            page = weakref.proxy(self)  # the loop's timers can keep a dead document, and these callbacks with it
            document.add_periodic_callback(lambda: page._check_silence(), 1000 * SILENCE_SECONDS // 3)
            document.on_event("connection_lost", lambda _: page._disconnected())
            document.on_session_destroyed(lambda _: self._ended())
            with _lock:
                _open[self._ticket] = self

    def _heard(self, word: int | str) -> None:
        self._heard_at = time.monotonic()
        if word in AWAY and self._frames:
            self._said_goodbye = word == "gone"
            self._set_away(AWAY[str(word)])
            self._frames.link.answers += 1
        elif self.session.worker.away == SILENT:
            self._set_away("")

    @property
    def _watching(self) -> bool:
        """Whether no other tab has taken the session."""
        return self._frames is not None and self.session.watcher == self._frames.wake

    def _set_away(self, reason: str) -> None:
        if self._frames and self._watching:
            self.session.set_away(reason)
            self._frames.link.paused = self.session.held

    def _check_silence(self) -> None:
        if time.monotonic() > self._heard_at + SILENCE_SECONDS and not self.session.worker.away:
            self._set_away(SILENT)

    def _disconnected(self) -> None:
        """Bokeh keeps the page for some seconds more, but it stops computing and gives up its place at once."""
        if self._watching:
            self.session.set_away(SILENT)
            self.session.cut_off = not self._said_goodbye
        with _lock:
            if _open.pop(self._ticket, None) and not (self._keeper or self._said_goodbye):
                _awaited[self._ticket] = self

    def _ended(self) -> None:
        assert self._frames
        frames, self._frames, session = self._frames, None, self.session
        frames.close()
        with _lock:
            _open.pop(self._ticket, None)
            if self._keeper:
                self._keeper.release(session, frames.wake)
            elif not session.leave(frames.wake):
                _awaited.pop(self._ticket, None)
            elif self._ticket in _awaited and (session.dear or session.uploaded):
                self._await_return()
            else:
                _awaited.pop(self._ticket, None)
                session.close()

    def _await_return(self) -> None:
        self.expiry.daemon = True
        self.expiry.start()
        waiting = [page for page in _awaited.values() if page.expiry.is_alive()]
        for page in waiting[:-MOST_AWAITED]:
            page._give_up()

    def _give_up(self) -> None:
        self.expiry.cancel()
        with _lock:
            if _awaited.pop(self._ticket, None):
                self.session.close()
