"""Running a scene at several places of its slider, and keeping the pictures that the page would have shown."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import param

from explorer.core.lab import Lab
from explorer.core.method import Method
from explorer.core.plotting import Listed, plot_class
from explorer.core.problem import Problem
from explorer.core.result import Result
from explorer.core.settings import share_out
from explorer.errors import InputError, unknown
from explorer.plots.plot import Frame, message
from explorer.ui.content.hiding import frame_of, unvouched
from explorer.ui.content.readouts import readouts
from explorer.ui.parts.widgets import stops
from explorer.ui.running import limits
from explorer.ui.running.effort import Effort
from explorer.ui.running.job import Job
from explorer.ui.running.pace import PHASE_SECONDS, SLOWEST_RATE

#: Pictures of the scene's own run, and of each at another place of the slider.
OWN_PICTURES, OTHER_PICTURES = 40, 10
#: A replay lasts about this long, after any first steps that are shown one by one.
REPLAY_SECONDS = 8.0
SINGLE_STEPS, UNFOLDED_STEPS, PICTURES_A_PHASE = 12, 3, 6
CROWDING = 0.7
STOPPED_EARLY = "This run was stopped early, to keep the export within its time. Do not rely on it."


@dataclass(frozen=True)
class Staging:
    """A scene, ready to run. `plots` begin with the lead, and `slider` is a setting's name or ""."""

    lab: Lab
    problem: Problem
    method: Method
    seed: int
    plots: tuple[Listed, ...]
    slider: str
    pinned: Result | None = None
    hide_exact: bool = False
    note: str = ""
    dark: bool = False
    stepwise: bool = False

    @property
    def veils(self) -> tuple[bool, ...]:
        """Whether the exact answer is hidden, in each version that there must be of a picture."""
        return (True, False) if self.hide_exact else (False,)

    @property
    def parameter(self) -> param.Number:
        return (self.problem.declared() | self.method.declared())[self.slider]

    @property
    def value(self) -> Any:
        return (self.problem.values() | self.method.values()).get(self.slider)

    def at(self, value: Any) -> tuple[Problem, Method]:
        for_problem, for_method = share_out({self.slider: value}, type(self.problem), type(self.method))
        return limits.admitted(self.lab, self.problem.replace(**for_problem), self.method.replace(**for_method))


class Still(NamedTuple):
    """One moment of a run: a frame for each plot, the readouts, and how long a replay rests on it."""

    frames: list[Frame]
    readouts: list[tuple[str, str]]
    seconds: float


class Film(NamedTuple):
    stills: list[Still]
    #: As on the page's status line.
    kind: str
    verdict: str


class Take(NamedTuple):
    """The run at one value of the slider, with a film for each of the staging's `veils`."""

    value: Any
    films: list[Film]


def sliders(lab: Lab, problem: Problem, method: Method) -> dict[str, param.Number]:
    """The settings with a slider that has an effect: the lab's knobs in order, and then the rest."""
    declared, idle = problem.declared() | method.declared(), method.idle_on(problem)
    names = [name for name in dict.fromkeys([*lab.knobs, *declared]) if name in declared and name not in idle]
    return {name: declared[name] for name in names if getattr(declared[name], "softbounds", None)}


def chosen_slider(lab: Lab, problem: Problem, method: Method, name: str | None) -> str:
    """By default the first, and none for ""."""
    offered = sliders(lab, problem, method)
    if name and name not in offered:
        raise unknown("slider", name, offered)
    return next(iter(offered), "") if name is None else name


def record(staging: Staging, positions: int, seconds: float, effort: Effort) -> list[Take]:
    """In the slider's order. Dear runs get fewer positions, and those that a problem refuses are passed over."""
    effort.tell(0, "Running the scene…")
    alone = not staging.slider or positions == 1
    own = _take(staging, staging.value, (staging.problem, staging.method), seconds / (1 if alone else 3), effort)
    if alone:
        return [own]
    affordable = max(3, int(1.5 * seconds / max(effort.seconds, 1e-3)))
    takes, values = [own], _other_values(staging, min(positions, affordable) - 1)
    for done, value in enumerate(values):
        if (left := seconds - effort.seconds) <= 0:
            break
        effort.tell(
            (done + 1) / (len(values) + 2), f"Running with {staging.parameter.label.lower()} {label_of(value)}…"
        )
        try:  # one run may use a second share, which the cheaper ones leave over
            until = effort.seconds + left * min(1, 2 / (len(values) - done + 1))
            takes.append(_take(staging, value, staging.at(value), until, effort))
        except InputError:
            continue
    return sorted(takes, key=lambda take: -math.inf if take.value is None else take.value)


