"""One visitor's live view of a lab: it wires the controls to a session, and the session's snapshots to the plots."""

from collections.abc import Callable, Mapping
from functools import cached_property
from html import escape
from typing import Any
from urllib.parse import urlencode

import panel as pn

from explorer.core.plotting import plot_name
from explorer.core.result import Result
from explorer.errors import InputError
from explorer.plots.plot import Plot
from explorer.ui import fitting, sharing, style
from explorer.ui.board import Board
from explorer.ui.frames import Frames
from explorer.ui.job import Snapshot
from explorer.ui.lesson import lesson_pane
from explorer.ui.scene import Pin, Scene
from explorer.ui.scripts import run_script
from explorer.ui.scrubber import Scrubber
from explorer.ui.session import Session
from explorer.ui.sidebar import Sidebar
from explorer.ui.status import status
from explorer.ui.toolbar import Toolbar
from explorer.ui.widgets import button, dialog, empty_dialog, script_box

MOVED = "This run is now shown in another tab. Reload this page to bring it back here."


class Dashboard:
    """`query` holds a URL's settings, on a page that owns its address bar."""

    def __init__(self, session: Session, query: Mapping[str, str] | None = None) -> None:
        self._owns_url = query is not None
        self._snapshot: Snapshot | None = None
        self._refusal = ""
        self._summarised: Result | None = None
        self.session, lab = session, session.lab

        self.frames = Frames(self._draw, self._connected)
        try:
            session.open_with(sharing.from_query(lab, query) if query and not session.stage.frozen else {})
        except InputError as error:
            self._refusal = f"The link's settings were ignored. {error}"
        self.scrubber = Scrubber(session) if lab.scrubber else None
        self.board = Board(lab, session.worker.order, self._clicked, [self.scrubber.panel] if self.scrubber else [])
        self.sidebar = Sidebar(session, self.attempt, self.frames.errand, self._go_to, self._open_study)
        self.toolbar = Toolbar(session, self.attempt, self._toggle_pin)
        self.status = style.html("", fitting.STATUS, margin=(0, 4))
        self.code, copy = script_box()
        self.script = dialog("Repeat this run in Python", self.code, copy)
        self.study, self.share = empty_dialog("Study", "xl"), empty_dialog("Share this run", "sm")
        self.lesson = dialog(lab.question)
        self.links = [button("Lesson", self._open_lesson, icon="menu_book")] if lab.lesson else []
        self.links += [
            *([] if session.stage.frozen else [button("Study", self._open_study, icon="science")]),
            button("Share", lambda: self.attempt(lambda: self._share_dialog.open(self.board.tab)), icon="download"),
            button("Copy as Python", self._open_script, icon="code"),
        ]
        dialogs = [
            self.script,
            self.lesson,
            self.study,
            self.share,
            *([self.sidebar.data.upload.dialog] if self.sidebar.data else []),
        ]
        self.main = pn.Column(
            *_fault(session.stage.fault), self.toolbar.panel, self.status, self.board.panel, self.frames.link, *dialogs,
            sizing_mode="stretch_both", margin=(4, 10, 10, 10), styles={"min-height": "0", "min-width": "0"},
        )  # fmt: skip
        session.watch(self.board.picture, self.frames.wake)
        self._show_settings()
        self.frames.while_loading(self._prepare)

    def _prepare(self) -> None:
        """Load kernels and render figures while the browser is busy loading too."""
        if not self._displaced:
            self.session.prepare()
            self.board.render_ahead()

    def _connected(self) -> None:
        session, job = self.session, self.session.job
        if not (self._displaced or session.slow or session.pending or job.finished or job.error or job.stored):
            session.prepare()
            session.play(True)

    @property
    def _displaced(self) -> bool:
        return self.session.watcher != self.frames.wake

    def _go_to(self, name: str) -> None:
        if not self._displaced:
            self.session.left_for = name
        self.frames.link.destination = f"?{urlencode({'problem': name})}"

    def attempt(self, action: Callable[[], Any]) -> None:
        """Do what a control asks. A refusal is shown, and leaves the run and its settings as they were."""
        if self._displaced:
            return
        self._refusal = ""
        try:
            action()
        except InputError as error:
            self._refusal = str(error)
        self._show_settings()

    def scene(self) -> Scene:
        """What is on show now."""
        session, board, lab = self.session, self.board, self.session.lab
        pinned, plot = board.pinned, board.enlarged or board.tab
        return Scene(
            lab.name,
            sharing.as_texts(lab, session.problem, session.method, session.seed),
            pinned and Pin(sharing.as_texts(lab, pinned.problem, pinned.method, pinned.seed), pinned.steps),
            "" if plot == lab.plots[0] else plot_name(plot),
            board.enlarged is not None,
        )

    def follow_theme(self, container: Any) -> None:
        self.board.set_theme(container.dark_theme)
        container.param.watch(lambda event: self.board.set_theme(event.new), "dark_theme")

    def _show_settings(self) -> None:
        session = self.session
        self.sidebar.show(resync=bool(self._refusal))
        if self.scrubber:
            self.scrubber.show()
            self.board.show_footer(session.lab.scrubs(session.job.method))
        pinned, problem = self.board.pinned, session.job.problem
        self.board.offer(session.lab.drawable(problem, session.job.method))
        if pinned and (pinned.problem.key, pinned.problem.provenance()) != (problem.key, problem.provenance()):
            self.board.pin(None)  # a ghost in other units would mean nothing
        if not session.dragging:  # otherwise all this goes with the next frame, rather than ahead of it
            self._show_state()

    def _show_state(self) -> None:
        session = self.session
        self.toolbar.show(pinned=self.board.pinned is not None)
        self.status.object = style.status(*self._status())
        if self._owns_url:
            settings = sharing.to_query(session.lab, session.problem, session.method, session.seed)
            self.frames.link.query = "&".join(filter(None, [urlencode(session.stage.address), settings]))
        audit = self.session.job.current_audit
        if audit is not self._summarised:
            self._summarised = audit
            self.board.summary.object = audit._repr_html_() if audit else style.status("Summarising…")

    def _status(self) -> tuple[str, str]:
        if self._refusal:
            return self._refusal, "error"
        snapshot = self._snapshot
        return status(self.session, bool(snapshot and snapshot.job is self.session.job and snapshot.compiling))

    def _draw(self) -> bool:
        if self._displaced:
            self.status.object = style.status(MOVED, "doubt")
            self.toolbar.panel.visible = self.sidebar.panel.visible = False
            self.study.open = self.share.open = False
            self.board.show_footer(False)
            return False
        snapshot = self.session.take()
        last, self._snapshot = self._snapshot, snapshot or self._snapshot
        if snapshot and snapshot.result:
            same_run = bool(last and last.result and last.job is snapshot.job)
            dragging, playing = self.session.dragging, self.session.worker.playing
            if dragging and playing and self.board.is_blank(snapshot.picture):
                return False  # the last picture stays until the new run has one, or the lead would flicker
            self.board.show(snapshot.picture, dragging, in_turn=same_run and playing and not snapshot.job.slow)
            self.toolbar.show_result(snapshot)
            if dragging and not same_run:
                return True  # the buttons and the status wait for this frame's receipt, so that the plots come first
        self._show_state()
        return snapshot is not None

    def _shown_result(self) -> Result:
        if not (self._snapshot and self._snapshot.result):
            raise InputError("There is no result yet.")
        return self._snapshot.result

    def _clicked(self, plot: Plot, x: float, y: float) -> bool:
        """A plot's settings run at the chosen pace: whoever placed something wants to see what becomes of it."""
        result = self._snapshot and self._snapshot.result
        if not result or (settings := plot.clicked(result, x, y)) is None:
            return False
        self.attempt(lambda: self.session.change(settings, pace=self.session.pace))
        return True

    def _toggle_pin(self) -> None:
        self.board.pin(None if self.board.pinned else self._shown_result())

    def _open_script(self) -> None:
        def open_script() -> None:
            result, job = self._shown_result(), self._snapshot.job if self._snapshot else self.session.job
            script = run_script(job, result, self.session.outdated(job))
            self.code.param.update(object=f"<pre>{escape(script)}</pre>", tags=[script])
            self.script.open = True

        self.attempt(open_script)

    def _open_study(self, swept: str | None = None) -> None:
        self.attempt(lambda: self._study_dialog.open(swept))

    @cached_property
    def _study_dialog(self) -> Any:
        """Its widgets and its imports wait for their first use, as do the next one's."""
        from explorer.ui.study_dialog import StudyDialog

        return StudyDialog(self.session, self.frames, self.study, lambda: self.board.dark)

    @cached_property
    def _share_dialog(self) -> Any:
        from explorer.ui.share_dialog import ShareDialog

        return ShareDialog(self.session, self.frames, self.share, opens_runs=self._owns_url)

    def _open_lesson(self) -> None:
        self.lesson.param.update(objects=self.lesson.objects or [lesson_pane(self.session.lab.lesson)], open=True)


def _fault(message: str) -> list[pn.pane.HTML]:
    """Why the model's file, as it is now, cannot be run."""
    if not message:
        return []
    heading = style.status("The file as saved cannot be run. Save it again, and this page will reload.", "error")
    return [style.html(f'{heading}<pre class="brief">{escape(message)}</pre>', margin=(8, 4, 0, 4))]
