"""A light client that speaks Bokeh's protocol, and does what a student's browser would."""

import asyncio
import json
import re
import time
from itertools import count
from urllib.parse import urljoin

from tornado.httpclient import AsyncHTTPClient, HTTPRequest
from tornado.websocket import websocket_connect

#: How long a browser takes to paint a frame, before it asks for the next.
PAINT_SECONDS = 0.035
PATIENCE_SECONDS = 120
PASSWORD = "thirty-students"


def models_in(tree):
    """Every model that is spelt out in a document or a patch."""
    if isinstance(tree, dict) and tree.get("type") == "object" and "id" in tree:
        yield tree
    for branch in tree.values() if isinstance(tree, dict) else tree:
        if isinstance(branch, dict | list):
            yield from models_in(branch)


class Student:
    """One tab of one visitor.

    Attributes
    ----------
    drawn
        The settings, by label, of the result that the plots last showed. `stamp_frames` has the server send them.
    """

    def __init__(self, url):
        self._url = url
        self._numbers, self._news = count(), asyncio.Event()
        self.drawn, self.frames = None, 0

    async def open(self):
        """Log in, fetch the page, connect, and wait for the first plots."""
        client = AsyncHTTPClient(max_clients=100)
        options = {"request_timeout": PATIENCE_SECONDS, "connect_timeout": PATIENCE_SECONDS}
        form = {"method": "POST", "body": f"username=student&password={PASSWORD}", "follow_redirects": False}
        login = await client.fetch(urljoin(self._url, "login"), raise_error=False, **form, **options)
        cookies = [cookie.partition(";")[0] for cookie in login.headers.get_list("Set-Cookie")]
        options["headers"] = {"Cookie": "; ".join(cookies)}
        page = await client.fetch(self._url, **options)
        token = re.search(r'"token":"([^"]+)"', page.body.decode())[1]
        address = self._url.replace("http", "ws", 1).partition("?")[0] + "/ws"
        self._socket = await websocket_connect(HTTPRequest(address, **options), subprotocols=["bokeh", token])
        self._socket.protocol.set_nodelay(True)
        await self._receive()  # the acknowledgement
        self._send("PULL-DOC-REQ", {})
        while "doc" not in (reply := json.loads(await self._receive())):
            pass
        parts = [(each, each.get("attributes", {})) for each in models_in(reply["doc"]["roots"])]
        self._link = next(each["id"] for each, its in parts if its.get("class_name") == "BrowserLink")
        self._sliders = {
            its["label"]: (each["id"], its["options"], its.get("value", 0))
            for each, its in parts
            if each["name"].startswith("Slider")
        }
        self._listening = asyncio.ensure_future(self._listen())
        self.tell(0)
        self._event("document_ready")
        await self._until(lambda: self.drawn is not None)

    def stops(self, label):
        """The numbers on a slider by their places, and the place where it stood as the page opened."""
        _, options, place = self._sliders[label]
        return {at: float(text.replace(",", "")) for at, text in enumerate(options) if text != "auto"}, place

    async def slide(self, label, place):
        """Seconds until the plots show a result of the slider's new value."""
        began, wanted = time.perf_counter(), self.stops(label)[0][place]
        self._patch({"kind": "ModelChanged", "model": {"id": self._sliders[label][0]}, "attr": "value", "new": place})
        await self._until(lambda: self.drawn.get(label) == wanted)
        return time.perf_counter() - began

    def tell(self, message):
        """Send a frame's receipt, or a word on whether anyone is there."""
        self._event("data_event", model={"id": self._link}, data=message)

    async def close(self):
        self._socket.close()
        await self._listening

    async def _until(self, condition):
        async with asyncio.timeout(PATIENCE_SECONDS):
            while not condition():
                self._news.clear()
                await self._news.wait()

    async def _listen(self):
        while (content := await self._receive()) is not None:
            if stamp := re.search(r'"drawn: ([^"]*)"', content):
                pairs = (pair.split("=") for pair in stamp[1].split(";") if pair)
                self.drawn = {label: float(value) for label, value in pairs}
                self._news.set()
            if frame := re.search(r'"attr":"frame","new":(\d+)', content):
                self.frames += 1
                asyncio.get_running_loop().call_later(PAINT_SECONDS, self.tell, int(frame[1]))

    async def _receive(self):
        """A message's content, once all its arrays have come too. None if the socket has closed."""
        if (header := await self._socket.read_message()) is None:
            return None
        parts = []
        while len(parts) < 2 + 2 * json.loads(header).get("num_buffers", 0) and None not in parts[-1:]:
            parts.append(await self._socket.read_message())
        return None if parts[-1] is None else parts[1]

    def _event(self, name, **values):
        event = {"type": "event", "name": name, "values": {"type": "map", "entries": list(values.items())}}
        self._patch({"kind": "MessageSent", "msg_type": "bokeh_event", "msg_data": event})

    def _patch(self, event):
        self._send("PATCH-DOC", {"events": [event]})

    def _send(self, kind, content):
        if self._socket.protocol and not self._socket.protocol.is_closing():
            for part in {"msgid": str(next(self._numbers)), "msgtype": kind}, {}, content:
                self._socket.write_message(json.dumps(part))


def stamp_frames():
    """In the server: send with each frame the settings of the result in it, unless its lead plot is still empty."""
    from explorer.ui.pages.dashboard import Dashboard

    draw = Dashboard._draw

    def stamping(self):
        if (drew := draw(self)) and (shot := self._snapshot).result and not self.board.is_blank(shot.picture):
            numbers = [
                f"{type(owner).param[name].label}={value}"
                for owner in (shot.result.problem, shot.result.method)
                for name in self.session.lab.knobs
                if name in owner.param and type(value := getattr(owner, name)) in (int, float)
            ]
            self.status.tags = ["drawn: " + ";".join(numbers)]
        return drew

    Dashboard._draw = stamping
