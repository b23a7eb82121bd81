"""The slider under the lead plot, which looks back through a run."""

import panel as pn
import panel_material_ui as pmui

from explorer.ui.parts import style
from explorer.ui.parts.widgets import STILL, Listener
from explorer.ui.running.session import Session

NAME = "Moment in the run"
SLIM = {"& .MuiSlider-root": {"padding": "8px 0"}, "& label, & .MuiFormLabel-root": {"display": "none"}}


class MomentSlider(pmui.FloatSlider):
    _debounce = 0  # Panel would otherwise sit on every movement for 50 ms


class Scrubber(Listener):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._job = session, session.job
        self.slider = MomentSlider(
            label=NAME, start=0, end=1, step=0.005, value=1, show_value=False, tooltips=False, size="small",
            sx=STILL | SLIM, stylesheets=["label { display: none !important; }"],
            sizing_mode="stretch_width", margin=(0, 10), align="center",
        )  # fmt: skip
        self.listen(self.slider, session.scrub)
        name = style.html(f'<span class="muted small line">{NAME}</span>', sizing_mode=None, width=120, align="center")
        self.panel = pn.Row(name, self.slider, sizing_mode="stretch_width", height=30, margin=(0, 12, 2, 12))

    def show(self) -> None:
        """Follow a change of run. Echoing each movement would fight the hand."""
        if self._job is not self._session.job:
            self._job = self._session.job
            with self.muted():
                self.slider.value = self._job.moment
