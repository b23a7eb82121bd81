"""Help beside a control: on hover, on keyboard focus, on touch, and for a screen reader."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from panel.custom import JSComponent

#: After a label, and in the notch that an outlined field cuts for it. A screen reader skips it.
MARK = """
.MuiFormLabel-root::after, legend > span::after, .MuiSwitch-root + .MuiFormControlLabel-label::after {
  content: "info_outline" / ""; font: 1em/1 "Material Icons"; letter-spacing: 0; margin-left: 0.35em;
  vertical-align: -0.16em; opacity: 0.7; }
"""


def helped(text: str, options: Mapping[str, str] | None = None) -> dict[str, str]:
    """The `styles` that give a widget help, and any of its options help of their own by their labels.

    A CSS variable reaches whatever part of the widget is pointed at, through every shadow root.
    """
    return {"--help": f'"{quote(json.dumps({"": text, **(options or {})}), safe=" ")}"'}


def explained(text: str) -> dict[str, Any]:
    """The arguments that give a labelled widget help, and the mark that says so."""
    return {"styles": helped(text), "stylesheets": [MARK]}


class Helper(JSComponent):
    """One of these, anywhere on a page, shows the help of all its widgets, and mends its keyboard's way round them."""

    _esm = "".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in ("help.js", "keyboard.js"))
    _esm += """
    export function render() {
      if (document.getElementById("explorer-help")) return  // a notebook may hold several
      offerHelp()
      keepFocusInDialogs()
      skipCanvases()
      openMenusByKey()
    }
    """

    def __init__(self) -> None:
        super().__init__(width=0, height=0, margin=0)
