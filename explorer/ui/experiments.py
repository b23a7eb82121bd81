"""The "Try this" tab: a lab's experiments, each with a prediction to make."""

from html import escape

import panel as pn

from explorer.core.lab import Experiment
from explorer.ui import style
from explorer.ui.frames import Frames
from explorer.ui.session import Session
from explorer.ui.widgets import Attempt, button


class Experiments:
    """Its cards wait for their first showing."""

    def __init__(self, session: Session, attempt: Attempt) -> None:
        self.session, self._attempt = session, attempt
        self.panel = pn.Column(sizing_mode="stretch_width", visible=False)

    def deliver_by(self, frames: Frames) -> None:
        self._frames = frames

    def show(self, visible: bool) -> None:
        self.panel.objects = self.panel.objects or [self._card(each) for each in self.session.lab.experiments]
        self.panel.visible = visible

    def _card(self, experiment: Experiment) -> pn.Column:
        question = style.html(
            f"<b>{escape(experiment.title)}</b>{style.paragraphs(experiment.prediction, css='muted')}"
        )
        answer = style.html(style.paragraphs(experiment.explanation), visible=False)

        def run() -> None:
            self._attempt(lambda: self.session.try_settings(experiment.settings))
            answer.visible = True

        go = button("Run it", run, icon="play_arrow", align="start", margin=0)
        return pn.Column(
            question,
            go,
            answer,
            sizing_mode="stretch_width",
            margin=(4, 0),
            styles=style.CARD | {"padding": "8px 10px 4px"},
        )
