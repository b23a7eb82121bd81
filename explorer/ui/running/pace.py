"""How fast a run is shown. The engine is usually too quick to watch."""

import math
from enum import Enum

from explorer.errors import unknown

SLOWEST_RATE = 1.5  # slow enough to read what each step did
SMOOTH_RATE = 20.0
PHASE_SECONDS = 1.3  # for each phase of a step that unfolds


class Pace(Enum):
    """Each value is the seconds over which a run unfolds."""

    STEP_BY_STEP = math.inf
    ONE_MINUTE = 60.0
    TEN_SECONDS = 10.0
    FULL_SPEED = 0.0

    @property
    def label(self) -> str:
        return self.name.replace("_", " ").capitalize()

    @classmethod
    def named(cls, label: str) -> "Pace":
        by_label = {pace.label: pace for pace in cls}
        if label.capitalize() not in by_label:
            raise unknown("pace", label, by_label)
        return by_label[label.capitalize()]

    def steps_per_second(self, steps: int, planned: int, unseen: int = 0) -> float:
        """The step count grows as the square of time, so that the first steps can be told apart.

        Ten seconds is for watching the whole, so it starts smoothly if the run has the steps for that. Steps that
        went by `unseen` do not count.
        """
        if self is Pace.FULL_SPEED:
            return math.inf
        smooth = min(SMOOTH_RATE, planned / self.value) if self is Pace.TEN_SECONDS else 0.0
        return max(SLOWEST_RATE, smooth, 2 * math.sqrt((steps - unseen) * max(planned - unseen, 0)) / self.value)


def unfolded(moment: float, phases: int, seconds: float) -> tuple[float, bool]:
    """How far a step has got after these further seconds, and whether it has stopped there, at the end of a phase."""
    end = (math.floor(moment * phases + 1e-9) + 1) / phases
    later = moment + seconds / (phases * PHASE_SECONDS)
    return (end, True) if later >= end - 1e-9 else (later, False)
