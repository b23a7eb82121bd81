"""`bayes-explorer serve`."""

import gc
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Mapping
from typing import Any

from explorer.core.workers import Workers
from explorer.errors import InputError
from explorer.ui.running.compiling import compile_in_background
from explorer.ui.serving.address import Address
from explorer.ui.serving.tidying import start_again_with_malloc


def execute(options: Namespace) -> None:
    for_class = any(option is not None for option in (options.host, options.url, options.password))
    if for_class and options.whole_process:
        start_again_with_malloc()
    address = Address.free("localhost" if options.host is None else options.host, options.port, options.url or "")
    gc.set_threshold(100_000, 2, 500)  # a full collection walks every library's objects, and costs several frames
    compile_in_background()
    from explorer.ui.serving.server import serve  # slow to import, so compiling gets a head start

    routes = _routes(options.file, options.gallery, Workers.of(options.scheduler or options.workers))
    serve(routes, address, browser=not options.no_browser, password=_password(options) if for_class else None)


def _password(options: Namespace) -> str:
    from explorer.ui.serving.login import made_up_password

    if (password := options.password or os.environ.get("BAYES_EXPLORER_PASSWORD")) is None:
        password = made_up_password()
        print(f"The class password is {password}", file=sys.stderr)
    return password


def _routes(file: str | None, labs: list[str], workers: Workers | None) -> Mapping[str, Callable[[], Any]]:
    from explorer.ui.pages.lecture_pages import lecture_routes
    from explorer.ui.pages.routes import own_labs

    if file is None or file.lower().endswith(".toml"):
        return lecture_routes(file, own_labs(labs, workers), workers)
    if labs:
        raise InputError(f"To show {file} in the gallery too, name it after --gallery.")
    return {"/": _page_of(file, workers)}


def _page_of(path: str, workers: Workers | None) -> Callable[[], Any]:
    from explorer.ui.pages.model_file import ModelFile
    from explorer.ui.pages.pages import lab_page
    from explorer.ui.panels.saved import stage_of_file
    from explorer.ui.running.keeper import Keeper

    if path.lower().endswith(".nc"):
        stage, keeper = stage_of_file(path, workers), Keeper()
        return lambda: lab_page(stage, keeper=keeper)
    file = ModelFile(path, workers)
    file.watch()
    return file.page
