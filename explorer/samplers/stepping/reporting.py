"""How a kernel's steps fared since the last round of warm-up: in extras, for ArviZ, and in words."""

from typing import TYPE_CHECKING

import numpy as np

from explorer.core.result import Result
from explorer.likelihoods.terrain import GRADIENTS
from explorer.numerics.jit import Floats
from explorer.samplers.hamiltonian.leapfrog import EDGES
from explorer.samplers.kernels.step import ACCEPTANCE, DIVERGENCES, STEPS, TOO_DEEP

if TYPE_CHECKING:
    from explorer.samplers.stepping.run import KernelRun

#: Shares of all sweeps. Fewer divergences than this are only remarked on.
GRAVE_DIVERGENCES, NOTABLE = 0.001, 0.05
AUDITED = 32


def report_on_steps(result: Result, run: "KernelRun", further: Floats) -> None:
    """`further` holds each draw's count of divergences so far, and its energy."""
    walkers, extras = run.stepper.walkers, result.extras
    tallies, sweeps = np.sum([walker.tallies for walker in walkers], axis=0), max(run.history.steps * len(walkers), 1)
    sizes = np.exp(np.mean([np.log(walker.step_sizes) for walker in walkers], axis=0))
    with np.errstate(invalid="ignore"):
        extras["acceptance"] = float(tallies[:, ACCEPTANCE].sum() / tallies[:, STEPS].sum())
        if len(tallies) > 1:
            extras["part_acceptance"] = (tallies[:, ACCEPTANCE] / tallies[:, STEPS]).tolist()
    extras["step_size"] = sizes.tolist() if len(sizes) > 1 else float(sizes[0])
    if run.jumping:
        extras["jump_acceptance"] = float(run.jumps[:, 0].sum() / sweeps)
    if not run.sloped:
        return
    extras["gradient"] = run.terrains.gradient.way if run.terrains.gradient else "differences"
    extras["gradients_per_sweep"] = (run.terrains.count(GRADIENTS) - run.gradients_before) / sweeps
    if not further[..., 1].any():  # no part of it follows a Hamiltonian path
        return
    divergences, too_deep, edges = (int(tallies[:, place].sum()) for place in (DIVERGENCES, TOO_DEEP, EDGES))
    extras["divergences"] = divergences
    diverging = np.diff(further[..., 0], axis=1, prepend=0) > 0
    result.traces["sample_stats"] = {"diverging": diverging, "energy": further[..., 1]}
    if run.warming_up:
        return
    if run.restarts:
        extras["earlier_divergences"] = sum(count for _, count in run.restarts)
        result.remarks.append(
            f"{extras['earlier_divergences']:,} paths diverged at first, so the chains began again with shorter steps, "
            f"aiming for an acceptance of {np.nanmax(run.goals):.3g}."
        )
    if divergences:
        said = f"{divergences:,} of {sweeps:,} paths diverged{_where(result, diverging)}."
        if divergences > GRAVE_DIVERGENCES * sweeps:
            result.doubts.append(
                f"{said} The posterior bends too sharply there for the steps, so the draws may miss part of it. "
                "Raise target_acceptance, state a hierarchical prior with ex.Given, or use smc."
            )
        else:
            result.remarks.append(f"{said} So few seldom matter. To be rid of them, raise target_acceptance.")
    if too_deep > NOTABLE * sweeps:
        result.remarks.append(
            f"{too_deep / sweeps:.0%} of paths reached max_depth before they turned back. That is valid, but slow."
        )
    if edges > NOTABLE * sweeps:
        result.remarks.append(
            f"{edges / sweeps:.0%} of paths ran into a region of zero likelihood. That is valid, but a prior that "
            "ends there would be quicker."
        )


def audit_record(result: Result, run: "KernelRun", z: Floats) -> None:
    """An automatic gradient brings its own values, which were checked only at draws from the prior."""
    if not (run.finished and result.extras.get("gradient") == "automatic"):
        return
    some = slice(None, None, 1 + result.log_likelihood.size // AUDITED)
    own = run.problem.target(run.seed, 1).log_likelihood(np.ascontiguousarray(z[some]))
    if not np.allclose(result.log_likelihood.ravel()[some], own, 1e-6, 1e-4):
        result.doubts.append(
            "The automatic gradient's record differs from the log-likelihood at these draws, so they are wrong. "
            "Use smc, or set compile=False."
        )


def _where(result: Result, diverging: np.ndarray) -> str:
    """The quantity that best tells the draws at which paths diverged from the rest, if any does."""
    if diverging.sum() < 5 or diverging.all():
        return ""
    with np.errstate(all="ignore"):
        below = {name: np.mean(values < np.median(values[diverging])) for name, values in result.draws.items()}
    name = max(below, key=lambda name: abs(below[name] - 0.5) * (np.ptp(result.draws[name]) > 0))
    if abs(below[name] - 0.5) < 0.3:
        return ""
    side = "low" if below[name] < 0.5 else "high"
    return f", mostly where {name} is {side} (around {np.median(result.draws[name][diverging]):.3g})"
