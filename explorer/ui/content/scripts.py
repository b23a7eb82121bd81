"""The Python that repeats what a page shows."""

from explorer.core.result import Result
from explorer.ui.running.job import Job

CUT_SHORT = "# One step was cut short, so the draws will differ by Monte Carlo error.\n"


def run_script(job: Job, result: Result, outdated: bool) -> str:
    run = job.run
    notes = f"# This run is from the earlier version of the file ({job.version}).\n" * outdated
    notes += CUT_SHORT * bool(run and run.cut_short)
    return notes + result.script(job.begun_with)
