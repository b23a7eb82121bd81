import asyncio
from types import SimpleNamespace

import pytest
from bokeh.document import Document
from panel.io import document as panel_document

import explorer.ui.parts.frames  # noqa: F401


@pytest.mark.skipif(not hasattr(panel_document, "_WRITE_MSGS"), reason="this Panel has another queue")
@pytest.mark.parametrize("turns", range(6))
def test_no_message_is_stranded_whenever_it_joins_the_queue(monkeypatch, turns):
    written = []

    class Connection:
        _socket = 0
        protocol = SimpleNamespace(create=lambda _, events: events)

    def write(_, msg):
        written.extend(msg)
        return [asyncio.sleep(0)]

    async def send_two():
        document, connections = Document(), [Connection()]
        panel_document.schedule_write_events(document, connections, ["status"])
        for _ in range(turns):
            await asyncio.sleep(0)
        panel_document.schedule_write_events(document, connections, ["frame"])
        for _ in range(20):
            await asyncio.sleep(0)

    monkeypatch.setitem(panel_document.extra_socket_handlers, int, write)
    asyncio.run(send_two())
    assert written == ["status", "frame"]


RELABEL_TWICE = """async (button) => {
  const page = Bokeh.documents[0], model = [...page.all_models].find((each) => each.label === "Restart")
  const relabel = (label) =>
    page.apply_json_patch({events: [{kind: "ModelChanged", model: {id: model.id}, attr: "label", new: label}]})
  // A racing clock makes React pause between drawing and what follows, as it does on a busy machine.
  const now = performance.now.bind(performance)
  let ahead = 0
  performance.now = () => now() + (ahead += 10)
  await new Promise((resolve) => {
    const drawn = new MutationObserver(() => { drawn.disconnect(); relabel("Second"); resolve() })
    drawn.observe(button, {subtree: true, characterData: true, childList: true})
    relabel("First")
  })
  await new Promise((resolve) => setTimeout(resolve, 1000))
  return [model.label, button.textContent]
}"""


@pytest.mark.browser
def test_a_widget_keeps_a_change_that_arrives_just_as_the_last_one_is_drawn(tab, server):
    label, shown = tab.open_lab(server.url + "first-steps").button("Restart").evaluate(RELABEL_TWICE)
    assert label == "Second" and shown.endswith("Second")
