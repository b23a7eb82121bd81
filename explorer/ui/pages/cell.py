"""The root of a live view in a notebook's cell, which hears the browser and learns when the cell is cleared."""

from collections.abc import Callable
from inspect import signature
from typing import Any

import panel_material_ui as pmui

from explorer.plots.notebook import when_cell_runs_again


def _mend(text_box: Any) -> None:
    """In a notebook, Panel 1.12 passes an argument that Material 0.18's text boxes refuse, and do not need."""
    change = text_box._change_event
    if "events" not in signature(change).parameters:
        text_box._change_event = lambda box, doc, events=None: change(box, doc)


_mend(pmui.TextInput)
_mend(pmui.TextAreaInput)


class CellPaper(pmui.Paper):
    """`on_cleared` is called when nothing shows it any more, as when its cell is run again."""

    def __init__(self, *contents: Any, on_cleared: Callable[[], None], **options: Any) -> None:
        super().__init__(*contents, **options)
        self._on_cleared = on_cleared
        when_cell_runs_again(on_cleared)  # PyViz's JupyterLab extension (3.0.6) never says that an output has gone

    def _on_msg(self, ref: str, manager: Any, msg: dict[str, Any]) -> None:
        """One event at a time. While the kernel is busy, the browser gathers them into one message.

        Panel would act on its clicks first, and whatever they drew would discard its slider moves and typing.
        """
        for event in msg["content"]["events"]:
            super()._on_msg(ref, manager, msg | {"content": {"events": [event]}})

    def _cleanup(self, root: Any = None) -> None:
        super()._cleanup(root)
        if not self._models:
            self._on_cleared()