def _other_values(staging: Staging, count: int) -> list[Any]:
    """From end to end of the page's slider, nearest first, and closer together about the scene's own value."""
    every, own = stops(staging.parameter), staging.value
    if own is None:  # "auto" has a place of its own
        return [every[place] for place in _evenly(len(every), count)]
    home = int(np.argmin(np.abs(np.subtract(every, own))))
    warped = np.linspace(-(home**CROWDING), (len(every) - 1 - home) ** CROWDING, count + 1)
    offsets = {round(math.copysign(abs(each) ** (1 / CROWDING), each)) for each in sorted(warped, key=abs)[1:]}
    return [every[home + offset] for offset in sorted(offsets, key=abs) if every[home + offset] != own]


def _evenly(length: int, count: int) -> list[int]:
    return sorted(set(np.linspace(0, length - 1, count).round().astype(int).tolist()))


def _take(staging: Staging, value: Any, pair: tuple[Problem, Method], until: float, effort: Effort) -> Take:
    own = pair[0] is staging.problem
    pictures, stepwise = OWN_PICTURES if own else OTHER_PICTURES, staging.stepwise and own
    with limits.allowance().charged():
        run = effort.start(*pair, staging.seed)
        camera = _Camera(staging, Job(run.problem, run.method, run.seed, run=run), effort, until)
        while not run.steps or not (run.finished or run.cut_short or effort.seconds > until):
            slowly = stepwise and run.steps < SINGLE_STEPS
            # As on the page, the count of steps grows as the square of time.
            next_stop = (math.sqrt(run.steps) + math.sqrt(max(run.planned, run.steps)) / pictures) ** 2
            effort.advance(run, until, run.steps + 1 if slowly or not run.steps else math.floor(next_stop) + 1)
            if slowly and run.steps <= UNFOLDED_STEPS and (phases := run.method.phases):
                for moment in np.linspace(0, 1, phases * PICTURES_A_PHASE + 1)[1:].tolist():
                    camera.shoot(PHASE_SECONDS / PICTURES_A_PHASE, moment)
            elif not run.finished:
                camera.shoot(1 / SLOWEST_RATE if slowly else 0.0)
            if not run.steps:  # a slow model's first step was abandoned
                raise InputError("The first step of this run takes longer than an export may. Allow it more seconds.")
        return Take(value, camera.films(pictures))


class _Camera:
    """Pictures of a run under way stop once they have had half of its time."""

    def __init__(self, staging: Staging, job: Job, effort: Effort, until: float) -> None:
        self._staging, self._job, self._effort, self._left = staging, job, effort, (until - effort.seconds) / 2
        self._plots = [[plot_class(name)() for name in staging.plots] for _ in staging.veils]
        self._shots: list[list[Still]] = []

    def shoot(self, seconds: float, moment: float = 1.0) -> None:
        """With no `seconds`, the picture gets an equal share of the replay."""
        if self._left > 0:
            began = self._effort.seconds
            self._shots.append(self._stills(seconds, moment))
            self._left -= self._effort.seconds - began

    def _stills(self, seconds: float, moment: float) -> list[Still]:
        job, staging, stills = self._job, self._staging, []
        job.moment = moment
        result = job.thinned()
        drawable = staging.lab.drawable(job.problem, job.method)
        for hidden, plots in zip(staging.veils, self._plots, strict=True):
            frames = [
                frame_of(plot, result, hidden) if name in drawable else message("", "", "Not drawn at this setting")
                for name, plot in zip(staging.plots, plots, strict=True)
            ]
            stills.append(Still(frames, readouts(staging.lab, result, hidden), seconds))
        self._effort.pause()
        return stills

    def films(self, pictures: int) -> list[Film]:
        """Each ends on the run as it stands."""
        last = self._stills(0, 1.0)
        if any(frame.again_in for still in last for frame in still.frames):  # a new plot puts nothing off
            self._plots = [[type(plot)() for plot in plots] for plots in self._plots]
            last = self._stills(0, 1.0)
        timed, quick = ([shot for shot in self._shots if bool(shot[0].seconds) == kind] for kind in (True, False))
        quick = [quick[place] for place in _evenly(len(quick), min(len(quick), pictures))]
        each, films = min(REPLAY_SECONDS / max(len(quick), 1), 1 / SLOWEST_RATE), []
        result = self._job.result() if self._job.finished else None  # judging a run can take as long as the run did
        for place, hidden in enumerate(self._staging.veils):
            stills = [shot[place] for shot in timed] + [shot[place]._replace(seconds=each) for shot in quick]
            trusted, text = (unvouched(result) if hidden else result).verdict if result else (False, STOPPED_EARLY)
            films.append(Film([*stills, last[place]], ("withheld" if hidden else "good") if trusted else "doubt", text))
        return films


def label_of(value: float | None) -> str:
    return "auto" if value is None else f"{value:,.10g}"
