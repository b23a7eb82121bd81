"""What the settings that a shared server allows can cost, over every lab's extremes."""

from statistics import quantiles

from benchmarks.figures import Figure
from explorer.core.registry import LABS
from explorer.ui.running import limits
from tests.ui.extremes import cases, drive


def measure():
    limits.use(limits.CLASSROOM)
    try:
        found = {f"{name}?{link}": drive(LABS[name], case) for name in LABS for link, case in cases(LABS[name]).items()}
    finally:
        limits.use(limits.ALONE)
    megabytes = [outcome.peak_bytes / limits.MB for outcome in found.values()]
    yield Figure(
        f"Arrays early in a run, 99th percentile of {len(found):,} cases", quantiles(megabytes, n=100)[-1], "MB"
    )
    yield Figure("… the most", max(megabytes), "MB", most=limits.CLASSROOM.run_bytes / limits.MB)
    link, slowest = max(found.items(), key=lambda item: item[1].stall)
    yield Figure(f"Longest work that cannot be stopped: {slowest.stalled_in} of `{link}`", slowest.stall, "s", most=5)
