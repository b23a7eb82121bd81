"""The dialog in which studies are set up, watched and downloaded. A study goes on whether it is open or not."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from html import escape
from typing import Any

import panel as pn
import panel_material_ui as pmui

from explorer.core.progress import duration, expected_finish
from explorer.errors import InputError
from explorer.plots.live import LiveFigure
from explorer.plots.plot import Frame
from explorer.studies import report
from explorer.studies.outcomes import quantities_in
from explorer.ui.content.exports import StudyFiles
from explorer.ui.dialogs.study_forms import Form, SweepForm, forms_for
from explorer.ui.parts import style
from explorer.ui.parts.downloads import Downloads
from explorer.ui.parts.frames import Frames
from explorer.ui.parts.widgets import SMALL_AND_WIDE, Listener, button, script_box, tab_menu
from explorer.ui.running.session import Session
from explorer.ui.running.studies import Entry

TABLE, SCRIPT = "Table", "Script"
HEIGHT, FORM_WIDTH = 560, 270
#: Looking takes time from the study, so looks come this many times their own length apart.
LOOK_SECONDS, LOOK_SPACING = 0.4, 8
MOST_ROWS = 200
#: The study and plot that take the name of any quantity in place of the plot's own.
BY_QUANTITY = "sweep", "posterior"


@dataclass(frozen=True)
class Look:
    """All that is shown of a study at one moment. `tabs` gives each plot's name by its title."""

    running: bool
    share: float
    progress: str
    verdict: str
    tabs: dict[str, str]
    tab: str
    text: str = ""
    figure: LiveFigure | None = None
    frame: Frame | None = None
    seconds: float = 0.0
    quantities: tuple[str, ...] = ()


