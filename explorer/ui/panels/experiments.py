"""The "Try this" tab: a lab's experiments, with a student's seed, predictions, answers and report."""

import weakref
from collections.abc import Callable
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any

import panel as pn
import param
from panel.custom import JSComponent

from explorer.core.result import Result
from explorer.errors import InputError
from explorer.ui.content import students
from explorer.ui.content.hiding import refuse_if
from explorer.ui.content.worksheet import LONGEST_NAME, LONGEST_TEXT, Attempted, Worksheet
from explorer.ui.parts import browser
from explorer.ui.parts.downloads import LongDownload
from explorer.ui.parts.frames import Frames
from explorer.ui.parts.widgets import Attempt
from explorer.ui.running.session import Session


class Sheet(JSComponent):
    """What is typed stays in the browser, until a report is asked for."""

    lab = param.String()
    experiments = param.List()
    longest = param.Dict({"name": LONGEST_NAME, "text": LONGEST_TEXT})
    student = param.String(doc="The seed that is in use.")
    seedable = param.Boolean(doc="Whether the lab can have a student's data.")
    about = param.String()
    refusal = param.String()
    busy = param.Boolean(doc="Whether a report is being made.")
    withheld = param.Boolean(doc="Whether explanations wait for the exact answer to be revealed.")

    _esm = browser.MAKE + browser.STORAGE + Path(__file__).with_name("worksheet.js").read_text(encoding="utf-8")
    _stylesheets = [Path(__file__).with_name("worksheet.css").read_text(encoding="utf-8")]  # noqa: RUF012

    def __init__(self, on_message: Callable[[dict], None], **values: Any) -> None:
        super().__init__(sizing_mode="stretch_width", margin=0, **values)
        self._on_message = on_message

    def confirm(self, place: int, ran: Attempted) -> None:
        """The seed goes as text, since JavaScript would round a long one."""
        self._send_msg({"place": place, "ran": {"seed": str(ran.seed), "student": ran.student}})

    def _handle_msg(self, message: Any) -> None:
        if isinstance(message, dict):
            self._on_message(message)


class Experiments:
    """Its sheet waits for its first showing."""

    def __init__(self, session: Session, attempt: Attempt, frames: Frames) -> None:
        self.session, self._attempt, self._frames = session, attempt, frames
        self.panel = pn.Column(sizing_mode="stretch_width", visible=False)
        self._jobs: dict[tuple[int, Attempted], weakref.ref] = {}
        self._withheld = False

    def withhold(self, withheld: bool) -> None:
        """Explanations and reports give the exact answer."""
        self._withheld = withheld
        if self.panel.objects:
            self.sheet.withheld = withheld

    def show(self, visible: bool) -> None:
        if visible and not self.panel.objects:
            lab, fields = self.session.lab, ("title", "prediction", "explanation")
            cards = [{name: getattr(each, name) for name in fields} for each in lab.experiments]
            self.sheet = Sheet(self._received, lab=lab.name, experiments=cards, withheld=self._withheld)
            self._download = LongDownload(self.session, self._frames, partial(setattr, self.sheet, "busy"))
            self._download.panel.min_height = 44  # or its progress would appear below the window's edge
            self._show_seed()
            self.panel.objects = [self.sheet, self._download.panel]
        self.panel.visible = visible

    @property
    def _student(self) -> str:
        return self.session.stage.address.get(students.ENTRY, "")

    def _show_seed(self, refusal: str = "") -> None:
        about, seedable = students.about(self.session)
        self.sheet.param.update(student=self._student, about=about, seedable=seedable, refusal=refusal)

    def _received(self, message: dict) -> None:
        match message:
            case {"run": int(place)} if 0 <= place < len(self.session.lab.experiments):
                self._attempt(partial(self._run, place))
            case {"student": str(student)}:
                self._frames.errand(partial(students.drawn_for, self.session, student), self._use)
            case {"report": sent}:
                self._download.start(partial(self._reporter, sent))

    def _run(self, place: int) -> None:
        self.session.try_settings(self.session.lab.experiments[place].settings)
        ran = Attempted(self.session.seed, self._student)
        self._jobs = {key: job for key, job in self._jobs.items() if key[0] != place}
        self._jobs[place, ran] = weakref.ref(self.session.job)
        self.sheet.confirm(place, ran)

    def _use(self, drawn: Callable[[], Any]) -> None:
        try:
            homework = drawn()
        except InputError as error:
            self._show_seed(str(error))
        else:
            self._attempt(lambda: students.switch(self.session, homework))
            self._show_seed()

    def _reporter(self, sent: Any) -> Callable:
        refuse_if(self._withheld, "The report")
        lab = students.common_lab(self.session)
        return partial(Worksheet.from_browser(lab, sent).report, lab, self._student, at_hand=self._at_hand)

    def _at_hand(self, place: int, ran: Attempted) -> Result | None:
        """The experiment's finished result, if the page or its history has it, and it has not been reported anew."""
        job = held() if (held := self._jobs.get((place, ran))) else None
        if not (job and job.run and job.finished and job.audited):
            return None
        result = copy(job.audit)
        result.moment = 1.0
        pairs = zip((result.problem, result.method), job.begun_with, strict=True)
        return result if all(now.values() == begun.values() for now, begun in pairs) else None
