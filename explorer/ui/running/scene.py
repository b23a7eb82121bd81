"""Everything that decides what a lab's page shows, as plain data that a link or a lecture file can hold."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlencode

from explorer.errors import InputError

# No setting's name has a hyphen, so these never clash with one.
PIN, PIN_STEPS = "pin-", "pinned-steps"
PLOT, ENLARGE, PACE, HIDE_EXACT = "show-plot", "enlarge-plot", "run-pace", "hide-exact"


@dataclass(frozen=True)
class Pin:
    """A pinned run, as the way to repeat it. Without `steps`, it is the finished run."""

    settings: Mapping[str, str] = field(default_factory=dict)
    steps: int | None = None


@dataclass(frozen=True)
class Scene:
    """A lab's page at one moment.

    Attributes
    ----------
    lab
        The lab's name.
    settings
        The seed and whatever differs from the lab's opening state, as text. `links.from_query` reads them.
    plot, enlarged
        The name of the plot on show, unless that is the lead, and whether it has the page to itself.
    pace
        A name from the Pace menu, unless it is the lab's own.
    """

    lab: str
    settings: Mapping[str, str] = field(default_factory=dict)
    pin: Pin | None = None
    plot: str = ""
    enlarged: bool = False
    hide_exact: bool = False
    pace: str = ""
    note: str = ""

    @classmethod
    def from_query(cls, lab: str, query: Mapping[str, str]) -> "Scene":
        pinned = {name.removeprefix(PIN): text for name, text in query.items() if name.startswith(PIN)}
        steps = query.get(PIN_STEPS)
        if steps is not None and not (steps.isdecimal() and len(steps) < 20):
            raise InputError(f"{PIN_STEPS} must be a whole number, not {steps[:40]!r}.")
        return cls(
            lab,
            {name: text for name, text in query.items() if "-" not in name},
            Pin(pinned, int(steps) if steps else None) if pinned or steps else None,
            query.get(PLOT, ""),
            query.get(ENLARGE) == "1",
            query.get(HIDE_EXACT) == "1",
            query.get(PACE, ""),
        )

    def to_query(self) -> str:
        """All but the note, which would let a link put words on the page."""
        entries = dict(self.settings)
        if self.pin:
            entries |= {PIN + name: text for name, text in (self.pin.settings or {"seed": "1"}).items()}
            entries |= {} if self.pin.steps is None else {PIN_STEPS: str(self.pin.steps)}
        view = {PLOT: self.plot, ENLARGE: "1" * self.enlarged, PACE: self.pace, HIDE_EXACT: "1" * self.hide_exact}
        return urlencode(entries | {name: text for name, text in view.items() if text}, safe=",")
