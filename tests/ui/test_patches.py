"""What a running server takes from a websocket."""

import json
import re
import runpy
from pathlib import Path

import pytest
from bokeh.document import Document
from panel.auth import BasicLoginHandler
from panel.io import server
from tornado.httpclient import AsyncHTTPClient
from tornado.websocket import websocket_connect

from explorer.ui.pages import patches
from explorer.ui.serving import hasten
from explorer.ui.serving.login import login_options
from tests.support import awaited

CHANGES = {
    "PATCH-DOC": {"events": [{"kind": "TitleChanged", "title": "changed"}]},
    "PUSH-DOC": {"doc": Document(title="changed").to_json(deferred=False)},
}


@pytest.mark.lab_page
@pytest.mark.versions
@pytest.mark.parametrize("kind", CHANGES)
def test_a_client_changes_nothing_that_no_control_reports(shared_server, kind):
    async def titles():
        page = await AsyncHTTPClient().fetch(shared_server.url, request_timeout=120)
        token = re.search(r'"token":\s*"([^"]+)"', page.body.decode())[1]
        socket = await websocket_connect(f"ws://localhost:{shared_server.port}/ws", subprotocols=["bokeh", token])

        async def reply(answer):
            while json.loads(await socket.read_message()).get("msgtype") != answer:
                pass
            await socket.read_message()
            return json.loads(await socket.read_message())

        async def ask(kind, content, answer):
            for part in {"msgid": kind, "msgtype": kind}, {}, content:
                await socket.write_message(json.dumps(part))
            return await reply(answer)

        await reply("ACK")
        before = await ask("PULL-DOC-REQ", {}, "PULL-DOC-REPLY")
        await ask(kind, CHANGES[kind], "OK")
        after = await ask("PULL-DOC-REQ", {}, "PULL-DOC-REPLY")
        socket.close()
        return before["doc"]["title"], after["doc"]["title"]

    before, after = awaited(titles())
    assert after == before != "changed"


def test_no_page_is_made_if_bokeh_has_renamed_what_the_guard_replaces(monkeypatch):
    monkeypatch.delattr(Document, "replace_with_json")
    with pytest.raises(ImportError, match="Document has no replace_with_json"):
        runpy.run_path(patches.__file__)


@pytest.mark.parametrize(("owner", "name"), [(BasicLoginHandler, "set_current_user"), (server, "session_user_allowed")])
def test_no_class_is_served_if_panel_lacks_a_part_of_the_login(monkeypatch, owner, name):
    monkeypatch.delattr(owner, name)
    with pytest.raises(ImportError, match=f"has no {name}"):
        login_options("a long password")


def test_a_served_page_defines_every_material_component_that_the_source_makes():
    source = "".join(path.read_text("utf-8") for path in Path(hasten.__file__).parents[1].rglob("*.py"))
    named = set(re.findall(r"pmui\.([A-Z]\w+)", source))
    only_subclassed = set(re.findall(r"class \w+\(pmui\.(\w+)\)", source)) - set(
        re.findall(r"[^(]pmui\.(\w+)\(", source)
    )
    assert named - only_subclassed - {"MaterialDesign"} == set(hasten.COMPONENTS)
