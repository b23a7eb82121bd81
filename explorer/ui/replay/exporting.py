"""`ex.export`: a scene, from a script or from the page, as a file that replays."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from explorer.core.lab import Lab
from explorer.core.plotting import Listed, plot_name
from explorer.core.registry import LABS
from explorer.core.result import Result
from explorer.core.settings import checked_integer, to_text
from explorer.core.writing import Destination, format_of, write_whole
from explorer.errors import InputError, unknown
from explorer.ui.content import students
from explorer.ui.panels.board import SUMMARY, SUPPORTS
from explorer.ui.replay.document import POSITIONS, SECONDS, scene_html
from explorer.ui.replay.recording import Staging, chosen_slider
from explorer.ui.running.chosen import Chosen
from explorer.ui.running.effort import Effort
from explorer.ui.running.links import from_query
from explorer.ui.running.pace import Pace
from explorer.ui.running.scene import Pin, Scene


def export(
    scene: Lab | Scene | str,
    path: Destination,
    *,
    settings: Mapping[str, Any] | None = None,
    pin: Mapping[str, Any] | None = None,
    note: str | None = None,
    hide_exact: bool | None = None,
    slider: str | None = None,
    positions: int = POSITIONS,
    seconds: float = SECONDS,
    dark: bool = False,
    lab: Lab | None = None,
) -> None:
    """Write a scene as one HTML file that replays with no server and no internet.

    Parameters
    ----------
    scene
        A lab, a built-in lab's name, a link copied from the page, or a lecture's scene. A link is read, never opened.
    settings, pin
        Changes by bare name, as in a link: for the run, and for a run to keep in grey behind it.
    note, hide_exact
        Words to show above the plots, and whether the exact answer waits for a button. By default, the scene's.
    slider
        The setting to precompute, or "" for none. By default, the first of the lab's knobs that has a slider.
    positions, seconds
        The most places on that slider, and about the most time to take. Dear runs get fewer places, or stop early.
    lab
        The lab that a link or a scene belongs to, if it is not built in.
    """
    format_of(path, ("html", "htm"))
    checked_integer("positions", positions, 1)
    if not seconds > 0:
        raise InputError(f"seconds must be above 0, not {seconds!r}.")
    if isinstance(scene, Lab):
        lab, scene = scene, Scene(scene.name)
    elif isinstance(scene, str):
        link = urlsplit(scene)
        query = dict(parse_qsl(link.query, keep_blank_values=True))
        scene, dark = (
            Scene.from_query(link.path.rstrip("/").rpartition("/")[2], query),
            dark or query.get("theme") == "dark",
        )
    changes: dict[str, Any] = {"note": note, "hide_exact": hide_exact, "pin": None if pin is None else Pin(_texts(pin))}
    scene = replace(
        scene,
        settings={**scene.settings, **_texts(settings or {})},
        **{name: value for name, value in changes.items() if value is not None},
    )
    lab = lab or LABS[scene.lab]
    if student := scene.settings.get(students.ENTRY):
        from explorer.studies.homework.assignment import homework

        lab = homework(lab, student).lab
    chosen = _chosen(lab, scene.settings, settings or {})
    pinned = (
        Effort().repeat(_chosen(lab, scene.pin.settings, pin or {}), scene.pin.steps, seconds) if scene.pin else None
    )
    write_whole(path, scene_html(staging(lab, scene, chosen, pinned, slider, dark), Effort(), positions, seconds))


def staging(lab: Lab, scene: Scene, chosen: Chosen, pinned: Result | None, slider: str | None, dark: bool) -> Staging:
    """The scene gives the view. The rest are given as they are, since a page's data may be in no link."""
    problem, method, seed = chosen
    plots, slider = _plots(lab, scene, lab.drawable(problem, method)), chosen_slider(lab, problem, method, slider)
    stepwise = Pace.named(scene.pace or lab.pace) is Pace.STEP_BY_STEP
    return Staging(lab, problem, method, seed, plots, slider, pinned, scene.hide_exact, scene.note, dark, stepwise)


def _plots(lab: Lab, scene: Scene, drawable: list[Listed]) -> tuple[Listed, ...]:
    supports = [plot for plot in lab.plots[1 : 1 + SUPPORTS] if plot in drawable]
    by_name = {plot_name(plot): plot for plot in drawable}
    if scene.plot not in (*by_name, "", SUMMARY):
        raise unknown("plot", scene.plot, by_name)
    lead = by_name.get(scene.plot) or next((plot for plot in drawable if plot not in supports), drawable[0])
    return (lead,) if scene.enlarged else tuple(dict.fromkeys([lead, *supports]))


def _texts(settings: Mapping[str, Any]) -> dict[str, str]:
    return {name: to_text(value) for name, value in settings.items()}


def _chosen(lab: Lab, texts: Mapping[str, str], given: Mapping[str, Any]) -> Chosen:
    """A script's own values are taken as they are, so they may be tables, and a misspelt name is refused."""
    chosen = {name: text for name, text in texts.items() if name not in given or name in ("problem", "method")}
    own = {name: value for name, value in given.items() if name != students.ENTRY}
    return Chosen.of(lab, from_query(lab, chosen) | own)
