"""The dialog in which scenes are collected, put in order, saved and presented."""

from collections.abc import Callable
from dataclasses import replace
from html import escape
from typing import TYPE_CHECKING, Any

import panel as pn
import panel_material_ui as pmui

from explorer.datasets.phrases import printable
from explorer.errors import InputError
from explorer.ui.content.exports import File
from explorer.ui.lectures.lecture import MOST_BYTES, Lecture, naming
from explorer.ui.lectures.presenter import KEPT_SCENE, SERVED_SCENE, Presenter
from explorer.ui.lectures.scene_list import SceneList
from explorer.ui.parts import style
from explorer.ui.parts.file_button import FileButton, Upload
from explorer.ui.parts.widgets import Box, Listener, button
from explorer.ui.running.effort import taking_turns
from explorer.ui.running.links import private_settings
from explorer.ui.running.scene import Scene

if TYPE_CHECKING:
    from explorer.ui.pages.dashboard import Dashboard

KEYS = "A clicker, or Page Down and Page Up, steps through scenes. It first reveals a hidden answer."
KEPT = "This browser keeps them as you go from lab to lab. Download them to keep them for good."
ROW = {"sizing_mode": "stretch_width", "margin": (2, 8), "styles": {"flex-wrap": "wrap", "gap": "6px"}}


def about(scene: Scene) -> str:
    settings = [f"{name} {text}" for name, text in scene.settings.items() if (name, text) != ("seed", "1")]
    view = [scene.plot, scene.pace.lower(), "with a pin" * bool(scene.pin), "exact answer hidden" * scene.hide_exact]
    return ", ".join(filter(None, [*settings, *view])) or "opening settings"


class LectureDialog(Listener):
    def __init__(self, page: "Dashboard", presenter: Presenter, dialog: pmui.Dialog) -> None:
        super().__init__()
        self._page, self._presenter, self._dialog = page, presenter, dialog
        self._earlier: list[Lecture] = []
        self.large = pmui.Switch(label="Large type", margin=(0, 16, 0, 0))
        self.hide = pmui.Switch(label="Hide the exact answer", margin=0)
        self.listen(self.large, lambda large: page.attempt(lambda: presenter.set_large(large)))
        self.listen(self.hide, lambda hidden: page.attempt(lambda: page.board.hide_exact(hidden)))
        self.note = Box("Note for this scene")
        self.add = self._button("Add this scene", "add", self._add, variant="contained")
        self.scenes = SceneList(lambda *action: self._attempt(lambda: self._edit(*action)))
        self.present = self._button("Present", "play_arrow", lambda: self._go(KEPT_SCENE, 1))
        self.download = self._button("Download", "download", self._download)
        self.clear = self._button("Remove all", "delete", lambda: self._keep(Lecture()))
        self.undo = self._button("Undo", "undo", lambda: presenter.keep(self._earlier.pop()))
        self.file = FileButton(
            MOST_BYTES,
            self._uploaded,
            self._refuse,
            label="Open a lecture",
            variant="outlined",
            size="small",
            margin=0,
            align="center",
        )
        self.outcome = style.html(live=True, margin=(6, 8, 0, 8), min_height=20)
        self._served_title = style.html(align="center")
        self._served = pn.Row(
            self._served_title,
            self._button("Start", "play_arrow", lambda: self._go(SERVED_SCENE, 1)),
            self._button("Edit a copy", "edit", lambda: self._keep(presenter.served.lecture())),
            **ROW,
        )
        dialog[0].objects = [
            pn.Row(self.large, self.hide, **ROW),
            style.html(style.paragraphs(KEYS, css="muted"), margin=(0, 8, 4, 8)),
            self._served,
            style.html(f"<b>Your scenes</b>{style.paragraphs(KEPT, css='muted')}", margin=(8, 8, 0, 8)),
            pn.Row(self.note, self.add, **ROW),
            self.scenes,
            pn.Row(self.present, self.download, self.file, self.clear, self.undo, **ROW),
            self.outcome,
        ]
        presenter.on_kept = self._show

    def _button(self, label: str, icon: str, action: Callable[[], Any], variant: str = "outlined") -> pmui.Button:
        return button(label, lambda: self._attempt(action), icon=icon, variant=variant, margin=0)

    def _attempt(self, action: Callable[[], Any]) -> None:
        self.outcome.object = ""
        try:
            action()
        except InputError as error:
            self._refuse(str(error))

    def _refuse(self, message: str) -> None:
        self.outcome.object = style.status(message, "error")

    def open(self) -> None:
        with self.muted():
            self.large.value, self.hide.value = self._presenter.large, self._page.board.hidden
        self._served.visible = False
        self._attempt(self._show_served)
        self._show()
        self._dialog.open = True

    def _show_served(self) -> None:
        lecture = self._presenter.served.lecture()
        self._served_title.object = f"<b>{escape(lecture.title)}</b> is this server's lecture."
        self._served.visible = bool(lecture.scenes)

    def _show(self) -> None:
        scenes = self._presenter.kept.scenes
        self.scenes.rows = [[f"{n}. {scene.lab}: {about(scene)}", scene.note] for n, scene in enumerate(scenes, 1)]
        self.present.disabled = self.download.disabled = self.clear.disabled = not scenes
        self.undo.disabled = not self._earlier

    def _keep(self, lecture: Lecture) -> None:
        before = self._presenter.kept
        self._presenter.keep(lecture)
        self._earlier, self.undo.disabled = [*self._earlier[-19:], before], False

    def _add(self) -> None:
        session, kept = self._page.session, self._presenter.kept
        if session.stage.address or private_settings(session.lab, session.problem, session.method):
            raise InputError(
                "A scene holds only settings, so it cannot have uploaded data, a student's own, or one of a file's "
                "several models. Put them in a lab of your own, and serve that beside the lecture."
            )
        self._keep(replace(kept, scenes=(*kept.scenes, replace(self._page.scene(), note=printable(self.note.text)))))
        self.note.put("")

    def _edit(self, action: str, place: int, text: str) -> None:
        scenes = list(self._presenter.kept.scenes)
        if action == "show":
            self._go(KEPT_SCENE, place + 1, self._presenter.large)
            return
        scene = scenes.pop(place)
        if action != "remove":
            shift = {"up": -1, "down": 1}.get(action, 0)
            scenes.insert(max(0, place + shift), replace(scene, note=printable(text)))
        self._keep(replace(self._presenter.kept, scenes=tuple(scenes)))

    def _go(self, source: str, number: int, large: bool = True) -> None:
        self._dialog.open = False
        self._page.attempt(lambda: self._presenter.go(source, number, large))

    def _download(self) -> None:
        self._page.frames.link.download(File.of("lecture", "toml", self._presenter.kept.to_toml()).packed())

    def _uploaded(self, upload: Upload) -> None:
        self.outcome.object = style.status("Checking the scenes…")

        def read() -> Lecture:
            with naming(upload.name):
                lecture = Lecture.parse(bytes(upload.content))
                with taking_turns(self._page.session.share, lambda: self._page.frames.closed) as effort:
                    lecture.check(self._presenter.served.labs, effort.pause)
            return lecture

        self._page.frames.errand(read, lambda outcome: self._attempt(lambda: self._keep(outcome())))
