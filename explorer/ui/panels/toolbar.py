"""Along the top: play, pause, step, restart, pace, pin, history and the headline readouts."""

import time
from collections.abc import Callable
from html import escape
from typing import Any

import panel as pn
import panel_material_ui as pmui

from explorer.core.progress import duration
from explorer.ui.content.readouts import readouts
from explorer.ui.parts import fitting, style
from explorer.ui.parts.help import MARK, helped
from explorer.ui.parts.widgets import Attempt, button
from explorer.ui.running.chosen import changes_from
from explorer.ui.running.job import Job, Snapshot
from explorer.ui.running.pace import Pace
from explorer.ui.running.session import Session
from explorer.ui.running.worker import READOUT_SECONDS

READOUTS_HEIGHT = ":host { height: calc(38px * var(--type-scale, 1)); }"
HIDE, REVEAL = "Hide answer", "Reveal answer"
#: The headline figures need the room.
SNUG = {
    "margin": (0, 2),
    "sx": {"minWidth": 0, "whiteSpace": "nowrap", "& .MuiButton-startIcon": {"marginRight": "4px"}},
}
HELP = {
    "Pause": "Hold the run, or let it go on. Once it has finished, Extend doubles it.",
    "Step": "Take one step, and wait.",
    "Restart": "Run again from the start, on the same seed and at the chosen pace.",
    "Pace": "How fast Play and Restart unfold the run. It never changes the answer.",
    "Pin": "Keep this result in grey behind the next ones. A link to the page carries it too.",
    HIDE: "Hide the exact answer, or reveal it, with no new run.",
    "History": "Go back to an earlier run that took half a second or more.",
    "Apply": "Run the settings that are now on the controls.",
}


class Toolbar:
    def __init__(
        self, session: Session, attempt: Attempt, toggle_pin: Callable[[], None], toggle_exact: Callable[[], None]
    ) -> None:
        self.session = session

        def action(label: str, icon: str, act: Callable[[], Any], **options: Any) -> pmui.Button:
            return button(label, lambda: attempt(act), icon=icon, styles=helped(HELP[label]), **(SNUG | options))

        self.play = action(
            "Pause",
            "pause",
            lambda: session.play(self.play.label != "Pause"),
            variant="contained",
            margin=(0, 4, 0, 2),
            sx={"minWidth": "5rem"},
        )
        self.pin = action("Pin", "push_pin", toggle_pin)
        self.exact = action(HIDE, "visibility_off", toggle_exact)
        self._hidden = False
        self.apply = action(
            "Apply",
            "check",
            lambda: session.restart(Pace.FULL_SPEED),
            variant="contained",
            color="warning",
            visible=False,
        )
        self.pace = pmui.Select(
            label="Pace",
            options={pace.label: pace for pace in Pace},
            value=session.pace,
            size="small",
            width=140,
            margin=(0, 6),
            align="center",
            styles=helped(HELP["Pace"]),
            stylesheets=[MARK, ":host, .MuiFormControl-root { min-width: 8.25rem !important; }"],
        )
        self.pace.param.watch(
            lambda event: None if event.new is session.pace else attempt(lambda: session.set_pace(event.new)), "value"
        )
        self._last_shown: tuple[Job | None, float] = None, 0.0
        self._listed: list[Job] = []
        self.history = pmui.MenuButton(
            label="History", size="small", variant="text", margin=0, align="center", disabled=True,
            styles=helped(HELP["History"]),
            on_click=lambda item: attempt(lambda: session.restore(self._listed[item["place"]])),
        )  # fmt: skip
        self.readouts = style.html("", fitting.READOUTS, READOUTS_HEIGHT, margin=(0, 6), align="center")
        steps = action("Step", "skip_next", session.step), action("Restart", "replay", session.restart)
        controls = self.play, *steps, self.pace, self.pin, self.exact, self.history, self.apply
        self.panel = pn.Row(
            *(() if session.stage.frozen else controls),
            self.readouts,
            sizing_mode="stretch_width",
            stylesheets=[fitting.TOOLBAR],
        )

    def show(self, pinned: bool, hidden: bool) -> None:
        session = self.session
        running = session.worker.busy if session.job.slow else session.worker.playing
        label, icon = ("Pause", "pause") if running else ("Extend" if session.job.finished else "Play", "play_arrow")
        self.play.param.update(label=label, icon=icon)
        self.pin.label = "Unpin" if pinned else "Pin"
        self.exact.param.update(icon="visibility" if hidden else "visibility_off", label=REVEAL if hidden else HIDE)
        if self.pace.value is not session.pace:  # Param cannot compare these, and would update the widget
            self.pace.value = session.pace
        if hidden != self._hidden:
            self._hidden, self._last_shown, self.readouts.object = hidden, (None, 0.0), ""
        self.apply.visible = session.pending
        if self._listed != session.history[::-1]:
            self._listed = session.history[::-1]
            items = [{"label": describe(session, job), "place": place} for place, job in enumerate(self._listed)]
            self.history.param.update(items=items, disabled=not items)

    def show_result(self, snapshot: Snapshot) -> None:
        """While a run plays, figures change a few times a second: faster is unreadable, and slows the plots."""
        result, (job, shown_at) = snapshot.result, self._last_shown
        if result is None or (
            snapshot.job is job and self.session.worker.playing and time.monotonic() < shown_at + READOUT_SECONDS
        ):
            return
        self._last_shown = snapshot.job, time.monotonic()
        cells = (
            f'<div><span class="muted small">{escape(label)}</span><b>{escape(text)}</b></div>'
            for label, text in readouts(self.session.lab, result, self._hidden)
        )
        self.readouts.object = f'<div class="readouts">{"".join(cells)}</div>'


def describe(session: Session, job: Job) -> str:
    if job.version == session.stage.version:
        changes = changes_from(session.lab, job.problem, job.method)
    else:  # the lab that it differed from is gone
        changes = {"method": job.method.key} | job.problem.changes()
    settings = ", ".join(f"{name} {value}" for name, value in changes.items()) or "opening settings"
    earlier = f"Earlier version of the file ({job.version}): " * session.outdated(job)
    earlier += "Opened from the file: " * bool(job.stored)
    return f"{earlier}{settings}, seed {job.seed} ({duration(job.seconds)} of work)"
