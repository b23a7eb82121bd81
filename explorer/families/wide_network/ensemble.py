"""Networks trained from different random weights, beside the limit that theory gives for each step."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import param

from explorer.core.method import Method
from explorer.core.result import Result
from explorer.core.run import Run, seed_of
from explorer.core.settings import Count, Positive
from explorer.errors import InputError
from explorer.families.wide_network import findings
from explorer.families.wide_network.descent import Cohort, Rule, train_limit, wide_network
from explorer.families.wide_network.limit import kernels
from explorer.families.wide_network.problem import WideNetwork
from explorer.numerics.jit import Floats
from explorer.numerics.network import weight_count

if TYPE_CHECKING:
    import pandas as pd

#: By default there are as many networks as hold this many weights, or fewer on many rows.
USUAL_WEIGHTS, USUAL_ROWS, USUAL_COUNTS = 600_000, 50, (4, 32)
MOST_NUMBERS = 50_000_000
#: Other widths, trained alongside to show how the kernel settles.
LADDER, RUNG = (4, 16, 64, 256), 2
#: In units of the slowest possible mode's time.
TRAINING_TIME, MOST_USUAL_STEPS = 7, 40_000
#: Finite networks may take longer. They go on, a round at a time, until one moves them by this share of their spread.
SETTLED, ROUND, MOST_ROUNDS = 0.1, 1 / 4, 32
LINE, KERNEL_LINE, KERNEL_ROWS, KERNELS = 61, 31, 12, 4
#: The steps whose errors are kept.
MARKS = np.unique(np.geomspace(1, 1e9, 400).astype(np.int64))


class NetworkEnsemble(Method):
    """Train networks by gradient descent from different random weights, and compare them with infinite ones."""

    key = "network-ensemble"
    label = "Ensemble of networks"
    cites = "jacot2018, lee2019"
    needs = frozenset({"a network to train"})
    gives_posterior = False
    step_unit = "updates"
    plots = ("network-fits", "network-spread", "kernel-slice", "kernel-widths", "training-error", "modes-learnt")

    width = Count(128, bounds=(1, 10**6), softbounds=(2, 512), doc="Units in each hidden layer.")
    networks = Count(
        None,
        bounds=(2, 10**5),
        softbounds=(2, 200),
        doc="How many to train. By default 32, or fewer if they are large.",
    )
    trained = param.Selector(
        objects=["all layers", "last layer"], doc="Which weights learn. The others keep their first values."
    )
    momentum = param.Boolean(True, doc="Whether to use Nesterov's momentum. Without it, training takes more steps.")
    learning_rate = Positive(
        0.5, bounds=(0.001, 1), softbounds=(0.02, 1), doc="The step's length, times the kernel's largest eigenvalue."
    )
    updates = Count(
        None, bounds=(1, 10**9), softbounds=(1, 10**4), doc="Steps of training. By default, enough to converge."
    )

    @property
    def kind(self) -> str:
        """The kernel by which an infinite network would learn."""
        return "tangent" if self.trained == "all layers" else "prior"

    def count_for(self, problem: WideNetwork) -> int:
        rows, inputs = problem.examples.x.shape
        size = weight_count(wide_network(problem.architecture, inputs, self.width))
        count = self.networks or int(np.clip(USUAL_WEIGHTS / size / max(1, rows / USUAL_ROWS) ** 0.5, *USUAL_COUNTS))
        numbers = count * (size + rows * max(inputs, self.width)) + max(rows, LINE) * self.width * problem.depth
        if numbers > MOST_NUMBERS:
            raise InputError(
                f"{count:,} networks of {size:,} weights on {rows:,} rows need {numbers:,} numbers, and the limit is "
                f"{MOST_NUMBERS:,}. Lower width, depth or networks."
            )
        return count

    def begin(self, problem: Any, seed: int, threads: int) -> Run:
        return EnsembleRun(problem, self, seed, threads)

    def findings(self, result: Any) -> list[str]:
        return findings.in_words(result)

    def table_of(self, result: Any, as_text: bool) -> "pd.DataFrame":
        return findings.table(result, as_text)


class EnsembleRun(Run):
    """A step is one update of every network. The first of `cohorts` is the ensemble, and the rest are the ladder."""

    def __init__(self, problem: WideNetwork, method: NetworkEnsemble, seed: int, threads: int) -> None:
        super().__init__(problem, method, seed, threads)
        spectrum, decay, examples = problem.spectrum(method.kind), problem.noise_sd**2, problem.examples
        rate = method.learning_rate / (float(spectrum.values[0]) + decay)
        # Momentum suits the decay alone, which is all the curvature that a finite network can count on.
        slowest = math.sqrt(rate * decay) if method.momentum else rate * (decay + float(spectrum.values[-1]))
        self.rule = Rule(rate, (1 - slowest) / (1 + slowest) * method.momentum, decay)
        self.round = math.ceil(ROUND * min(TRAINING_TIME / slowest, MOST_USUAL_STEPS))
        self.planned = method.updates or round(self.round / ROUND)
        ladder = LADDER if len(examples.y) <= USUAL_ROWS else LADDER[:-1]
        sizes: list[tuple[int, int]] = [(method.width, method.count_for(problem)), *((width, RUNG) for width in ladder)]
        self.cohorts = [
            Cohort(
                problem.architecture, examples, problem.noise_sd, *size, method.kind == "tangent", seed_of(seed, part)
            )
            for part, size in enumerate(sizes)
        ]
        self.responses, self.velocity = np.zeros((2, len(examples.y)))
        #: Rows of the step, the networks' mean squared error before it, and the limit's.
        self.errors = np.zeros((0, 3))
        # Kernels are measured between some training inputs, and from the middle one of those along the first input.
        self.probes = examples.x[:: -(-len(examples.y) // KERNEL_ROWS)]
        self.first_kernels = self._kernels()
        #: The ensemble's curves after the last round, and how far that round moved them.
        self.curves: Floats | None = None
        self.motion = math.inf

    def _advance(self, most: int) -> None:
        count = min(most, self.planned - self.steps, self.round - self.steps % self.round, 1000)
        self.rule = self.rule._replace(steps=self.steps)
        errors, *_ = (cohort.train(self.rule, count, min(self.threads, len(cohort))) for cohort in self.cohorts)
        spectrum, limit = self.problem.spectrum(self.method.kind), np.zeros(count)
        sizes = spectrum.targets**2 + np.diag(spectrum.unfitted)
        train_limit(spectrum.values, self.responses, self.velocity, self.rule, limit, sizes)
        for mark in MARKS[(self.steps < MARKS) & (self.steps + count >= MARKS)]:
            means = math.fsum(errors[:, mark - self.steps - 1]) / len(errors), limit[mark - self.steps - 1]
            self.errors = np.vstack([self.errors, [mark, *np.divide(means, len(sizes))]])
        self.steps += count
        if self.steps % self.round == 0:
            self._end_round()
        self.finished = self.steps >= self.planned

    def _end_round(self) -> None:
        before, self.curves = self.curves, self.cohorts[0].predict(self.problem.examples.along(self.problem.line(LINE)))
        if before is not None:
            self.motion = findings.rms(self.curves - before) / (findings.rms(self.curves.std(axis=0, ddof=1)) or 1)
        unsettled = self.motion > SETTLED or self._left_to_learn() > findings.LEFT_TO_LEARN
        may_go_on = not self.method.updates and self.steps < min(MOST_ROUNDS * self.round, MOST_USUAL_STEPS)
        if unsettled and may_go_on and self.steps == self.planned:
            self.planned += self.round

    def _left_to_learn(self) -> float:
        """Of the mode that infinite networks have learnt least."""
        return np.abs(1 - self.responses * (self.problem.spectrum(self.method.kind).values + self.rule.decay)).max()

    def _kernel_inputs(self) -> Floats:
        return np.vstack([self.probes, self.problem.examples.along(self.problem.line(KERNEL_LINE))])

    def _kernels(self) -> list[Floats]:
        ensemble, *ladder = self.cohorts
        return [ensemble.kernels(self._kernel_inputs(), KERNELS), *(each.kernels(self.probes, RUNG) for each in ladder)]

    def result(self, most_draws: int | None = None) -> Result:
        problem, kind, ensemble = self.problem, self.method.kind, self.cohorts[0]
        examples, line = problem.examples, problem.line(LINE)
        inputs = examples.along(np.r_[line, problem.reported])
        outputs, limit = ensemble.predict(inputs), problem.limit(kind, inputs, self.responses)
        fits = findings.Fits(line, outputs, limit, problem.limit("prior", inputs))
        exact = getattr(kernels(problem.architecture, self._kernel_inputs(), self.probes), kind)
        widths = [cohort.width for cohort in self.cohorts]
        settling = findings.Settling.of(widths, self.first_kernels, self._kernels(), exact)
        state, spectrum = ensemble.state, problem.spectrum(kind)
        misfit = np.sum((state.outputs - examples.y) ** 2, axis=1) / self.rule.decay
        units = len(examples.y) * math.log(2 * math.pi * self.rule.decay * examples.spreads[-1] ** 2)
        result = self.result_of(outputs[None, :, LINE:], -(misfit + units)[None] / 2, effective=float(len(ensemble)))
        result.traces = {
            "fits": fits,
            "settling": settling,
            "anchor": self.probes[len(self.probes) // 2, 0],
            "errors": self.errors,
            "modes": findings.Modes.of(spectrum, self.responses, state),
        }
        result.extras = findings.extras(problem, fits, settling)
        if len(examples.held_y) and most_draws is None:
            laws = problem.limit(kind, examples.held_x, self.responses), problem.limit("prior", examples.held_x)
            result.extras["held_out"] = findings.scores(problem, ensemble.predict(examples.held_x), *laws)
        findings.judge(result, self._left_to_learn(), self.motion if self.motion > SETTLED else 0, state)
        return result
