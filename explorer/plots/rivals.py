"""The traces of particle methods that were given the same work, and what each makes of the posterior."""

from typing import Any, ClassVar

import numpy as np

from explorer.plots.climb import exact_maximum
from explorer.plots.layers import EXACT, Lines, Shapes, Text, paths, words
from explorer.plots.panels import Scale, written
from explorer.plots.plot import Axis, Frame, Panel, Plot, message
from explorer.plots.theme import BLUE, FAINT, GREEN, INK, MUTED, ORANGE
from explorer.samplers.particle.entrants import Standing

#: The name and colour of each kind of entry, the same in every plot.
KINDS = {
    "pmmh": ("PMMH", BLUE),
    "correlated": ("Correlated PMMH", GREEN),
    "noisy": ("Noisy MCMC", ORANGE),
    "gibbs": ("Particle Gibbs", ORANGE),
    "em": ("Particle EM", GREEN),
}
#: Across the figure: where the traces end, and where the heaps start and how far they reach.
TRACES, HEAPS, REACH = 0.84, 0.855, 0.135
HEIGHT, MOST_STAIRS = 0.76, 200


def _figures(standing: Standing) -> str:
    if not standing.sweeps:
        return ""
    if standing.kind == "em":
        return f"{standing.sweeps:,} iterations towards one point, the maximum of the likelihood"
    moves = f"accepts {standing.acceptance:.0%}, longest stay {standing.longest_stay:,} sweeps, "
    return f"{moves * (standing.kind != 'gibbs')}{standing.effective:,.0f} effective draws"


class Rivals(Plot):
    title = "At equal cost"
    caption = "Each method runs two chains, and one is drawn. A flat stretch is a stuck chain. Any dashes are exact."
    layers: ClassVar = {
        "frames": Lines(width=1),
        "heaps": Shapes(alpha=0.5),
        "traces": Lines(width=1.3),
        "exact": EXACT,
        "names": Text(size=13),
        "figures": Text(align="right"),
    }

    def frame(self, result: Any) -> Frame:
        problem, rivals, index = result.problem, result.traces["rivals"], result.traces["watched"]
        name = written(result, result.extras["watched"])
        if not rivals or not all(each.size for each in rivals.values()):
            return message("work so far", name, "A pilot run is looking for the posterior")
        common = _range(result)
        scales = [common._replace(start=len(rivals) - 1 - row) for row in range(len(rivals))]
        exact = problem.exact_density(index, common.grid())
        traces, heaps, truths, names, figures = [], [], [], [], []
        for scale, (kind, draws) in zip(scales, rivals.items(), strict=True):
            chain = scale.place(np.clip(draws[0], scale.low, scale.high))
            stairs = np.linspace(0, TRACES, len(chain) + 1).repeat(2)[1:-1], chain.repeat(2)
            traces.append(stairs if len(chain) < MOST_STAIRS else (np.linspace(0, TRACES, len(chain)), chain))
            values, heights = scale.density(draws[:, draws.shape[1] // 2 :] if kind == "em" else draws)
            tallest = max(heights.max(), 0 if exact is None else 1.25 * exact.max()) or 1.0
            heaps.append((HEAPS + REACH * heights / tallest, scale.place(values)))
            if kind == "em" and (best := exact_maximum(problem)) is not None:
                truths.append(([0, HEAPS + REACH], scale.place(best[[index, index]])))
            elif exact is not None:
                truths.append((HEAPS + REACH * exact / tallest, scale.place(scale.grid())))
            names.append((0, scale.start + HEIGHT, *KINDS[kind]))
            figures.append((TRACES, scale.start + HEIGHT, _figures(result.extras["featured"][kind]), MUTED))
        colours, bases = [KINDS[kind][1] for kind in rivals], [scale.start for scale in scales]
        marks = {
            "frames": paths([[0, TRACES]] * len(bases), np.c_[bases, bases], FAINT),
            "heaps": paths([x for x, _ in heaps], [y for _, y in heaps], colours),
            "traces": paths([x for x, _ in traces], [y for _, y in traces], colours),
            "exact": paths([x for x, _ in truths], [y for _, y in truths], INK),
            "names": words(*names),
            "figures": words(*figures),
        }
        ticks = {at: text for scale in scales for at, text in scale.ticks().items()}
        x = Axis("work so far, in particle-steps", 0, 1, {}, (0.003, 0))
        titles = [": ".join(filter(None, (kind[2], text[2]))) for kind, text in zip(names, figures, strict=True)]
        panels = tuple(
            Panel(x, scale.axis(name), (0, 1), scale.span, title) for scale, title in zip(scales, titles, strict=True)
        )
        y = Axis(name, 0, len(rivals), ticks, (0.01, 0.01))
        return Frame(x, y, marks, panels=panels, scaffolding=("frames", "names", "figures"))


def _range(result: Any) -> Scale:
    """From the pilot's draws, so that it holds still, with room for a chain that spreads too widely."""
    values = result.traces["pilot"]
    low, high = np.quantile(values, [0.01, 0.99])
    low, high = low - 0.2 * (high - low), high + (0.3 * (high - low) or 1.0)
    return Scale(max(low, values.min() / 2) if values.min() > 0 else low, high, 0, HEIGHT)
