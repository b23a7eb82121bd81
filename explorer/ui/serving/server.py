"""Serving pages."""

import logging
import sys
import threading
import webbrowser
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import panel as pn
from tornado.websocket import WebSocketClosedError

from explorer.ui.running import limits
from explorer.ui.serving.address import Address
from explorer.ui.serving.arrivals import queue_arrivals
from explorer.ui.serving.hasten import hasten
from explorer.ui.serving.login import login_options
from explorer.ui.serving.tidying import keep_tidy

SWITCH_SECONDS = 0.0005  # at Python's usual 5 ms, a busy worker delays every read and write of the server
MOST_POSTED_BYTES = 10_000  # only a password is posted: uploads come by websocket

Routes = Mapping[str, Callable[[], Any]]


def serve(routes: Routes, address: Address, browser: bool = True, password: str | None = None) -> None:
    """Build each page anew for every visitor, until Ctrl-C. With a password, it is a class's server."""
    limits.use(limits.ALONE if password is None else limits.CLASSROOM)
    server = pn.serve(
        dict(routes),
        port=address.port,
        address=address.host,
        websocket_origin=address.origins(),
        prefix=address.prefix,
        cookie_path=f"{address.prefix}/",
        use_xheaders=bool(address.public),
        http_server_kwargs={"max_body_size": MOST_POSTED_BYTES},
        show=False,
        start=False,
        verbose=False,
        location=False,
        title="bayes-explorer",
        check_unused_sessions_milliseconds=1000,
        unused_session_lifetime_milliseconds=15_000,
        **({} if password is None else login_options(password)),
    )
    # A tab that closes in the middle of a frame is nothing to report.
    for name in "bokeh.server.views.ws", "panel.io.document":
        logging.getLogger(name).addFilter(lambda record: "connection was closed" not in str(record.msg))
    logging.getLogger("asyncio").addFilter(lambda record: WebSocketClosedError not in (record.exc_info or ()))
    sys.setswitchinterval(SWITCH_SECONDS)
    queue_arrivals(server)
    if threading.current_thread() is threading.main_thread():  # otherwise the process is a notebook's
        hasten()
        keep_tidy()
    server.start()
    print(f"Serving at {' and '.join(address.urls())} (Ctrl-C stops it)", file=sys.stderr, flush=True)
    if browser:
        threading.Thread(target=webbrowser.open, args=address.urls()[:1], daemon=True).start()
    with suppress(KeyboardInterrupt):
        server.io_loop.start()
