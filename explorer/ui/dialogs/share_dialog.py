"""The dialog from which a run leaves the page: as figures, tables, a report or a file."""

from collections.abc import Callable

import panel as pn
import panel_material_ui as pmui

from explorer.core.plotting import Listed, plot_class, plot_name
from explorer.errors import InputError
from explorer.ui.content.exports import File, RunFiles
from explorer.ui.panels.board import Board
from explorer.ui.panels.opener import Opener
from explorer.ui.parts import style
from explorer.ui.parts.downloads import DOWNLOAD, Downloads, LongDownload
from explorer.ui.parts.frames import Frames
from explorer.ui.parts.widgets import button
from explorer.ui.replay.document import SECONDS, scene_html
from explorer.ui.replay.exporting import staging
from explorer.ui.replay.recording import sliders
from explorer.ui.running.chosen import Chosen
from explorer.ui.running.effort import Effort
from explorer.ui.running.scene import Scene
from explorer.ui.running.session import Session

REPLAY = (
    "This scene, to replay anywhere",
    f"One HTML file that needs no server. It takes up to {SECONDS:g} seconds of work to run along the slider.",
)
OPENING = "Another run", "A .nc file from this page, a script or the command."


class ShareDialog:
    def __init__(
        self,
        session: Session,
        frames: Frames,
        dialog: pmui.Dialog,
        opens_runs: bool,
        scene: Callable[[], Scene],
        board: Board,
    ) -> None:
        self._session, self._dialog, self._scene, self._board = session, dialog, scene, board
        self._plots: dict[str, Listed] = {}
        self.downloads = downloads = Downloads(frames)
        self.plot = pmui.Select(label="Plot", size="small", width=230, margin=(4, 6, 4, 0), align="center")
        figure = downloads.figure_button(self._files, lambda: self._plots[self.plot.value])
        self.groups = downloads.button("Groups as CSV", lambda: self._files().partition)
        self.labels = downloads.button("Labels as PNG", lambda: self._files().segmentation)
        self.slider = pmui.Select(label="Slider", size="small", width=230, margin=(4, 6, 4, 0), align="center")
        self.replay = LongDownload(session, frames, lambda busy: setattr(export, "disabled", busy))
        export = button("Scene as HTML", lambda: self.replay.start(self._exporter), **DOWNLOAD)
        self.replay.panel.margin = (0, 8)
        dialog[0].objects = [
            *_section(
                "A figure",
                "PDF and SVG are vector files, with text at its printed size.",
                self.plot,
                downloads.format,
                downloads.width,
                figure,
            ),
            *_section(
                "The numbers",
                "From every draw that the run holds, with any warnings.",
                downloads.button("Draws as CSV", lambda: self._files().draws),
                downloads.button("Summary as CSV", lambda: self._files().summary_csv),
                downloads.button("Summary as LaTeX", lambda: self._files().summary_latex),
                self.groups,
                self.labels,
            ),
            *_section(
                "The whole run",
                "The report has plots, checks, citations and the script. The run opens here or in ArviZ.",
                downloads.button("Report as HTML", lambda: self._files().report),
                downloads.button("Run as netCDF", lambda: self._files().run),
            ),
            *(() if session.stage.frozen else (*_section(*REPLAY, self.slider, export), self.replay.panel)),
            *(
                _section(*OPENING, Opener(frames, session.stage.workers, new_tab=True, margin=0).panel)
                if opens_runs
                else ()
            ),
            pn.Row(downloads.note, sizing_mode="stretch_width", min_height=24, margin=(4, 8)),
        ]

    def _files(self) -> RunFiles:
        return RunFiles(self._session, self._board.hidden)

    def open(self, plot: Listed) -> None:
        """`plot` is the one to offer first."""
        job = self._session.job
        view = job.method.view_of(job.problem)
        self.groups.visible, self.labels.visible = view.has_partition, view.has_segmentation
        others = () if self._session.stage.frozen else job.method.plots_for(job.problem)
        listed = (*self._session.lab.drawable(job.problem, job.method), *others)
        self._plots = {plot_name(each): each for each in listed}
        titles = {name: plot_class(each).title for name, each in self._plots.items()}
        options = {
            title + f" ({name})" * (list(titles.values()).count(title) > 1): name for name, title in titles.items()
        }
        self.plot.param.update(options=options, value=plot_name(plot if plot in listed else listed[0]))
        offered = {} if self._session.stage.frozen else sliders(self._session.lab, job.problem, job.method)
        options = {parameter.label: name for name, parameter in offered.items()} | {"No slider": ""}
        if options != self.slider.options:
            self.slider.param.update(options=options, value=next(iter(options.values())))
        self.downloads.note.object, self._dialog.open = "", True

    def _exporter(self) -> Callable[[Effort], File]:
        session, board, job = self._session, self._board, self._session.job
        if not job.begun or session.outdated(job):
            raise InputError("Run this scene first.")
        session.check_stored(job.problem, job.method)
        shown = Chosen(job.problem, job.method, job.seed), board.pinned
        staged, stem = (
            staging(session.lab, self._scene(), *shown, self.slider.value, board.dark),
            RunFiles(session).stem,
        )
        return lambda effort: File.of(f"{stem}-scene", "html", scene_html(staged, effort))


def _section(title: str, about: str, *controls: pn.viewable.Viewable) -> list[pn.viewable.Viewable]:
    heading = style.html(f"<b>{title}</b>{style.paragraphs(about, css='muted')}", margin=(8, 8, 2, 8))
    return [heading, pn.Row(*controls, sizing_mode="stretch_width", margin=(0, 8, 6, 8))]
