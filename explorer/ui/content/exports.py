"""What can be downloaded of a run or a study. Making a file may be slow, and it knows nothing of widgets."""

import re
from base64 import b64encode
from collections.abc import Callable
from typing import Any, NamedTuple

from explorer.core.plotting import Listed, plot_class, plot_name
from explorer.core.run import Resumable
from explorer.errors import InputError
from explorer.plots.picture import MEDIA_TYPES, Picture
from explorer.plots.sizes import inches
from explorer.ui.content import hiding
from explorer.ui.running import limits
from explorer.ui.running.job import Job
from explorer.ui.running.session import Session

#: Most take twice as many in a CSV file, so one that is refused by this count would have been too large.
BYTES_A_NUMBER = 10
#: A wider PNG would take the server hundreds of megabytes to draw.
WIDEST_INCHES = 20
TYPES = MEDIA_TYPES | {
    "csv": "text/csv",
    "tex": "text/x-tex",
    "html": "text/html",
    "nc": "application/x-netcdf",
    "toml": "application/toml",
}


class File(NamedTuple):
    name: str
    media_type: str
    content: bytes

    @classmethod
    def of(cls, stem: str, suffix: str, content: Any) -> "File":
        content = content.encode() if isinstance(content, str) else content
        _check_size(len(content))
        return cls(re.sub(r"[^\w-]+", "-", stem).strip("-") + f".{suffix}", TYPES[suffix], content)

    def packed(self) -> dict[str, str]:
        """As a browser is sent it."""
        return {"name": self.name, "type": self.media_type, "content": b64encode(self.content).decode()}


def _check_size(size: int) -> None:
    if size > (most := limits.current().download_bytes):
        raise InputError(f"Downloads are limited to {most / limits.MB:g} MB. Use Copy as Python, and save it there.")


def figure_file(stem: str, picture: Callable[[], Picture], format: str, width: str) -> File:
    if inches("The width", width) > WIDEST_INCHES:
        raise InputError(f"A figure from the page can be at most {WIDEST_INCHES} inches wide.")
    return File.of(stem, format, picture().to_bytes(format, width))


class RunFiles:
    """Each is made from all of the run's draws, as they stand when it is asked for.

    While the exact answer is `hidden`, a file either leaves it out or is refused.
    """

    def __init__(self, session: Session, hidden: bool = False) -> None:
        self._session, self._job, self._hidden = session, session.job, hidden
        self.stem = f"{session.stage.name or self._job.problem.key}-{self._job.method.key}"

    def _between_steps(self, read: Callable[[Job], Any]) -> Any:
        if not self._job.begun:
            raise InputError("There is no result yet.")
        return self._session.worker.between_steps(lambda: read(self._job))

    def result(self) -> Any:
        """The audit has its diagnostics ready."""
        job = self._job
        audit = job.current_audit if job.audited else None
        return audit if audit and audit.moment == job.moment else self._between_steps(Job.result)

    def draws(self) -> File:
        result = self.result()
        _check_size(BYTES_A_NUMBER * sum(draws.size for draws in result.posterior.values()))
        return File.of(f"{self.stem}-draws", "csv", (hiding.unknowing(result) if self._hidden else result).to_csv())

    def summary_csv(self) -> File:
        hiding.refuse_if(self._hidden, "The summary")
        return File.of(f"{self.stem}-summary", "csv", self.result().table_csv())

    def summary_latex(self) -> File:
        hiding.refuse_if(self._hidden, "The summary")
        return File.of(f"{self.stem}-summary", "tex", self.result().to_latex())

    def partition(self) -> File:
        return File.of(f"{self.stem}-groups", "csv", self.result().partition_csv())

    def segmentation(self) -> File:
        from explorer.families.potts.segmentation import segmentation

        return File.of(f"{self.stem}-labels", "png", segmentation(self.result()).to_bytes())

    def report(self) -> File:
        hiding.refuse_if(self._hidden, "The report")
        return File.of(f"{self.stem}-report", "html", self.result().report(begun_with=self._job.begun_with))

    def run(self) -> File:
        from explorer.storage.saving import to_bytes

        hiding.refuse_if(self._hidden, "The run's file")

        def saved(job: Job) -> bytes:
            result = job.result()
            result.resumable = Resumable(job.run) if job.run else result.resumable
            return to_bytes(result)

        return File.of(self.stem, "nc", self._between_steps(saved))

    def figure(self, plot: Listed, format: str, width: str) -> File:
        def picture() -> Picture:
            drawn, result = plot_class(plot)(), self.result()
            return hiding.hidden_picture(drawn, result) if self._hidden else drawn.draw(result)

        return figure_file(f"{self.stem}-{plot_name(plot)}", picture, format, width)


class StudyFiles:
    def __init__(self, study: Any) -> None:
        self._study = study.snapshot()

    def table(self) -> File:
        return File.of(self._study.key, "csv", self._study.table_csv())

    def summary_latex(self) -> File:
        return File.of(self._study.key, "tex", self._study.to_latex())

    def report(self) -> File:
        return File.of(f"{self._study.key}-report", "html", self._study.report())

    def figure(self, name: str, format: str, width: str) -> File:
        return figure_file(f"{self._study.key}-{name}", lambda: self._study.plot(name), format, width)
