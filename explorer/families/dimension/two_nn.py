"""TWO-NN: one dimension for the whole cloud, with an interval that allows for neighbours sharing distances."""

import math
from typing import Any

import numpy as np
import param

from explorer.core.method import Method
from explorer.core.result import Result, Work
from explorer.core.run import Run
from explorer.core.settings import Count
from explorer.errors import InputError
from explorer.families.dimension.cloud import FEWEST_ROWS
from explorer.families.dimension.ratios import (
    COARSE_GRID,
    Gamma,
    Ratios,
    clumped,
    differ,
    log_ratios,
    quantiles,
    safe_scale,
)
from explorer.numerics.jit import Floats
from explorer.numerics.kd_tree import LEAF
from explorer.numerics.neighbours import Search, index_of

DRAWS, LEVEL = 4000, 0.95
#: The fewest rows in a group, and the most that go into a scale which was not asked for, unless one group has more.
SMALLEST_GROUP, ENOUGH_ROWS = 24, 8000
#: A step compares at most about this many numbers. A cloud with fewer than the second has every scale in one step.
STEP_COST, SMALL_CLOUD = 1_000_000_000, 10_000
#: How many of the log ratios are kept, evenly spread from the least to the greatest.
QUANTILES = 200
#: A cube's edges take about this share off the estimate, over the d-th root of the number of points.
EDGE_LOSS = 0.33


