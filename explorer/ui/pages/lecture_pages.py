"""Serving a lecture file beside the labs, with a page that lists its scenes."""

from collections.abc import Callable, Mapping
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import panel_material_ui as pmui

from explorer.core.lab import Lab
from explorer.core.registry import LABS
from explorer.core.stopping import holding
from explorer.errors import InputError
from explorer.ui.lectures.lecture import MOST_BYTES, Lecture, naming
from explorer.ui.lectures.presenter import SERVED, SERVED_SCENE, Served, scene_address
from explorer.ui.pages.model_file import ModelFile
from explorer.ui.pages.routes import gallery_routes
from explorer.ui.pages.shell import PROSE, error_page, page_shell
from explorer.ui.parts import style

GALLERY = "all_labs"
CONTENTS = """
h1 { font-size: 34px; line-height: 1.2; margin: 0 0 14px; }
.start { display: inline-block; margin: 0 18px 10px 0; padding: 8px 20px; border-radius: 8px; text-decoration: none;
         color: var(--mui-palette-background-paper); background: var(--mui-palette-primary-main); font-weight: 500; }
ol { padding-left: 2em; max-width: 52em; }
li { padding: 8px 0 4px 6px; overflow-wrap: anywhere; }
"""


class LectureFile:
    """It is read again whenever it has changed, so that a teacher can edit it while it is served."""

    def __init__(self, path: str | Path, labs: Mapping[str, Lab]) -> None:
        self._path, self._labs = Path(path), labs
        self._checked: tuple[bytes, Lecture] | None = None

    def read(self) -> Lecture:
        with naming(self._path.name):
            try:
                with self._path.open("rb") as file:
                    content = file.read(MOST_BYTES + 1)
            except OSError as error:
                raise InputError(f"It cannot be read: {error.strerror}.") from None
            if not self._checked or self._checked[0] != content:
                lecture = Lecture.parse(content)
                lecture.check(self._labs)
                self._checked = content, Lecture(lecture.title or self._path.stem, lecture.scenes)
        return self._checked[1]


class LabsByName(Mapping[str, Lab]):
    """Each is imported only if a scene needs it."""

    def __init__(self, own: Mapping[str, ModelFile]) -> None:
        self._own, self._names = own, [*own, *LABS]

    def __getitem__(self, name: str) -> Lab:
        return self._own[name].stage.lab if name in self._own else LABS[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Any:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def lecture_routes(
    path: str | Path | None, own: dict[str, ModelFile] | None = None, workers: Any = None
) -> dict[str, Callable[[], Any]]:
    """The gallery's routes, among whose labs a lecture can step. A lecture file takes the gallery's place at ``/``.

    A mistake in the file raises `InputError`.
    """
    routes, served = gallery_routes(workers, own), Served(LabsByName(own or {}))
    if path is not None:
        served = Served(served.labs, LectureFile(path, served.labs).read)
        served.lecture()
        routes |= {"/": partial(_contents_page, served), f"/{GALLERY}": routes["/"]}

    def knowing(page: Callable[[], Any]) -> Callable[[], Any]:
        def build() -> Any:
            with holding(SERVED, served):
                return page()

        return build

    return {address: knowing(page) for address, page in routes.items()}


def _contents_page(served: Served) -> pmui.Page:
    try:
        lecture = served.lecture()
    except InputError as error:
        return error_page("bayes-explorer", "The lecture cannot be shown.", str(error), "Mend the file, and reload.")
    scenes = "".join(
        f'<li><a href="{escape(scene_address(scene, SERVED_SCENE, number, large=False))}">'
        f"{escape(served.labs[scene.lab].question)}</a>{style.paragraphs(scene.note, css='muted')}</li>"
        for number, scene in enumerate(lecture.scenes, 1)
    )
    start = f'<a class="start" href="{escape(scene_address(lecture.scenes[0], SERVED_SCENE, 1))}">Present</a>'
    markup = f'<h1>{escape(lecture.title)}</h1>{start}<a href="./{GALLERY}">All the labs</a><ol>{scenes}</ol>'
    contents = style.html(f'<div class="prose">{markup}</div>', PROSE, CONTENTS)
    return page_shell(title="bayes-explorer", site_url="", main=[contents])
