"""A lab as a whole page for a browser tab, or as the output of a notebook cell."""

from functools import partial
from html import escape

import panel as pn
import panel_material_ui as pmui

from explorer.errors import InputError
from explorer.ui.lectures.clicker import EARLY_KEYS
from explorer.ui.pages.attendance import TICKET_ENTRY, Attendance, admit, session_for
from explorer.ui.pages.dashboard import Dashboard
from explorer.ui.pages.offline import offline_paper
from explorer.ui.pages.shell import error_page, page_query, page_shell
from explorer.ui.panels import saved
from explorer.ui.parts import fitting, style
from explorer.ui.running.keeper import COOKIE, Keeper, visitor_of
from explorer.ui.running.session import Session
from explorer.ui.running.stage import Stage

SIDEBAR_WIDTH = 288


def lab_page(stage: Stage, gallery: bool = False, keeper: Keeper | None = None) -> pmui.Page:
    """With a `keeper`, the visitor's work outlives the tab."""
    return uploaded_run_page(gallery) or _stage_page(stage, gallery, keeper)


def uploaded_run_page(gallery: bool) -> pmui.Page | None:
    """Any page's address may instead ask for a run that this visitor has uploaded."""
    if (word := page_query().get(saved.ENTRY)) is None:
        return None
    try:
        return _stage_page(saved.held(visitor_of(pn.state.cookies), word), gallery, None)
    except InputError as error:
        return error_page("bayes-explorer", "This run cannot be shown.", "", str(error))


def _stage_page(stage: Stage, gallery: bool, keeper: Keeper | None) -> pmui.Page:
    ticket = page_query().get(TICKET_ENTRY, "")
    try:
        admit(ticket)
    except InputError as error:
        return error_page("bayes-explorer", "There is no room for this page.", "", str(error))
    dashboard = _kept_dashboard(stage, keeper) if keeper else Dashboard(session_for(stage, ticket), page_query())
    Attendance(dashboard.session, dashboard.frames, keeper)
    for link in dashboard.links:
        link.sx = fitting.HEADER_LINK
    page = page_shell(
        title=stage.lab.question,
        site="bayes-explorer" if gallery else "",
        site_url="./" if gallery else "",
        header=[pn.Row(pn.HSpacer(), *dashboard.links, sizing_mode="stretch_width")],
        sidebar=[dashboard.sidebar.panel],
        sidebar_width=SIDEBAR_WIDTH,
        sidebar_resizable=False,
        main=[dashboard.main],
        template=EARLY_KEYS,
    )
    dashboard.follow_theme(page)
    return page


def _kept_dashboard(stage: Stage, keeper: Keeper) -> Dashboard:
    visitor, query = visitor_of(pn.state.cookies), page_query()
    if stage.models:
        query.pop("problem", None)  # it has chosen among the file's models
    session = keeper.claim(visitor, stage)
    before = keeper.left_for(visitor, stage.name) or session.uploaded
    session.kept, session.siblings = True, partial(keeper.sessions_of, visitor)
    session.renew(stage)
    dashboard = Dashboard(session, query)
    dashboard.frames.link.cookie = f"{COOKIE}={visitor}"
    if before and dashboard.sidebar.data:
        session.arriving = before if dashboard.sidebar.data.carry_over(before) else None
    return dashboard


def cell_view(stage: Stage) -> pmui.Paper:
    """The same lab without the page around it, for a notebook cell or another Panel layout."""
    dashboard, lab = Dashboard(Session(stage)), stage.lab
    title = style.html(f'<b style="font-size: 17px">{escape(lab.question)}</b>', margin=(8, 14), align="center")
    sidebar = pn.Column(
        dashboard.sidebar.panel, width=SIDEBAR_WIDTH, sizing_mode="stretch_height", styles={"overflow-y": "auto"}
    )
    body = pn.Row(sidebar, dashboard.main, sizing_mode="stretch_width", height=700)
    heading = pn.Row(title, *dashboard.links, sizing_mode="stretch_width")

    def rest() -> None:
        dashboard.session.play(False)
        dashboard.session.studies.stop()

    look = {"theme_config": style.THEME, "variant": "outlined", "sizing_mode": "stretch_width", "margin": 0}
    view = offline_paper(heading, body, on_cleared=rest, **look)
    dashboard.follow_theme(view)
    return view
