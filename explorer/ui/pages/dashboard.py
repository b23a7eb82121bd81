"""One visitor's live view of a lab: it wires the controls to a session, and the session's snapshots to the plots."""

from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from html import escape
from typing import Any
from urllib.parse import urlencode

import panel as pn

from explorer.core.result import Result
from explorer.errors import InputError
from explorer.plots.plot import Plot
from explorer.ui.content import students
from explorer.ui.content.hiding import NOTICE, HiddenSummary, refuse_if, unvouched
from explorer.ui.content.scripts import run_script
from explorer.ui.content.status import status
from explorer.ui.lectures.lecture_dialog import LectureDialog
from explorer.ui.lectures.presenter import Presenter
from explorer.ui.panels.board import Board
from explorer.ui.panels.lesson import lesson_pane
from explorer.ui.panels.pins import Pins
from explorer.ui.panels.scrubber import Scrubber
from explorer.ui.panels.sidebar import Sidebar
from explorer.ui.panels.toolbar import Toolbar
from explorer.ui.parts import fitting, style
from explorer.ui.parts.frames import Frames
from explorer.ui.parts.widgets import button, dialog, empty_dialog, script_box, when_opened
from explorer.ui.running.job import Snapshot
from explorer.ui.running.links import as_texts, from_query
from explorer.ui.running.pace import Pace
from explorer.ui.running.scene import HIDE_EXACT, Scene
from explorer.ui.running.session import Session

MOVED = "This run is now shown in another tab. Reload this page to bring it back here."


