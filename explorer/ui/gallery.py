"""The gallery of labs."""

from base64 import b64encode
from html import escape
from typing import Any

import panel as pn
import panel_material_ui as pmui

from explorer.core.lab import Lab
from explorer.core.registry import LABS
from explorer.ui import style
from explorer.ui.frames import Frames
from explorer.ui.opener import Opener
from explorer.ui.pages import uploaded_run_page
from explorer.ui.shell import page_shell

GALLERY = """
.gallery { box-sizing: border-box; max-width: 1100px; margin: 0 auto; padding: 40px 24px; font-size: 16px; }
h1 { font-size: 34px; line-height: 1.2; margin: 0 0 10px; }
.lede { max-width: 44em; }
.labs { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(420px, 100%), 1fr));
        gap: 24px; padding-top: 18px; }
.top { padding-bottom: 6px; }
.lab { color: inherit; text-decoration: none; overflow: hidden; border-radius: 12px; transition: box-shadow 0.15s;
       background: var(--mui-palette-background-paper); border: 1px solid var(--mui-palette-divider); }
.lab:hover, .lab:focus-visible { box-shadow: 0 6px 24px #0003; }
.lab img { display: block; width: 100%; border-bottom: 1px solid var(--mui-palette-divider); }
.lab div { padding: 14px 18px 12px; }
.lab h2 { font-size: 20px; margin: 0 0 6px; color: var(--mui-palette-primary-main); }
"""


def gallery_page(workers: Any = None, own: dict[str, Lab] | None = None) -> pmui.Page:
    if page := uploaded_run_page(gallery=True):
        return page
    frames = Frames(lambda: False, lambda: None)
    pn.state.on_session_destroyed(lambda _: frames.close())
    heading = """<div class="gallery top"><h1>Watch Bayesian computation work</h1>
    <p class="muted lede">Each lab asks one question. Move a slider and see the answer respond, beside the exact one
    where it is known. Then bring your own data.</p></div>"""
    cards = map(_card, [*(own or {}).values(), *(LABS[name] for name in LABS)])
    labs = f'<div class="gallery labs">{"".join(cards)}</div>'
    parts = (
        style.html(heading, GALLERY),
        Opener(frames, workers, new_tab=False, margin=(0, 24)).panel,
        style.html(labs, GALLERY),
    )
    column = pn.Column(*parts, frames.link, sizing_mode="stretch_width", max_width=1100, styles={"margin": "0 auto"})
    return page_shell(title="bayes-explorer", site_url="", main=[column])


def _card(lab: Lab) -> str:
    picture = b64encode(lab.thumbnail.read_bytes()).decode() if lab.thumbnail and lab.thumbnail.is_file() else ""
    image = f'<img alt="" src="data:image/png;base64,{picture}">' if picture else ""
    text = f"<h2>{escape(lab.question)}</h2>{style.paragraphs(lab.summary, css='muted')}"
    return f'<a class="lab" href="./{escape(lab.name)}">{image}<div>{text}</div></a>'
