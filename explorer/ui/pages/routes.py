"""The addresses of the gallery and its labs, with any that a teacher has written."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from explorer.core.registry import LABS
from explorer.errors import InputError, unknown
from explorer.ui.pages.gallery import gallery_page
from explorer.ui.pages.model_file import ModelFile
from explorer.ui.pages.pages import lab_page
from explorer.ui.running.stage import Stage

#: The server's own addresses.
RESERVED = ("static", "components", "login", "logout", "ws", "metadata", "liveness")


def own_labs(paths: Sequence[str | Path], workers: Any = None) -> dict[str, ModelFile]:
    """Lab or model files by their names in an address, loaded and watched. A mistake in one raises `InputError`."""
    files: dict[str, ModelFile] = {}
    for path in paths:
        file = ModelFile(path, workers)
        if (name := file.stage.lab.name) in (*LABS, *files, *RESERVED):
            raise InputError(f"The address /{name} is taken. Rename {file.path.name}, or give its lab another name.")
        files[name] = file
    for file in files.values():
        for name in file.stage.lab.after:
            if name not in (*LABS, *files):
                raise InputError(f"In the `after` of {file.path.name}: {unknown('lab', name, (*files, *LABS))}")
    for file in files.values():
        file.watch()
    return files


def gallery_routes(workers: Any = None, own: dict[str, ModelFile] | None = None) -> dict[str, Callable[[], Any]]:
    """The gallery at ``/`` and each lab at ``/<its name>``. Any `own_labs` are its first chapter."""
    files = own or {}

    def gallery() -> Any:
        return gallery_page(workers, {name: file.stage.lab for name, file in files.items()})

    def page_of(name: str) -> Callable[[], Any]:
        if name in files:
            return lambda: files[name].page(gallery=True)
        return lambda: lab_page(Stage(LABS[name], workers=workers), gallery=True)

    return {"/": gallery} | {f"/{name}": page_of(name) for name in (*files, *LABS)}