class Dashboard:
    """`query` holds a URL's settings, on a page that owns its address bar."""

    def __init__(self, session: Session, query: Mapping[str, str] | None = None) -> None:
        self._snapshot: Snapshot | None = None
        self._refusal = ""
        self._summarised: tuple[Result | None, bool] = None, False
        self._unvouched = lru_cache(1)(unvouched)  # its verdict is worked out once for each audit
        self.session = session

        self.frames = Frames(self._draw, self._connected)
        try:
            if not session.stage.frozen:
                students.admit(session, (query or {}).get(students.ENTRY, ""))
            session.open_with(from_query(session.lab, query) if query and not session.stage.frozen else {})
        except InputError as error:
            self._refusal = f"The link's settings were ignored. {error}"
        lab = session.lab
        self.scrubber = Scrubber(session) if lab.scrubber else None
        self.board = Board(lab, session.worker.order, self._clicked, [self.scrubber.panel] if self.scrubber else [])
        self.board.summary.param.watch(lambda _: self.frames.wake(), "visible")
        self.pins = Pins(session, self.board, self.frames)
        self.presenter = None if query is None else Presenter(self, query)
        self.sidebar = Sidebar(session, self.attempt, self.frames, self._go_to, self._open_study)
        self.toolbar = Toolbar(session, self.attempt, self._toggle_pin, self._toggle_exact)
        self.status = style.html("", fitting.STATUS, live=True, margin=(0, 4))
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
        self.lecture = empty_dialog("Lecture", "md")
        if self.presenter and not session.stage.frozen:
            self.links.insert(-2, button("Lecture", lambda: self._lecture_dialog.open(), icon="co_present"))
        upload = [self.sidebar.data.upload.dialog] if self.sidebar.data else []
        unseen = [
            self.frames.link,
            *([self.presenter.clicker] if self.presenter else []),
            when_opened(self.lecture, self.script, self.lesson, self.study, self.share, *upload),
        ]
        self.main = pn.Column(
            *_fault(session.stage.fault), *([self.presenter.bar] if self.presenter else []),
            self.toolbar.panel, self.status, self.board.panel, *unseen,
            sizing_mode="stretch_both", margin=(4, 10, 10, 10), styles={"min-height": "0", "min-width": "0"},
        )  # fmt: skip
        session.watch(self.board.picture, self.frames.wake)
        if self.presenter and query:
            self._open_view(self.presenter, query)
        self._show_settings()
        self.frames.while_loading(self._prepare)

    def _open_view(self, presenter: Presenter, query: Mapping[str, str]) -> None:
        """The rest of what a link holds."""
        self.board.hide_exact(query.get(HIDE_EXACT) == "1")  # whatever else is wrong with it
        try:
            presenter.resume()
            scene = Scene.from_query(self.session.lab.name, query)
            if scene.pace:
                self.session.set_pace(Pace.named(scene.pace))
            self._show_view(scene)
        except InputError as error:
            self._refusal = self._refusal or f"Part of the link was ignored. {error}"

    def show_scene(self, scene: Scene) -> None:
        """Start a scene of this lab afresh."""
        session = self.session
        settings = {"seed": session.stage.seed} | from_query(session.lab, scene.settings)
        session.pace = Pace.named(scene.pace) if scene.pace else session.usual_pace
        session.try_settings(settings, session.pace)
        self.board.hide_exact(scene.hide_exact)
        self._show_view(scene)

    def _show_view(self, scene: Scene) -> None:
        job = self.session.job
        self.board.offer(self.session.lab.drawable(job.problem, job.method))
        self.board.feature(scene.plot, scene.enlarged)
        self.pins.repeat(scene.pin)

    def _prepare(self) -> None:
        """Load kernels and render figures while the browser is busy loading too."""
        if not self._displaced:
            self.session.prepare()
            self.board.render_ahead()

    def _connected(self) -> None:
        session, job = self.session, self.session.job
        if self.presenter:
            self.presenter.clicker.ready += 1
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

    def refuse(self, message: str) -> None:
        self._refusal = message
        self._show_state()

    def scene(self) -> Scene:
        """What is on show now."""
        session, board, lab = self.session, self.board, self.session.lab
        return Scene(
            lab.name,
            as_texts(lab, session.problem, session.method, session.seed),
            self.pins.described(),
            board.featured,
            board.enlarged is not None,
            board.hidden,
            "" if session.pace is session.usual_pace else session.pace.label,
        )

    def follow_theme(self, container: Any) -> None:
        self.board.set_theme(container.dark_theme)
        container.param.watch(lambda event: self.board.set_theme(event.new), "dark_theme")
        if self.presenter:
            self.presenter.follow_type(container)

    def _show_settings(self) -> None:
        session = self.session
        self.sidebar.show(resync=bool(self._refusal))
        if self.scrubber:
            self.scrubber.show()
            self.board.show_footer(session.lab.scrubs(session.job.method))
        self.board.offer(session.lab.drawable(session.job.problem, session.job.method))
        self.pins.drop_if_foreign()
        if not session.dragging:  # otherwise all this goes with the next frame, rather than ahead of it
            self._show_state()

    def _show_state(self) -> None:
        session, hidden = self.session, self.board.hidden
        self.toolbar.show(bool(self.pins), hidden)
        self.sidebar.experiments.withhold(hidden)
        if hidden:  # a clicker can hide the answer, or step to a scene that does, behind an open dialog
            self.lesson.open = self.study.open = False
        self.status.object = style.status(*self._status())
        if self.presenter:
            entries = urlencode(session.stage.address), self.scene().to_query(), *self.presenter.address()
            self.frames.link.query = "&".join(filter(None, entries))
        audit = session.job.current_audit if self.board.summary.visible else None  # it costs as much as a frame
        if (audit, hidden) != self._summarised:
            self._summarised, summary = (audit, hidden), HiddenSummary(audit) if audit and hidden else audit
            self.board.summary.object = summary._repr_html_() if summary else style.status("Summarising…")

    def _status(self) -> tuple[str, str]:
        if self._refusal:
            return self._refusal, "error"
        snapshot = self._snapshot
        compiling = bool(snapshot and snapshot.job is self.session.job and snapshot.compiling)
        if self.board.hidden:
            text, kind = status(self.session, compiling, self._unvouched)
            kind = "withheld" if kind == "good" else kind
        else:
            text, kind = status(self.session, compiling)
        return " ".join(filter(None, [self.pins.remark, NOTICE * self.board.hidden, text])), kind

    def _draw(self) -> bool:
        if self._displaced:
            self.status.object = style.status(MOVED, "doubt")
            self.toolbar.panel.visible = self.sidebar.panel.visible = False
            self.study.open = self.share.open = self.lecture.open = False
            self.board.show_footer(False)
            return False
        snapshot = self.session.take()
        last, self._snapshot = self._snapshot, snapshot or self._snapshot
        if snapshot and snapshot.result:
            same_run = bool(last and last.result and last.job is snapshot.job)
            dragging, playing = self.session.dragging, self.session.worker.playing
            if dragging and playing and self.board.is_blank(snapshot.picture):
                return False  # the last picture stays until the new run has one, or the lead would flicker
            self.board.show(snapshot.picture, dragging, in_turn=same_run and playing and snapshot.fleeting)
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
        self.pins.keep(None if self.pins else self._shown_result())

    def _toggle_exact(self) -> None:
        self.board.hide_exact(not self.board.hidden)

    def _open_script(self) -> None:
        def open_script() -> None:
            result, job = self._shown_result(), self._snapshot.job if self._snapshot else self.session.job
            script = run_script(job, result, self.session.outdated(job))
            self.code.param.update(object=f"<pre>{escape(script)}</pre>", tags=[script])
            self.script.open = True

        self.attempt(open_script)

    def _open_study(self, swept: str | None = None) -> None:
        def open_study() -> None:
            refuse_if(self.board.hidden, "A study")
            self._study_dialog.open(swept)

        self.attempt(open_study)

    @cached_property
    def _study_dialog(self) -> Any:
        """Its widgets and its imports wait for their first use, as do the next one's."""
        from explorer.ui.dialogs.study_dialog import StudyDialog

        return StudyDialog(self.session, self.frames, self.study, lambda: self.board.dark)

    @cached_property
    def _share_dialog(self) -> Any:
        from explorer.ui.dialogs.share_dialog import ShareDialog

        return ShareDialog(
            self.session,
            self.frames,
            self.share,
            opens_runs=self.presenter is not None,
            scene=self.scene,
            board=self.board,
        )

    @cached_property
    def _lecture_dialog(self) -> LectureDialog:
        assert self.presenter
        return LectureDialog(self, self.presenter, self.lecture)

    def _open_lesson(self) -> None:
        def open_lesson() -> None:
            refuse_if(self.board.hidden, "The lesson")
            pages = self.lesson.objects or [lesson_pane(self.session.lab, self.board.dark)]
            self.lesson.param.update(objects=pages, open=True)

        self.attempt(open_lesson)


def _fault(message: str) -> list[pn.pane.HTML]:
    """Why the model's file, as it is now, cannot be run."""
    if not message:
        return []
    heading = style.status("The file as saved cannot be run. Save it again, and this page will reload.", "error")
    return [style.html(f'{heading}<pre class="brief">{escape(message)}</pre>', margin=(8, 4, 0, 4))]
