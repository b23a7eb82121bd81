"""What passes between a notebook's kernel and a live view in one of its cells, with no browser."""

import json

import panel as pn
import panel_material_ui as pmui
import pytest
from bokeh.document import Document
from panel.io.model import add_to_doc
from panel.models.comm_manager import CommManager
from pyviz_comms import Comm

import explorer as ex
from explorer.core.plotting import plot_class
from explorer.plots.layers import holoviews
from explorer.plots.picture import Picture
from explorer.ui.pages import pages
from explorer.ui.pages.cell import CellPaper
from explorer.ui.running.session import Session
from tests.support import run, wait_for
from tests.ui import visits


class Cell(Comm):
    """Shows a view as a notebook does, and keeps the changes that are sent to it."""

    def __init__(self, view):
        super().__init__()
        self._comm, self.view, self.received = True, view, []
        self.root = view.get_root(document := Document(), self)
        add_to_doc(self.root, document, hold=True)
        document.to_json()  # the browser now has every model
        self.ref = self.root.ref["id"]

    def send(self, data=None, metadata=None, buffers=None):
        self.received += json.loads(data).get("events", [])

    def model_of(self, widget):
        return widget._models[self.ref][0]

    def tell(self, *events):
        """In one message, as a browser sends all that happened while the kernel was busy."""
        header = {"msgid": "1", "msgtype": "PATCH-DOC"}
        message = {"header": header, "metadata": {}, "content": {"events": list(events)}, "_buffers": {}}
        self.view._on_msg(self.ref, CommManager(), message)

    def clear(self):
        pn.extension._process_comm_msg({"event_type": "delete", "id": self.ref})


@pytest.fixture
def cell_of():
    cells = []
    yield lambda view: cells.append(Cell(view)) or cells[-1]
    for cell in cells:
        cell.clear()


def changed(model, name, value):
    return {"kind": "ModelChanged", "model": {"id": model.id}, "attr": name, "new": value}


def clicked(model):
    values = {"type": "map", "entries": [["model", {"id": model.id}]]}
    event = {"type": "event", "name": "button_click", "values": values}
    return {"kind": "MessageSent", "msg_type": "bokeh_event", "msg_data": event}


def test_a_slider_moved_just_before_a_click_is_not_lost(cell_of):
    slider, button, status = pmui.IntSlider(start=0, end=9), pn.widgets.Button(), pn.pane.HTML()
    button.on_click(lambda _: status.param.update(object=f"ran at {slider.value}"))
    cell = cell_of(CellPaper(slider, button, status, on_cleared=lambda: None))
    cell.tell(changed(cell.model_of(slider).data, "value", 7), clicked(cell.model_of(button)))
    assert (slider.value, status.object) == (7, "ran at 7")
    assert [event["new"] for event in cell.received] == ["ran at 7"]


def test_a_cleared_cell_stops_computing(cell_of, monkeypatch):
    sessions = []
    monkeypatch.setattr(pages, "Session", lambda stage: sessions.append(Session(stage)) or sessions[-1])
    cell = cell_of(pn.panel(ex.lab("first-steps")))  # which opens step by step, and so would go on for many minutes
    sessions[0].play(True)
    wait_for(lambda: sessions[0].job.begun)
    cell.clear()
    assert not sessions[0].busy
    wait_for(lambda: not visits.workers())


def test_a_still_plot_asks_nothing_of_the_internet():
    picture = Picture(plot_class("marginals")(), run("gaussian", "laplace"))
    for shown in (picture, picture.as_overlay().opts(title="Mine")):
        page = shown._repr_mimebundle_()[0]["text/html"]
        assert "Figure" in page
        assert "ImportedStyleSheet" not in page
    assert "Mine" in page


def test_a_still_plots_layers_of_one_colour_can_be_seen():
    drawn = holoviews().render(run("gaussian", "laplace").plot("marginals").overlay(), backend="bokeh")
    inks = {"MultiPolygons": "fill_color", "MultiLine": "line_color", "Text": "text_color"}
    colours = [getattr(each.glyph, inks[type(each.glyph).__name__]) for each in drawn.renderers]
    assert len(colours) >= 6
    assert all(hasattr(colour, "transform") for colour in colours), colours