class TwoNN(Method):
    """One dimension, from the ratio of each point's distances to its two nearest neighbours."""

    key = "two-nn"
    label = "TWO-NN"
    cites = "facco2017, denti2022"
    needs = frozenset({"a cloud of points"})
    plots = ("dimension-by-scale", "dimension-posterior", "ratio-line", "repeated-samples", "point-cloud")

    scale = Count(
        None,
        bounds=(1, 10**6),
        softbounds=(1, 128),
        doc="Deal the rows into this many groups, and seek neighbours within each. By default 1, or more if rounding "
        "would spoil that.",
    )
    calibrated = param.Boolean(True, doc="Allow for neighbours sharing distances. Off, the interval is the textbook's.")
    prior_shape = param.Number(
        0.0, bounds=(0, 1000), softbounds=(0, 10), doc="The shape of the dimension's gamma prior."
    )
    prior_rate = param.Number(
        0.0,
        bounds=(0, 1000),
        softbounds=(0, 10),
        doc="The rate of the dimension's gamma prior. With a shape and a rate of 0, it is Jeffreys's.",
    )
    repeats = param.Integer(
        0, bounds=(0, 100_000), softbounds=(0, 1000), doc="Fresh samples of a simulated manifold, to measure coverage."
    )

    def begin(self, problem: Any, seed: int, threads: int) -> Run:
        if (self.scale or 1) > (most := problem.cloud.rows // FEWEST_ROWS):
            raise InputError(f"With {problem.cloud.rows:,} rows, scale can be at most {most:,}, not {self.scale:,}.")
        return TwoNNRun(problem, self, seed, threads)

    def plots_for(self, problem: Any) -> tuple[Any, ...]:
        return tuple(name for name in self.plots if name != "repeated-samples" or problem.truth)

    def posterior(self, ratios: Ratios, calibrated: bool | None = None) -> Gamma:
        calibrated = self.calibrated if calibrated is None else calibrated
        return ratios.posterior(calibrated, (self.prior_shape, self.prior_rate))

    def findings(self, result: Result) -> list[str]:
        if "interval" not in result.extras:
            return []
        low, high = result.extras["interval"]
        lines = [f"95% interval: {low:.3f} to {high:.3f}, at scale {result.extras['scale']:,}"]
        if coverage := result.extras.get("coverage"):
            lines.append(
                f"in {len(result.traces['repeats']):,} fresh samples, it held the true dimension "
                f"{coverage['calibrated']:.1%} of the time if calibrated, and {coverage['textbook']:.1%} if not"
            )
        return lines


class TwoNNRun(Run):
    """It searches one scale after another, and then any fresh samples. Nothing is left to Monte Carlo."""

    def __init__(self, problem: Any, method: TwoNN, seed: int, threads: int) -> None:
        super().__init__(problem, method, seed, threads)
        rows, first = problem.cloud.rows, method.scale or 1
        doublings = (2**power for power in range(max(1, rows // SMALLEST_GROUP).bit_length()))
        self.scales = [first, *(scale for scale in doublings if scale != first)]
        self.by_scale: list[Ratios] = []
        self.quantiles: list[Floats] = []
        self.repeats: list[Ratios] = []
        self.search: Search | None = None
        self.searched = 0
        self.planned = self._steps_for_scales() + self._repeating * method.repeats

    @property
    def _repeating(self) -> bool:
        return bool(self.method.repeats and self.problem.truth)

    def _rows_at(self, scale: int, rows: int) -> int:
        group = rows // scale
        return rows if scale == self.scales[0] else min(rows, group * math.ceil(ENOUGH_ROWS / group))

    def _leaves_per_step(self, scale: int) -> int:
        cloud = self.problem.cloud
        return max(4, STEP_COST * scale // (LEAF * cloud.points.size)) if cloud.periods is None else cloud.rows

    def _steps_for_scales(self) -> int:
        cloud = self.problem.cloud
        if cloud.points.size <= SMALL_CLOUD:
            return 1
        return sum(
            math.ceil(self._rows_at(each, cloud.rows) / LEAF / self._leaves_per_step(each)) for each in self.scales
        )

    def _search_of(self, cloud: Any, scale: int) -> Search:
        if scale == 1:
            return cloud.search(2)
        used = self._rows_at(scale, cloud.rows)
        rows = np.random.default_rng([self.seed, scale]).permutation(cloud.rows)[:used]
        groups = np.arange(used) % max(1, round(scale * used / cloud.rows))
        return Search(index_of(cloud.points[rows], groups, cloud.periods), 2)

    def _advance(self, most: int) -> None:
        taken = 1
        if self._scanning and self.problem.cloud.points.size > SMALL_CLOUD:
            taken = self._scan(most)
        elif self._scanning:
            while self._scanning:
                self._scan(1)
        elif self._repeating:
            cloud = self.problem.simulated(len(self.repeats) + 1)
            scale = min(self._chosen()[0].scale, cloud.rows // FEWEST_ROWS)
            self.repeats.append(Ratios.of(self._search_of(cloud, scale).found(self.threads)[0], scale))
        self.steps += taken
        self.finished = not self._scanning and (self.steps >= self.planned or not self._repeating)

    @property
    def _scanning(self) -> bool:
        return len(self.by_scale) < len(self.scales)

    def _scan(self, most: int) -> int:
        """Take up to so many steps of one scale together, since one is too short to share among threads."""
        scale = self.scales[len(self.by_scale)]
        self.search = self.search or self._search_of(self.problem.cloud, scale)
        taken = min(most, math.ceil(self.search.leaves_left / (each := self._leaves_per_step(scale))))
        small = self.problem.cloud.points.size <= SMALL_CLOUD  # handing work to a thread would take as long
        self.search.advance(taken * each, 1 if small else self.threads)
        if not self.search.leaves_left:
            distances, self.search = self.search.found()[0], None
            self.by_scale.append(Ratios.of(distances, scale))
            self.quantiles.append(quantiles(log_ratios(distances), QUANTILES))
            self.searched += len(distances)
        return taken

    def _chosen(self) -> tuple[Ratios, bool]:
        """The ratios to report, and whether they are clear of rounding."""
        safe, clear = safe_scale(sorted(self.by_scale), self.problem.cloud)
        if self.method.scale is None:
            return safe, clear
        return self.by_scale[0], clear and self.method.scale >= safe.scale

    @property
    def work(self) -> Work:
        under_way = LEAF * self.search.done if self.search else 0
        return Work("rows searched", self.searched + under_way + sum(each.rows for each in self.repeats))

    def result(self, most_draws: int | None = None) -> Result:
        if not self.by_scale:
            doubts = ["The search for neighbours has not ended yet."]
            return self.result_of(np.zeros((1, 0, 1)), np.zeros((1, 0)), effective=0.0, doubts=doubts)
        ratios, clear = self._chosen()
        posterior, count = self.method.posterior(ratios), min(DRAWS, most_draws or DRAWS)
        # Evenly spaced quantiles, so that a summary of them has no Monte Carlo error.
        draws = posterior.quantiles((np.random.default_rng(self.seed).permutation(count) + 0.5) / count)[None]
        log_likelihood = ratios.rows * np.log(draws) - (draws + 1) * ratios.total
        result = self.result_of(draws[..., None], log_likelihood, effective=float(DRAWS))
        by_scale = sorted(self.by_scale)
        result.traces |= {
            "ratios": ratios,
            "by_scale": by_scale,
            "quantiles": self.quantiles[self.by_scale.index(ratios)],
            "repeats": list(self.repeats),
        }
        result.extras |= {
            "scale": ratios.scale,
            "ratios": ratios.rows,
            "interval": interval(posterior),
            "textbook_interval": interval(self.method.posterior(ratios, False)),
            "interval_with_edges": self._with_edges(ratios),
            "by_scale": {each.scale: self.method.posterior(each).mean for each in by_scale},
        }
        if self.repeats:
            result.extras["coverage"] = {"calibrated": self._coverage(True), "textbook": self._coverage(False)}
        self._judge(result, ratios, clear)
        return result

    def _coverage(self, calibrated: bool) -> float:
        ranks = np.array([self.method.posterior(each, calibrated).below(self.problem.truth) for each in self.repeats])
        return float(np.mean(abs(ranks - 0.5) < LEVEL / 2))

    def _with_edges(self, ratios: Ratios) -> list[float]:
        """The interval, with its top raised by as much as a cube's edges would have lowered it."""
        cloud, (low, high) = self.problem.cloud, interval(self.method.posterior(ratios))
        loss = EDGE_LOSS * (cloud.rows // ratios.scale) ** (-1 / high) if cloud.periods is None else 0.0
        return [low, max(high, min(high / (1 - loss), cloud.columns))]

    def _judge(self, result: Result, ratios: Ratios, clear: bool) -> None:
        estimate, group = self.method.posterior(ratios).mean, self.problem.cloud.rows // ratios.scale
        result.assurance = "The interval covers sampling error, but no bias from edges, curvature or noise."
        if self._scanning:
            result.doubts.append("Not every scale has been searched yet, so rounding and noise are unchecked.")
        elif not clear:
            advice = (
                "Raise scale, or leave it unset." if self.method.scale else "No scale is coarse enough to avoid that."
            )
            result.doubts.append(f"{COARSE_GRID} {advice}")
        elif ratios.varied:
            result.doubts.append(
                "The ratios vary too much for one dimension: parts of the data differ, or rows come in tight clumps. "
                "Try hidalgo, or a larger scale."
            )
        elif clumped(ratios, self.by_scale):
            result.doubts.append("Rows come in tight clumps, which lowers the estimate. Try a larger scale.")
        if self.problem.data is not None and (crowded := self.problem.reading.crowded):
            result.doubts.append(
                f"Column {crowded[0]!r} spans orders of magnitude, which crowds the rows and may lower the estimate. "
                "Take the arcsinh of its values over their noise, or of counts after spreading each over its step."
            )
        (low, top), high = result.extras["interval_with_edges"], result.extras["interval"][1]
        if math.floor(top) > high:
            result.doubts.append(
                f"Edges or curvature may have lowered the estimate, as {group:,} points are few for it. "
                f"With edges like a cube's, the interval is {low:.2f} to {top:.2f}."
            )
        if not self.method.calibrated:
            result.doubts.append("The textbook interval is too narrow: 95% means about 88%. Turn calibrated on.")
        if self.method.scale is None and ratios.scale > 1:
            result.remarks.append(
                f"The values are rounded or evenly spaced, so neighbours were sought among one row in "
                f"{ratios.scale:,}, where that matters less."
            )
        if changed := [each for each in sorted(self.by_scale) if each.scale > ratios.scale and differ(ratios, each)]:
            there = f"{self.method.posterior(changed[0]).mean:.1f} at scale {changed[0].scale:,}"
            result.remarks.append(
                f"The dimension depends on the scale: it is {estimate:.1f} here, but {there}. Noise raises it at fine "
                "scales, and edges and folds move it at coarse ones."
            )


def interval(posterior: Gamma) -> list[float]:
    return posterior.quantiles([(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()