class StudyDialog(Listener):
    def __init__(self, session: Session, frames: Frames, dialog: pmui.Dialog, dark: Callable[[], bool]) -> None:
        super().__init__()
        self._session, self._frames, self._dialog, self._dark = session, frames, dialog, dark
        self._forms = forms_for(session)
        self._kind = entry.kind if (entry := session.studies.running) else next(iter(self._forms))
        self._entry: Entry | None = None
        self._tab, self._plot_name, self._looks = "", "", 0
        self._figures: dict[type, LiveFigure] = {}
        self._panes: dict[type, pn.pane.Bokeh] = {}

        self.kinds = tab_menu(list(self._forms), self._turn_to, margin=(0, 0, 8, 0))
        self.form = pn.Column(sizing_mode="stretch_width")
        self.start = button("Start", self._start, icon="play_arrow", variant="contained", margin=(0, 6, 0, 0))
        self.stop = button("Stop", self._stop_or_go_on, variant="outlined", visible=False)
        self.refusal, self.progress = style.html(margin=(6, 0)), style.html()
        self.earlier = pmui.Select(label="On show", visible=False, margin=(14, 0, 0, 0), **SMALL_AND_WIDE)
        self.listen(self.earlier, lambda place: self._show_entry(session.studies.of_kind(self._kind)[place]))
        actions = pn.Row(self.start, self.stop, margin=(10, 0, 0, 0))
        left = pn.Column(
            self.form, actions, self.refusal, self.progress, self.earlier,
            width=FORM_WIDTH, height=HEIGHT, margin=(0, 16, 0, 8), styles={"overflow": "hidden auto"},
        )  # fmt: skip

        self.verdict = style.html(height=56, margin=(8, 12, 0, 12), styles={"overflow": "auto"})
        self.menu = tab_menu([], self._turn_page, margin=(0, 8))
        self.quantity = pmui.Select(label="Quantity", size="small", width=150, margin=(4, 12, 0, 0), visible=False)
        self.listen(self.quantity, lambda _: self._look())
        self.caption = style.html(height=36, margin=(6, 12, 0, 12), styles={"overflow": "auto"})
        self.legend = pn.Row(self.caption, self.quantity, sizing_mode="stretch_width", height=46)
        self.plots = pn.Column(sizing_mode="stretch_both", margin=(0, 4), styles={"min-height": "0"})
        scrolling = {"overflow": "auto", "flex": "1 1 0"}
        self.text = style.html(sizing_mode="stretch_both", margin=(8, 14), styles=scrolling)
        self.code, copy = script_box()
        self.script = pn.Column(self.code, copy, sizing_mode="stretch_both", margin=(8, 14), styles=scrolling)
        self.results = pn.Column(
            self.verdict, self.menu, self.legend, self.plots, self.text, self.script, self._download_row(),
            sizing_mode="stretch_width", height=HEIGHT, styles=style.CARD,
        )  # fmt: skip
        self.empty = style.html(height=HEIGHT, styles=style.CARD)
        dialog[0].objects = [self.kinds, pn.Row(left, self.results, self.empty, sizing_mode="stretch_width")]

    def _download_row(self) -> pn.Row:
        downloads = Downloads(self._frames)

        def files() -> StudyFiles:
            assert self._entry
            return StudyFiles(self._entry.study)

        self.figure = downloads.figure_button(files, lambda: self._plot_name)
        tables = (
            downloads.button("CSV", lambda: files().table),
            downloads.button("LaTeX", lambda: files().summary_latex),
            downloads.button("Report", lambda: files().report),
        )
        parts = downloads.format, downloads.width, self.figure, *tables, downloads.note
        return pn.Row(*parts, sizing_mode="stretch_width", margin=(6, 12))

    def open(self, swept: str | None = None) -> None:
        """`swept` names a setting to sweep."""
        self._turn_to(SweepForm.kind if swept else self._kind)
        if swept and isinstance(form := self._forms[self._kind], SweepForm):
            form.choose(swept)
        self.kinds.active, self._dialog.open = list(self._forms).index(self._kind), True

    @property
    def _form(self) -> Form:
        return self._forms[self._kind]

    def _turn_to(self, kind: str) -> None:
        self._kind, self.refusal.object = kind, ""
        self._form.show()
        if self.form.objects != [self._form.panel]:
            self.form.objects = [self._form.panel]
        entries = self._session.studies.of_kind(kind)
        self._show_entry(self._entry if self._entry in entries else entries[-1] if entries else None)

    def _show_entry(self, entry: Entry | None) -> None:
        if entry is not self._entry or entry is None:
            self.results.visible, self.empty.visible, self.stop.visible, self.progress.object = False, True, False, ""
            self.empty.object = f'<div class="muted invitation">{style.paragraphs(*self._form.about)}</div>'
            self._tab = ""
        self._entry, entries = entry, self._session.studies.of_kind(self._kind)
        with self.muted():
            options = {f"{place + 1}. {each.title}": place for place, each in enumerate(entries)}
            place = entries.index(entry) if entry else None
            self.earlier.param.update(options=options, value=place, visible=len(entries) > 1)
        self._look()

    def _start(self) -> None:
        session, kind, self.refusal.object = self._session, self._kind, ""
        title, make = self._form.plan()
        entry = partial(Entry, kind, title, version=session.stage.version, slow=session.slow)

        def made(study: Callable[[], Any]) -> None:
            self.start.disabled = False
            self._run(lambda: entry(study()))

        self.start.disabled = True
        self._frames.errand(make, made)

    def _run(self, entry: Callable[[], Entry]) -> None:
        try:
            self._session.start_study(started := entry())
        except InputError as error:
            self.refusal.object = style.status(str(error), "error")
        else:
            self.refusal.object = ""
            if started.kind == self._kind:
                self._show_entry(started)

    def _stop_or_go_on(self) -> None:
        if entry := self._entry:
            if self.stop.label == "Stop":
                entry.study.stop()
            else:
                self._run(lambda: entry)

    def _turn_page(self, title: str) -> None:
        if title != self._tab and not self._muted:
            self._tab = title
            self._look()

    def _look(self) -> None:
        """Ask for a look at the study on show, in place of any that is on its way."""
        self._looks += 1
        asked, entry, tab, quantity = self._looks, self._entry, self._tab, self.quantity.value
        if entry is None:
            return

        def again() -> None:
            if asked == self._looks:
                self._frames.errand(lambda: self._looked(entry, tab, quantity), show)

        def show(outcome: Callable[[], Look]) -> None:
            if asked != self._looks:
                return
            try:
                self._show(look := outcome())
            except InputError as error:
                self.refusal.object = style.status(str(error), "error")
                self.stop.param.update(label="Stop", visible=entry.study.running)
                return
            if look.running and self._dialog.open:
                timer = threading.Timer(max(LOOK_SECONDS, LOOK_SPACING * look.seconds), again)
                timer.daemon = True
                timer.start()

        again()

    def _looked(self, entry: Entry, tab: str, quantity: str | None) -> Look:
        """This runs off the server's loop."""
        running, left = entry.study.running, entry.study.seconds_left  # first, so that a last look misses no part
        study = entry.study.snapshot()
        tabs = {study.make_plot(name).title: name for name in study.plots} | {TABLE: "", SCRIPT: ""}
        tab = tab if tab in tabs else next(iter(tabs))
        quantities = tuple(quantities_in(study.records.values())) if (study.key, tabs[tab]) == BY_QUANTITY else ()
        if quantity in quantities:
            tabs[tab] = quantity
        plot = study.make_plot(tabs[tab]) if tabs[tab] else None
        if plot and type(plot) not in self._figures:
            self._figures[type(plot)] = LiveFigure(plot)
        began = time.monotonic()
        verdict = _verdict(study, running, outdated=self._session.outdated(entry))
        shown = running, study.done / study.count, _progress(study, running, left), verdict, tabs, tab
        if plot is None:
            text = study.script() if tab == SCRIPT else _table(study)
            return Look(*shown, text, seconds=time.monotonic() - began)
        frame = study.plot(tabs[tab]).frame
        return Look(*shown, plot.caption, self._figures[type(plot)], frame, time.monotonic() - began, quantities)

    def _show(self, look: Look) -> None:
        self.results.visible, self.empty.visible, self.verdict.object = True, False, look.verdict
        self.progress.object = style.progress(look.share, look.progress)
        self.stop.param.update(label="Stop" if look.running else "Continue", visible=look.running or look.share < 1)
        self._plot_name, names = look.tabs[look.tab], list(look.quantities)
        with self.muted():
            self.quantity.visible = len(names) > 1
            if names:
                self.quantity.param.update(
                    options=names, value=self._plot_name if self._plot_name in names else names[0]
                )
            if self.menu.items != list(look.tabs):  # apart, since the bounds of `active` follow the items
                self.menu.param.update(items=list(look.tabs), active=0)
            self.menu.active = list(look.tabs).index(look.tab)
        self.legend.visible = self.plots.visible = look.figure is not None
        self.figure.disabled = look.figure is None
        self.text.visible, self.script.visible = look.tab == TABLE, look.tab == SCRIPT
        if look.figure and look.frame:
            self.caption.object = style.paragraphs(look.text, css="muted small")
            look.figure.show(look.frame, dark=self._dark())
            if (kind := type(look.figure.plot)) not in self._panes:
                self._panes[kind] = pn.pane.Bokeh(look.figure.figure, sizing_mode="stretch_both", margin=0)
                self.plots.append(self._panes[kind])
            for each, pane in self._panes.items():
                pane.visible = each is kind
        elif look.tab == SCRIPT:
            self.code.param.update(object=f"<pre>{escape(look.text)}</pre>", tags=[look.text])
        else:
            self.text.object = look.text


