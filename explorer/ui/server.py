"""Serving pages."""

import logging
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import panel as pn
from tornado.websocket import WebSocketClosedError

from explorer.core.registry import LABS
from explorer.errors import InputError
from explorer.ui.gallery import gallery_page
from explorer.ui.pages import lab_page
from explorer.ui.stage import Stage

USUAL_PORT = 5006
SWITCH_SECONDS = 0.0005  # at Python's usual 5 ms, a busy worker delays every read and write of the server

Routes = Mapping[str, Callable[[], Any]]


def gallery_routes(workers: Any = None) -> Routes:
    def page_of(name: str) -> Callable[[], Any]:
        return lambda: lab_page(Stage(LABS[name], workers=workers), gallery=True)

    return {"/": lambda: gallery_page(workers)} | {f"/{name}": page_of(name) for name in LABS}


def serve(routes: Routes, port: int | None = None, host: str = "localhost", browser: bool = True) -> None:
    """Build each page anew for every visitor, until Ctrl-C. By default, on the usual port or else any free one."""
    if port is None:
        with suppress(InputError):
            port = _free_port(host, USUAL_PORT)
    port = _free_port(host, port or 0)
    server = pn.serve(
        dict(routes),
        port=port,
        address=host,
        websocket_origin=[
            f"{name}:{port}" for name in {host, "localhost", "127.0.0.1", socket.gethostname()} if ":" not in name
        ],
        show=False,
        start=False,
        verbose=False,
        location=False,
        title="bayes-explorer",
        check_unused_sessions_milliseconds=1000,
        unused_session_lifetime_milliseconds=15_000,
    )
    # A tab that closes in the middle of a frame is nothing to report.
    logging.getLogger("bokeh.server.views.ws").addFilter(lambda record: "connection was closed" not in record.msg)
    logging.getLogger("asyncio").addFilter(lambda record: WebSocketClosedError not in (record.exc_info or ()))
    sys.setswitchinterval(SWITCH_SECONDS)
    server.start()
    address = f"http://{host}:{port}/"
    print(f"Serving at {address} (Ctrl-C stops it)", file=sys.stderr, flush=True)
    if browser:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    with suppress(KeyboardInterrupt):
        server.io_loop.start()


def _free_port(host: str, port: int) -> int:
    try:
        with socket.create_server((host, port)) as probe:
            return probe.getsockname()[1]
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error}. Choose another host or port.") from None
