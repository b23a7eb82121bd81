"""Material's script and fonts for a notebook with no internet. A served page gets them from its server."""

import json
from base64 import b64encode
from importlib.resources import files
from typing import Any

import panel as pn
import panel_material_ui as pmui
from panel.models.esm import ReactiveESM
from panel.theme import Design

from explorer.plots.notebook import must_load, notebook_shell
from explorer.ui.pages.cell import CellPaper

FONTS = (
    ("Material Icons", "400", "material-icons-"),
    ("Roboto", "400", "roboto-latin-400-"),
    ("Roboto", "700", "roboto-latin-700-"),
)
LOADER = """
window.explorerMaterial = URL.createObjectURL(new Blob([%s], {type: "text/javascript"}))
for (const [family, weight, data] of %s) {
  document.fonts.add(new FontFace(family, `url(data:font/woff2;base64,${data})`, {weight}))
}
"""
STAND_IN = "export default (await window.importShim(window.explorerMaterial)).default"
BUNDLE_LENGTH = 100_000  # no script but the bundle is this long


def load_material() -> None:
    if must_load("material"):
        from IPython.display import Javascript, display

        if pn.config.design is pmui.MaterialDesign:  # importing it restyles every plot, with stylesheets from the web
            pn.config.design = None
        folder = files("panel_material_ui") / "dist"
        fonts = [
            (family, weight, b64encode(file.read_bytes()).decode())
            for family, weight, prefix in FONTS
            for file in folder.iterdir()
            if file.name.startswith(prefix) and file.name.endswith(".woff2") and "outlined" not in file.name
        ]
        bundle = (folder / "panel-material-ui.bundle.js").read_text(encoding="utf-8")
        display(Javascript(LOADER % (json.dumps(bundle), json.dumps(fonts))))


def offline_paper(*contents: Any, **options: Any) -> CellPaper:
    """A container that, as the root of a notebook output, keeps all that it ever holds small and off the internet."""

    def share_bundle(_: Any, root: Any) -> None:
        for model in root.select({"type": ReactiveESM}):
            script = getattr(model.esm, "source", model.esm)  # newer Panel wraps it, and sends one copy per output
            if len(script) > BUNDLE_LENGTH:  # a copy in every widget would add up to 50 MB
                model.esm = STAND_IN

    paper = CellPaper(*contents, design=Design, **options)  # Material's design links stylesheets from the web
    if notebook_shell():
        paper._hooks.append(share_bundle)
    return paper
