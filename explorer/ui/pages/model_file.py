"""Serving a user's model file, with pages that reload whenever it is saved."""

import re
import threading
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import panel as pn
import panel_material_ui as pmui
import param
from panel.custom import JSComponent

from explorer.core.lab import Lab
from explorer.core.workers import Workers
from explorer.errors import InputError
from explorer.models.files import models_among, names_defined_by
from explorer.ui.pages.pages import lab_page
from explorer.ui.pages.shell import error_page, page_query
from explorer.ui.panels.labs import lab_for
from explorer.ui.panels.lesson import lesson_html
from explorer.ui.running.compiling import is_compiling
from explorer.ui.running.keeper import Keeper, visitor_of
from explorer.ui.running.pace import Pace
from explorer.ui.running.stage import Stage

POLL_SECONDS = 0.3
ADVICE = "Save the file again, and this page will reload."
#: Running one changes which modules are loaded, and several files may be watched.
_running_a_file = threading.Lock()


class Reloader(JSComponent):
    stale = param.Integer(0, doc="It keeps counting, since a change is lost if it comes while the page is connecting.")

    _esm = """
    export function render({model}) {
      const check = () => model.stale && location.reload()
      model.on("stale", check)
      check()
    }
    """


class ModelFile:
    """A file that defines `lab`, `model` or `models`. It raises `InputError` if it is broken to begin with."""

    def __init__(self, path: str | Path, workers: Any = None) -> None:
        self.path, self._workers, self._keeper = Path(path), Workers.of(workers), Keeper()
        self._seen, self._versions = self._saved(), 0
        #: That of the first model, as last loaded.
        self.stage = self._load()

    def watch(self) -> None:
        """Loading runs the file, and compiles and times its models, which must not hold up the server."""

        def forever() -> None:
            while True:
                time.sleep(POLL_SECONDS)
                self.refresh()

        threading.Thread(target=forever, name="explorer-file", daemon=True).start()

    def refresh(self) -> None:
        """Load the file again if it has been saved. If it is broken, the last good version stays, with the fault."""
        if (saved := self._saved()) != self._seen:
            self._seen = saved
            try:
                self.stage = self._load()
            except Exception as error:  # timing a model may raise whatever the model does
                self.stage = replace(self.stage, fault=str(error) or repr(error))

    def page(self, gallery: bool = False) -> pmui.Page:
        """The lab for the file as it is now. If that is broken, a visitor with no run sees only what is wrong."""
        stage, reloader = self.stage, Reloader(width=0, height=0, margin=0)

        def check() -> None:
            reloader.stale += self.stage is not stage

        pn.state.add_periodic_callback(check, round(1000 * POLL_SECONDS))
        if stage.fault and not self._keeper.knows(visitor_of(pn.state.cookies)):
            page = error_page(self.path.name, "This model cannot be run.", stage.fault, ADVICE)
        else:
            name = wanted if (wanted := page_query().get("problem", "")) in stage.models else stage.name
            address = {"problem": name} if len(stage.models) > 1 else {}
            lab = stage.models.get(name, stage.lab)
            page = lab_page(replace(stage, name=name, lab=lab, address=address), gallery, keeper=self._keeper)
        page.header = [*page.header, reloader]
        return page

    def _saved(self) -> tuple[int, int] | None:
        try:
            status = self.path.stat()
        except OSError:  # some editors remove a file before they write it
            return None
        return status.st_mtime_ns, status.st_size

    def _load(self) -> Stage:
        with _running_a_file:
            defined, name, labs = names_defined_by(self.path), "", {}
        address = re.sub(r"[^a-z0-9]+", "-", self.path.stem.lower()).strip("-") or "lab"
        if isinstance(lab := defined.get("lab"), Lab):
            lab = self._completed(lab, address)
            models_among(defined, self.path)  # which tells them their file, for Copy as Python
        elif "lab" in defined and not {"model", "models"} & defined.keys():
            raise InputError(f"{self.path.name} must define lab = ex.Lab(...), with a capital L, not {lab!r:.80}.")
        else:
            models = models_among(defined, self.path)
            labs = {
                name: replace(lab_for(model), name=address, question=self.path.name + f": {name}" * (len(models) > 1))
                for name, model in models.items()
            }
            name, lab = next(iter(labs.items()))
        for each in (lab, *labs.values()):
            each.problem.call_seconds()
        is_compiling(*lab.opening())  # on a first start, this puts its method at the front of the queue
        self._versions += 1
        version = f"no. {self._versions}, loaded at {time.strftime('%H:%M')}"
        return Stage(lab, workers=self._workers, version=version, name=name, models=labs)

    def _completed(self, lab: Lab, address: str) -> Lab:
        """A file's own lab, once all that a page would meet later has been tried."""
        name = address if lab.name == lab.problem.key else lab.name
        if not re.fullmatch(r"[\w-]+", name, re.ASCII):
            raise InputError(f"A lab's name is its address, so it can hold only letters, digits and -, not {name!r}.")
        lab.check()  # even if it is one of ours, adapted
        Pace.named(lab.pace)
        lesson_html(lab.lesson)
        for settings in ({}, *(experiment.settings for experiment in lab.experiments)):
            lab.setup(settings)
        return replace(lab, name=name, thumbnail=lab.thumbnail or self.path.with_suffix(".png"))
