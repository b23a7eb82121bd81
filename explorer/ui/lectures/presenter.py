"""Stepping through a lecture. Its place is in the address and its scenes in a file or the browser, never here."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import panel as pn
import panel_material_ui as pmui

from explorer.core.lab import Lab
from explorer.errors import InputError, unknown
from explorer.ui.lectures.clicker import TYPE_SCALE, Clicker
from explorer.ui.lectures.lecture import Lecture, naming
from explorer.ui.parts import fitting, style
from explorer.ui.running.scene import Scene

if TYPE_CHECKING:
    from explorer.ui.pages.dashboard import Dashboard

#: Entries of an address. The first two number a scene: of the server's lecture, or of the one that the browser keeps.
SERVED_SCENE, KEPT_SCENE, LARGE = "lecture-scene", "my-scene", "large-type"

WIDER_SIDEBAR = 44
NOTE = ".note { font-size: 16px; line-height: 1.25; max-height: 4.2lh; overflow: auto; overflow-wrap: anywhere; }"


@dataclass(frozen=True)
class Served:
    """The labs that a server has, each at its name, and any lecture as its file now stands."""

    labs: Mapping[str, Lab]
    lecture: Callable[[], Lecture] = Lecture


#: Set while a page is being built.
SERVED: ContextVar[Served | None] = ContextVar("served", default=None)


def scene_address(scene: Scene, source: str, number: int, large: bool = True) -> str:
    entries = scene.to_query(), f"{source}={number}", f"{LARGE}=1" * large
    return f"./{quote(scene.lab, safe='')}?{'&'.join(filter(None, entries))}"


class Presenter:
    """`bar` holds the note. With no lecture, a clicker in large type only reveals the exact answer, or hides it."""

    def __init__(self, page: "Dashboard", query: Mapping[str, str]) -> None:
        self._page = page
        self.served = SERVED.get() or Served({page.session.lab.name: page.session.lab})
        self.kept = Lecture()
        self.on_kept: Callable[[], None] = lambda: None
        self._source, self._number = "", 0
        self._lecture = Lecture()
        self.clicker = Clicker(self._pressed, self._found_in_browser)
        self.note = style.html("", NOTE, live=True, align="center", margin=(4, 10))
        self.count = style.html(sizing_mode=None, align="center", styles={"white-space": "nowrap", "flex": "none"})
        self.bar = pn.Row(
            self.note,
            self._icon("chevron_left", "Previous scene", lambda: self.step(-1)),
            self.count,
            self._icon("chevron_right", "Next scene", lambda: self.step(1)),
            self._icon("close", "End the lecture", self.end),
            sizing_mode="stretch_width",
            min_height=44,
            margin=(4, 0, 2, 0),
            visible=False,
            styles=style.CARD | {"flex": "none", "border-left": "5px solid var(--mui-palette-primary-main)"},
        )
        for source in SERVED_SCENE, KEPT_SCENE:
            with suppress(KeyError, ValueError):
                self._number, self._source = int(query[source]), source
        self.set_large(query.get(LARGE) == "1")

    def _icon(self, icon: str, name: str, action: Callable[[], Any]) -> pmui.IconButton:
        return pmui.IconButton(
            icon=icon, description=name, size="small", color="default", margin=0, align="center",
            on_click=lambda _: self._page.attempt(action),
        )  # fmt: skip

    @property
    def large(self) -> bool:
        return self.clicker.scale != 1

    def set_large(self, large: bool) -> None:
        self.clicker.scale = TYPE_SCALE if large else 1.0
        self._page.board.set_large(large)
        self._show()

    def follow_type(self, shell: pmui.Page) -> None:
        """In large type the knobs need the room of the descriptions, and the header's links keep only their icons."""
        width, links = shell.sidebar_width, [(link, link.sx) for link in self._page.links]

        def fit(*_: Any) -> None:
            shell.sidebar_width = width + WIDER_SIDEBAR * self.large
            for chooser in self._page.sidebar.problem, self._page.sidebar.method:
                chooser.about.styles = {"display": "none" if self.large else ""}
            for link, sx in links:
                link.sx = sx | (sx[fitting.NARROW] if self.large else {})

        self.clicker.param.watch(fit, "scale")
        fit()

    def address(self) -> list[str]:
        return [f"{self._source}={self._number}"] * bool(self._source) + [f"{LARGE}=1"] * self.large

    def resume(self) -> None:
        """Take up the server's lecture, if the address names it. The browser's comes once the page has loaded."""
        if self._source == SERVED_SCENE:
            self._take_up(self.served.lecture())

    def _take_up(self, lecture: Lecture) -> None:
        self._lecture = lecture
        if self._scene is None:  # the link came from another server or browser
            self._source = ""
        self._show()

    @property
    def _scene(self) -> Scene | None:
        scenes = self._lecture.scenes
        return scenes[self._number - 1] if self._source and 1 <= self._number <= len(scenes) else None

    def _pressed(self, step: int) -> bool:
        self._page.attempt(lambda: self.step(step))
        return not self._page.frames.link.destination

    def step(self, step: int) -> None:
        """A clicker has only two buttons, so revealing a hidden answer is a step of its own."""
        scene, board = self._scene, self._page.board
        if step > 0 and board.hidden:
            board.hide_exact(False)
        elif step < 0 and not board.hidden and (scene is None or scene.hide_exact):
            board.hide_exact(True)
        elif scene and 1 <= self._number + step <= len(self._lecture.scenes):
            self.go(self._source, self._number + step, self.large)

    def go(self, source: str, number: int, large: bool = True) -> None:
        """A scene of this lab replaces the run. Any other is a page of its own."""
        lecture = self.served.lecture() if source == SERVED_SCENE else self.kept
        if not 1 <= number <= len(lecture.scenes):
            raise InputError(f"The lecture has no scene {number}.")
        scene, here = lecture.scenes[number - 1], self._page.session.lab.name
        if scene.lab != here and scene.lab in self.served.labs:
            self._page.frames.link.destination = scene_address(scene, source, number, large)
            return
        self._lecture, self._source, self._number = lecture, source, number  # so that a bad scene can be stepped over
        self.set_large(large)
        with naming(f"Scene {number}"):
            if scene.lab != here:
                raise unknown("lab", scene.lab, self.served.labs)
            self._page.show_scene(scene)

    def end(self) -> None:
        self._source = ""
        self.set_large(False)

    def keep(self, lecture: Lecture) -> None:
        """Have the browser keep it, as long as it could be read again."""
        text = lecture.to_toml()
        self._adopt(Lecture.parse(text.encode()))
        self.clicker.keep(text)

    def _found_in_browser(self, text: str) -> None:
        try:
            self._adopt(Lecture.parse(text.encode(errors="replace")))
        except InputError as error:
            self._page.refuse(f"The scenes that this browser keeps cannot be read. {error}")

    def _adopt(self, kept: Lecture) -> None:
        self.kept = kept
        if self._source == KEPT_SCENE:
            self._take_up(kept)
        self.on_kept()

    def _show(self) -> None:
        scene = self._scene
        self.bar.visible, self.clicker.listening = bool(self._source), bool(self._source) or self.large
        self.note.object = f'<div class="note">{escape(scene.note if scene else "")}</div>'
        self.count.object = f'<span class="muted">{self._number} / {len(self._lecture.scenes)}</span>' * bool(scene)
