"""The frame around every page in a browser tab."""

import threading
from html import escape
from pathlib import Path
from typing import Any

import panel as pn
import panel_material_ui as pmui
from panel.io.resources import LOCAL_DIST

from explorer.ui.pages.patches import guard
from explorer.ui.parts import style

ICON = Path(__file__).with_name("icon.svg")
#: A new page briefly unlocks a parameter that all pages share, so two threads must not make one at once.
_making_page = threading.Lock()

PROSE = ".prose { box-sizing: border-box; max-width: 1100px; margin: 0 auto; padding: 40px 24px; font-size: 16px; }"


def page_shell(**contents: Any) -> pmui.Page:
    contents["meta_title"] = escape(contents["title"])  # the template writes it raw, and it may be a file's name
    if document := pn.state.curdoc:
        guard(document)
        # Panel sets this as it serves the HTML. A browser that connects late gets a new document, and the web's styles.
        document.template_variables.setdefault("dist_url", LOCAL_DIST)
    with _making_page:
        page = pmui.Page(theme_config=style.THEME, sx=style.PAGE, favicon=ICON, busy_indicator=None, **contents)
        _ignore_busy(page)
    _keep_title(page)
    return page


def _keep_title(page: pmui.Page) -> None:
    """The server would give every browser tab one title. Material's scripts know a page by class, so no subclass."""
    serve = page.server_doc
    page.server_doc = lambda doc=None, title=None, location=True: serve(doc, page.title, location)


def _ignore_busy(page: pmui.Page) -> None:
    """Following Panel's busy flag would update every visitor's page twice at each event of any of them."""
    for watcher in getattr(page, "_busy_watchers", ()):  # how panel-material-ui 0.18 follows it
        pn.state.param.unwatch(watcher)
    page.param.busy.readonly = page.param.busy.constant = False
    page.busy = False  # drops the reference by which 0.16 follows it


def page_query() -> dict[str, str]:
    return {name: values[-1].decode(errors="replace") for name, values in pn.state.session_args.items()}


def error_page(title: str, heading: str, message: str, advice: str) -> pmui.Page:
    details = f"<pre>{escape(message)}</pre><br>" * bool(message)
    markup = f"{style.status(heading, 'error')}<br>{details}{style.paragraphs(advice, css='muted')}"
    return page_shell(title=title, site_url="", main=[style.html(f'<div class="prose">{markup}</div>', PROSE)])