def _progress(study: Any, running: bool, seconds_left: float | None) -> str:
    done = f"{study.done:,} of {study.count:,} {study.unit}"
    if running:
        return f"{done}, {expected_finish(seconds_left and float(seconds_left))}"
    return f"{done} in {duration(study.seconds)}" + ", stopped" * (not study.finished)


def _verdict(study: Any, running: bool, outdated: bool) -> str:
    title = "From an earlier version of the file. " * outdated + study.heading()[0]
    if study.error:
        line = style.status(str(study.error), "error")
    elif running:
        line = style.status("Running. The verdict will follow, and you may close this dialog meanwhile.")
    else:
        trusted, text = study.verdict
        line = style.status(text, "good" if trusted else "doubt")
    return f'<div class="line heading" title="{escape(title)}"><b>{escape(title)}</b></div>{line}'


def _table(study: Any) -> str:
    summary = study.for_readers()
    more = f"The first {MOST_ROWS} rows of {len(summary):,}. The CSV has all." * (len(summary) > MOST_ROWS)
    warnings = "".join(style.status(warning, "doubt") for warning in study.warnings)
    table = report.table(summary.head(MOST_ROWS)).html if len(summary) else ""
    return f'{style.paragraphs(*study.heading()[1:], more)}{table}<div class="spaced">{warnings}</div>'
