"""A lecture is a list of scenes, kept as TOML. It is only ever read as data."""

import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import tomlkit

from explorer.core.lab import Lab
from explorer.core.plotting import plot_name
from explorer.core.settings import to_text
from explorer.datasets.lines import decode
from explorer.datasets.phrases import printable
from explorer.errors import InputError, unknown
from explorer.ui.panels.board import SUMMARY
from explorer.ui.running.chosen import Chosen, same_data
from explorer.ui.running.links import chosen_by
from explorer.ui.running.pace import Pace
from explorer.ui.running.scene import Pin, Scene

MOST_BYTES, MOST_SCENES, MOST_SETTINGS, MOST_CHARACTERS = 250_000, 200, 200, 600
KINDS = {str: "text in quotes", bool: "true or false", int: "a whole number", dict: "a table, such as { seed = 2 }"}
ENTRIES = {
    "lab": str,
    "note": str,
    "settings": dict,
    "pin": dict,
    "pin_steps": int,
    "plot": str,
    "enlarged": bool,
    "pace": str,
    "hide_exact": bool,
}
#: The parser's time and memory grow as the square of a dotted name's parts.
_LONG_PATH = re.compile(r"""(\.[ \t]*+([\w-]++|'[^'\n]*+'|"([^"\\\n]|\\.)*+")[ \t]*+){16}""")


@dataclass(frozen=True)
class Lecture:
    title: str = ""
    scenes: tuple[Scene, ...] = ()

    @classmethod
    def parse(cls, content: bytes) -> "Lecture":
        """Its form is checked here, and its labs and settings by `check`."""
        if len(content) > MOST_BYTES:
            raise InputError(f"A lecture file can be at most {MOST_BYTES // 1000} kB.")
        document = _document(content)
        for name in document.keys() - {"title", "scene"}:
            raise unknown("entry", name[:40], ("title", "scene"))
        tables = document.get("scene", [])
        if not (isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
            raise InputError("Each scene must begin with a line that says [[scene]], in double brackets.")
        if len(tables) > MOST_SCENES:
            raise InputError(f"A lecture can have at most {MOST_SCENES} scenes, not {len(tables):,}.")
        scenes = []
        for number, table in enumerate(tables, 1):
            with naming(f"Scene {number}"):
                scenes.append(_scene(table))
        return cls(_words("title", _of_kind("title", document.get("title", ""), str)), tuple(scenes))

    def check(self, labs: Mapping[str, Lab], give_way: Callable[[], None] = lambda: None) -> None:
        """Raise `InputError` for the first scene that these labs could not show. Nothing is run."""
        if not self.scenes:
            raise InputError("It has no scenes. Each begins with a line that says [[scene]].")
        for number, scene in enumerate(self.scenes, 1):
            give_way()  # a problem checks itself by making its data
            with naming(f"Scene {number}"):
                if scene.lab not in labs:
                    raise unknown("lab", scene.lab, labs)
                _check_scene(scene, labs[scene.lab])

    def to_toml(self) -> str:
        entries = {"title": self.title, "scene": [_table(scene) for scene in self.scenes]}
        return tomlkit.dumps({name: value for name, value in entries.items() if value})


@contextmanager
def naming(culprit: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{culprit}: {error}") from None


def _document(content: bytes) -> dict[str, Any]:
    text = decode(content, "The lecture").removeprefix("\ufeff")
    if _LONG_PATH.search(text):
        raise InputError("This is not a lecture: a name in it has too many dots.")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError("This is not a lecture: its brackets are nested too deeply.") from None
    except ValueError as error:
        line = re.search(r"at line (\d+)", str(error))
        before = text.split("\n")[: int(line[1]) if line else None]
        number = sum(each.lstrip().startswith("[[scene") for each in before)
        raise InputError(f"Scene {number}: " * bool(number) + f"This is not valid TOML. {error}.") from None


def _of_kind(name: str, value: Any, kind: type) -> Any:
    if type(value) is not kind:
        raise InputError(f"{name} must be {KINDS[kind]}, not {value!r:.40}.")
    return value


def _words(name: str, text: str) -> str:
    if len(text := printable(text)) > MOST_CHARACTERS:
        raise InputError(f"{name} can have at most {MOST_CHARACTERS} characters, not {len(text):,}.")
    return text


def _scene(table: dict[str, Any]) -> Scene:
    entries: dict[str, Any] = {}
    for name, value in table.items():
        if name not in ENTRIES:
            raise InputError(f"{unknown('entry', name[:40], ENTRIES)} A lab's own settings go in `settings`.")
        _of_kind(name, value, ENTRIES[name])
        entries[name] = _words(name, value) if isinstance(value, str) else value
    if not entries.get("lab"):
        raise InputError('It needs a lab, as in lab = "first-steps".')
    settings, pinned, steps = entries.pop("settings", {}), entries.pop("pin", None), entries.pop("pin_steps", None)
    if steps is not None and (pinned is None or not 0 <= steps < 2**63):
        raise InputError("pin_steps must be a count of steps, beside a pin.")
    return Scene(settings=_texts(settings), pin=None if pinned is None else Pin(_texts(pinned), steps), **entries)


def _texts(settings: dict[str, Any]) -> dict[str, str]:
    if len(settings) > MOST_SETTINGS:
        raise InputError(f"It can have at most {MOST_SETTINGS} settings.")
    for name, value in settings.items():
        if not all(isinstance(item, str | int | float) for item in (value if isinstance(value, list) else [value])):
            advice = " A name with a dot needs quotes." * isinstance(value, dict)
            raise InputError(f"{name[:40]} must be a number, text, true, false or a list of those.{advice}")
    return {name: to_text(value) for name, value in settings.items()}


def _check_scene(scene: Scene, lab: Lab) -> None:
    problem, method, _ = _strictly(lab, scene.settings)
    plots = [*map(plot_name, lab.drawable(problem, method)), SUMMARY]
    if scene.plot and scene.plot not in plots:
        raise unknown("plot", scene.plot, plots)
    Pace.named(scene.pace or lab.pace)
    if scene.pin:
        with naming("pin"):
            if not same_data(problem, _strictly(lab, scene.pin.settings)[0]):
                raise InputError("It must have the scene's problem and data, so repeat the settings that choose them.")


def _strictly(lab: Lab, settings: Mapping[str, str]) -> Chosen:
    """A link may have other entries, but in a file they are mistakes."""
    problem, method = lab.opening(settings.get("problem"), settings.get("method"))
    known = ["problem", "method", "seed", *problem.declared(), *method.declared()]
    for name in settings:
        if name not in known:
            raise unknown("setting", name[:40], known)
    return chosen_by(lab, settings)


def _table(scene: Scene) -> dict[str, Any]:
    entries = vars(scene) | {"settings": _inline(scene.settings)}
    table = {name: entries[name] for name in ENTRIES if name != "pin" and entries.get(name)}
    if scene.pin:
        table["pin"] = _inline(scene.pin.settings)
        table |= {} if scene.pin.steps is None else {"pin_steps": scene.pin.steps}
    return table


def _inline(settings: Mapping[str, str]) -> Any:
    table = tomlkit.inline_table()
    table.update({name: _typed(text) for name, text in settings.items()})
    return table


def _typed(text: str) -> Any:
    """Numbers and switches go without quotes, where that loses nothing."""
    for kind in int, float:
        with suppress(ValueError):
            if to_text(number := kind(text)) == text:
                return number
    return {"true": True, "false": False}.get(text, text)
