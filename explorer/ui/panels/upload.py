"""The dialog in which a user uploads or pastes a table, sees how it was read, and chooses columns."""

from collections.abc import Callable
from functools import partial
from html import escape

import panel_material_ui as pmui

from explorer.core.problem import Problem
from explorer.datasets import Table, parse_table
from explorer.datasets.apart import apart
from explorer.datasets.limits import MB
from explorer.errors import InputError
from explorer.ui.content.own_data import Trial, choosable, first_trial, latest, named_columns, takes_grid, trial
from explorer.ui.parts import style
from explorer.ui.parts.file_button import FileButton, Upload, file_limits, within_limits
from explorer.ui.parts.widgets import FEW_CHIPS, SMALL_AND_WIDE, Errand, Listener, button, dialog
from explorer.ui.running import limits

HINT = (
    "CSV, TSV, whitespace-separated or Excel, up to {megabytes:g} MB and {cells:,} cells. "
    "The data stay in the server's memory, and no other visitor sees them."
)
GRID_HINT = (
    "Or an image such as a PNG or JPEG, whose transparent pixels are left out. A table has a label in each cell."
)
PREVIEW_ROWS, PREVIEW_COLUMNS = 5, 10


class UploadDialog(Listener):
    """`problem` gives the one on show, which decides what can be made of a table. `use` takes what was made."""

    def __init__(self, problem: Callable[[], Problem], use: Callable[[Problem], None], errand: Errand) -> None:
        super().__init__()
        self._problem, self._apply, self._errand = problem, use, errand
        self._trial: Trial | None = None
        self._tried_on: Problem | None = None
        self._workbook: Upload | None = None
        self._asked, self._waiting = 0, dict[int, Callable[[], Trial]]()
        self._limits = file_limits()
        self.file = FileButton(
            self._limits.file_bytes,
            self._read,
            self._refuse,
            label="Choose a file",
            disable_elevation=True,
            margin=(4, 0),
        )
        self.paste = pmui.TextAreaInput(
            label="Or paste a table",
            rows=4,
            max_length=self._limits.pasted_characters,
            margin=(10, 0),
            **SMALL_AND_WIDE,
        )
        self.sheet = pmui.Select(label="Sheet", visible=False, margin=(10, 0), **SMALL_AND_WIDE)
        self.columns = pmui.MultiChoice(
            label="Columns to fit", visible=False, sizing_mode="stretch_width", margin=(10, 0), sx=FEW_CHIPS
        )
        self.hint, self.report = style.html(), style.html(live=True)
        self.use = button("Use these data", self._use, variant="contained", disabled=True, margin=(8, 0))
        self.listen(self.paste, self._pasted, "value_input")
        self.listen(self.sheet, lambda sheet: self._read(self._workbook, sheet) if self._workbook else None)
        self.listen(self.columns, self._chosen)
        parts = self.hint, self.file, self.paste, self.sheet, self.columns, self.report, self.use
        self.dialog = dialog("Your data", *parts)

    def open(self) -> None:
        problem, last = self._problem(), self._trial
        needed = f"The model reads these columns: {', '.join(names)}." if (names := named_columns(problem)) else ""
        needed = GRID_HINT if takes_grid(problem) else needed
        hint = HINT.format(megabytes=self._limits.file_bytes / MB, cells=self._limits.cells)
        self.hint.object = style.paragraphs(hint, css="muted") + style.paragraphs(needed)
        if last and self._tried_on and self._tried_on.key != problem.key:
            self._try(lambda: first_trial(problem, last.table))
        elif last and self._tried_on is not problem:  # what was made then has the settings of then
            self._try(lambda: trial(problem, last.table, last.columns))
        self.dialog.open = True

    def _pasted(self, text: str) -> None:
        if len(text) >= (most := self._limits.pasted_characters):  # the box has cut it short
            self._refuse(f"Pasted text is limited to {most:,} characters. Upload a file instead.")
        elif text:
            self._read(text)

    def _read(self, source: Upload | str, sheet: str | None = None) -> None:
        problem = self._problem()

        def read() -> Trial:
            content, name = (source, "pasted text") if isinstance(source, str) else (bytes(source.content), source.name)
            reading = getattr(problem.declared().get("data"), "reading", {})
            parse = partial(parse_table, content, name, sheet=sheet, **reading)
            # Parsing holds Python's lock, which would stall everyone else's page.
            return first_trial(problem, apart(parse, name) if limits.current().shared else parse())

        if sheet is None:
            self._workbook, self.sheet.visible = source if isinstance(source, Upload) else None, False
        if isinstance(source, Upload):
            self.report.object = style.status(f"Reading {source.name}…")
        self._try(read)

    def _chosen(self, columns: list[str]) -> None:
        if last := self._trial:
            problem = self._problem()
            self._try(lambda: trial(problem, last.table, latest(problem, columns)))

    def _try(self, work: Callable[[], Trial]) -> None:
        """Only the newest request is kept and worked on, since each key press in the box makes one."""
        self._asked += 1
        asked, self._tried_on, self.use.disabled = self._asked, self._problem(), True
        self._waiting.clear()
        self._waiting[asked] = work

        def attempt() -> Trial | None:
            return within_limits(lambda: self._waiting.pop(asked, lambda: None)())

        def show(outcome: Callable[[], Trial]) -> None:
            if asked == self._asked:
                try:
                    self._show(outcome())
                except InputError as error:
                    self._refuse(str(error))

        self._errand(attempt, show)

    def _refuse(self, message: str) -> None:
        self._asked += 1
        self._trial, self.columns.visible, self.use.disabled = None, False, True
        self._workbook = self._workbook if self.sheet.visible else None
        self.report.object = style.status(message, "error")

    def _show(self, tried: Trial) -> None:
        self._trial, options, sheets = tried, choosable(self._problem(), tried.table), list(tried.table.sheets)
        self._workbook = self._workbook if len(sheets) > 1 else None
        with self.muted():
            self.columns.param.update(options=options, value=tried.columns, visible=bool(options))
            if self._workbook:
                self.sheet.param.update(options=sheets, value=tried.table.sheet, visible=True)
        if problem := tried.problem:
            unit = "pixels" if takes_grid(problem) else getattr(problem, "observation_unit", "rows")
            ready = " ".join([f"{problem.observations or tried.table.rows:,} {unit} are ready.", *problem.notes()])
            report = style.paragraphs(*problem.provenance()[:1], css="muted") + style.status(ready, "good")
            report += style.status(f"Not every column is chosen. {tried.reason}", "doubt") if tried.reason else ""
        else:
            report = style.status(tried.refusal + " Another sheet may fit." * bool(self._workbook), "error")
        self.report.object, self.use.disabled = preview(tried.table) + report, problem is None

    def _use(self) -> None:
        if self._trial and self._trial.problem and not self.use.disabled:
            self.dialog.open = False
            self._apply(self._trial.problem)


def preview(table: Table) -> str:
    """How a table was read, and its first rows."""
    if table.grid:
        return style.paragraphs(f"{table.name}: {' '.join(table.notes)}")
    names = table.columns[:PREVIEW_COLUMNS]
    rows = zip(*(table.words(name, PREVIEW_ROWS) for name in names), strict=True)
    head = "".join(f"<th>{escape(name)}</th>" for name in names)
    body = "".join(f"<tr>{''.join(f'<td>{escape(value[:40])}</td>' for value in row)}</tr>" for row in rows)
    heading = f"{table.name}: {table.rows:,} rows. {' '.join(table.notes)}"
    return f"{style.paragraphs(heading)}<table><tr>{head}</tr>{body}</table><br>"
