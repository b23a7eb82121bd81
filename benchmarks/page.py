"""How the page answers, timed inside Chromium from the input event to the paint.

`python -m benchmarks.page LAB ...` times only those labs, whose kernels must have been compiled.
"""

import argparse
import statistics

from benchmarks.figures import Figure
from tests.browsing import FIGURES, Tab, chromium, gallery_server, plots_on_show, serving

REPEATS = 12
ENDLESS = "sweeps=100000000000"
#: Each lab's main slider, and the settings to open it with.
KNOBS = {
    "first-steps": ("Step size", ""),
    "kernels": ("Left step", ""),
    "how-many-components": ("Mean spread", ""),
    "evidence": ("Prior width", "repeats=2"),
    "temperatures": ("Thickness", ""),
    "singular-criteria": ("Signal", ""),
    "tolerance": ("Tolerance", ""),
    "synthetic-likelihood": ("Sample sd", ""),
    "abc-asymptotics": ("Tolerance", ""),
    "scientific-models": ("Sample variance", ""),
    "abc-gibbs": ("Groups", ""),
    "surrogates": ("Sample size", ""),
    "tangent-kernel": ("Width", ""),
    "ratio-estimation": ("Useless summaries", "useless=1"),
    "bayesian-gans": ("Sharpness", ""),
    "particle-filter": ("Particles", ""),
    "particle-mcmc": ("Particles", ""),
    "counts": ("Tolerance", "tolerance=1"),
    "diffusions": ("Particles", ""),
    "noisy-nested": ("Particles", ""),
    "overfitting": ("Concentration", "concentration=0.1"),
    "potts": ("Temperature", ""),
    "tracking": ("Targets", ""),
    "planets": ("Strength", ""),
    "yeast": ("Effect size", ""),
    "missing-data": ("Missing swabs", "repeats=2"),
    "profile-regression": ("Separation", ""),
    "intrinsic-dimension": ("Noise", "noise=0.01"),
    "doubly-robust": ("Confounding", ""),
    "vague-priors": ("Vagueness", ""),
    "rankings": ("Assessors", ""),
    "noisy-hmc": ("Draws", ""),
}

# Notes the time of each input and of each plot's paints, with the number of components that the fit then showed.
WATCH = f"""() => {{
  const views = {FIGURES}
  const components = () => views[1].model.renderers.at(-2).data_source.get_length()
  window.paints = views.map(() => [])
  window.painted = new Set()
  views.forEach((view, i) => view.repainted.connect(() => {{
    paints[i].push([performance.now(), components()])
    painted.add(document.timeline.currentTime)
  }}))
  for (const kind of ["keydown", "click"]) addEventListener(kind, (event) => window.acted = event.timeStamp, true)
}}"""


def paints_since_input(tab):
    return tab.page.evaluate("paints.map((all) => all.map(([t, k]) => [t - acted, k]).filter(([t]) => t > 0))")


def slider_at_rest(tab, name, repeats=REPEATS, keys=("ArrowRight", "ArrowLeft")):
    """Milliseconds until every plot that changes has been painted anew, with no run under way."""
    for repeat in range(repeats):
        tab.page.wait_for_timeout(700)
        # A long run is not waited for. It may end at any moment, and then there is no such button.
        tab.page.get_by_role("button", name="Pause").evaluate_all("(found) => found.forEach((each) => each.click())")
        tab.page.wait_for_timeout(700)
        tab.slider(name).press(keys[repeat % 2])
        tab.page.wait_for_timeout(800)
        yield max(paints[0][0] for paints in paints_since_input(tab) if paints)


def slider_while_running(tab, repeats=REPEATS, wait=900):
    """Milliseconds until the fit is painted with the new number of components."""
    for repeat in range(repeats):
        tab.slider("Components").press("ArrowLeft" if repeat % 2 else "ArrowRight")
        tab.page.wait_for_timeout(wait)
        yield next(time for time, components in paints_since_input(tab)[1] if components == 4 - repeat % 2)


def frames_per_second(tab, seconds=5):
    """Animation frames in which any plot is painted."""
    tab.page.evaluate("window.acted = performance.now()")
    tab.page.wait_for_timeout(1000 * seconds)
    return tab.page.evaluate(f"[...painted].filter((t) => t > acted && t <= acted + {1000 * seconds}).length") / seconds


def pause(tab, repeats=REPEATS):
    """Milliseconds from the click until the button shows that the run has stopped."""
    stopped = """(button) => { window.stopped = new Promise((resolve) => new MutationObserver(
        () => button.textContent.includes("Play") && resolve(performance.now() - acted)
    ).observe(button, {subtree: true, childList: true, characterData: true})) }"""
    for _ in range(repeats):
        tab.page.wait_for_timeout(400)
        tab.button("Pause").evaluate(stopped)
        tab.button("Pause").click()
        yield tab.page.evaluate("stopped")
        tab.button("Play").click()


def watched(tab, url, plots=4):
    tab.open_lab(url, plots).page.evaluate(WATCH)
    return tab


def other_labs(tab, server, names=KNOBS, moves=8):
    for name in names:
        knob, query = KNOBS[name]
        watched(tab, f"{server.url}{name}?{query}", plots_on_show(name)).choose("Pace", "Ten seconds")
        tab.page.wait_for_timeout(3000)
        tab.button("Restart").click()
        yield Figure(f"`{name}`: frames while a run unfolds", frames_per_second(tab), "a second", least=15)
        if moves:
            tab.choose("Pace", "Full speed")
            delay = statistics.median(slider_at_rest(tab, knob, moves, keys=("ArrowLeft", "ArrowRight")))
            yield Figure(f"`{name}`: {knob} slider to new pixels", delay, "ms", most=150)


def million_simulations(tab, server):
    for problem in ("normal-mean", "ma2"):
        watched(tab, f"{server.url}tolerance?problem={problem}&simulations=1000000").choose("Pace", "Full speed")
        delay = statistics.median(slider_at_rest(tab, "Tolerance"))
        yield Figure(f"`tolerance`: Tolerance slider on a million simulations of `{problem}`", delay, "ms", most=150)


def measure():
    with gallery_server() as server, chromium() as browser:
        tab, lab = Tab(browser, guarded=False), server.url + "label-switching?"
        for method in ("gibbs", "tempering"):
            watched(tab, f"{lab}method={method}").page.wait_for_timeout(3000)
            yield Figure(f"`{method}`: frames while a run unfolds", frames_per_second(tab), "a second", least=15)
            tab.choose("Pace", "Full speed")
            for name in ("Temperature", "Mean spread"):
                delay = statistics.median(slider_at_rest(tab, name))
                yield Figure(f"`{method}`: {name} slider to new pixels", delay, "ms", most=150)
            watched(tab, f"{lab}method={method}&{ENDLESS}").choose("Pace", "Full speed")
            delay = statistics.median(slider_while_running(tab))
            yield Figure(f"`{method}`: Components slider, during a run at full speed", delay, "ms", most=150)
            yield Figure(f"`{method}`: Pause", statistics.median(pause(tab)), "ms", most=200)
        yield from other_labs(tab, server)
        yield from million_simulations(tab, server)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.page", description=__doc__)
    parser.add_argument("labs", nargs="+", choices=KNOBS, metavar="LAB")
    parser.add_argument("--moves", type=int, default=4, help="of the lab's slider; 0 times only its frames")
    options = parser.parse_args()
    with serving() as server, chromium() as browser:
        for figure in other_labs(Tab(browser, guarded=False), server, options.labs, options.moves):
            print(figure.row(), flush=True)
