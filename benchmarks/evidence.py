"""The evidence through `ex.Model`, against BlackJAX, dynesty and nautilus, as CPU seconds × the variance of log Z."""

import subprocess
import sys
import time
from functools import cache, partial

import numpy as np
from scipy import stats

import explorer as ex
from benchmarks.contests import Contest, HotKernel
from benchmarks.figures import Figure, Race, least_cpu, timed
from benchmarks.peers import evidence_tasks as tasks
from benchmarks.peers import run_python
from explorer.samplers.moves import NO_FLOOR, Tuning, walk
from explorer.samplers.proposals import fitted

#: For each peer: its driver, and its seeds on each task. BlackJAX claims no error, so it needs many.
PEERS = {
    "BlackJAX's nested": ("blackjax_nested", {"gaussian": 25, "eggbox": 50}),
    "BlackJAX's SMC": ("blackjax_smc", {"gaussian": 25, "eggbox": 100}),
    "dynesty": ("dynesty", {"gaussian": 1, "eggbox": 1}),
    "nautilus": ("nautilus", {"gaussian": 1}),  # it does not finish the eggbox
}
PRIORS = {"gaussian": stats.norm(0, tasks.PRIOR_SD), "eggbox": stats.uniform(0, tasks.BOX)}
PROBLEMS = {"gaussian": ex.Gaussian, "eggbox": ex.Eggbox}
TITLES = {"gaussian": "Gaussian in 10 dimensions, a user's model", "eggbox": "Eggbox, a user's model"}
UNIT = "µs × variance"
#: Columns of the rows that drivers print.
VALUE, VARIANCE, CALLS, SECONDS = range(4)

FIRST_RESULTS = """
import time
import numpy as np
from scipy import stats
import explorer as ex

def first(theta, data):
    return -0.5 * np.sum(((data - theta["mu"]) / theta["sd"]) ** 2) - len(data) * np.log(theta["sd"])

def second(theta, data):
    return np.sum(data * np.log(theta["rate"]) - theta["rate"])

counts = np.array([3.0, 1, 4, 1, 5])
priors = {"mu": stats.norm(0, 5), "sd": stats.halfnorm(0, 5)}, {"rate": stats.gamma(2)}
for prior, function in zip(priors, (first, second)):
    ex.run(ex.Model(prior, function, data=counts), progress=False).log_evidence.value
    print(time.time())
"""


@cache
def model(task, **options):
    return ex.Model({"x": ex.Vector(PRIORS[task], tasks.DIMENSIONS[task])}, getattr(tasks, task), **options)


def our_rows(problem, method, seeds=3):
    runs = [timed(problem, method, seed=seed) for seed in range(1 + seeds)][1:]  # the first compiles
    return [[run.log_evidence.value, run.log_evidence.se**2, run.work.count, seconds] for run, seconds in runs]


@cache
def their_rows(peer, task):
    driver, seeds = PEERS[peer]
    return run_python(driver.partition("_")[0], "evidence_drivers", driver, task, seeds[task])


def cost(task, rows, spent=SECONDS):
    """A claimed variance is far steadier than a few squared errors, so it counts if they bear it out."""
    rows = np.array(rows, float)
    squares = (rows[:, VALUE] - PROBLEMS[task]().exact().log_evidence) ** 2
    if (squares > 4**2 * rows[:, VARIANCE]).any():
        raise AssertionError(f"A log evidence of {task} is over four standard errors from the exact one.")
    return rows[:, spent].mean() * np.where(np.isnan(rows[:, VARIANCE]), squares, rows[:, VARIANCE]).mean()


def ours(task, method):
    return 1e6 * cost(task, our_rows(model(task), method))


def theirs(peer, task):
    return (rows := their_rows(peer, task)) and 1e6 * cost(task, rows)


def contest(family, method, task, rival):
    peers = {peer: partial(theirs, peer, task) for peer in (rival, "dynesty")}
    return Contest(family, TITLES[task], UNIT, partial(ours, task, method), peers, usual="dynesty")


#: Each method on the task where its lead is the smaller. `measure` has the others, whose peers take longer.
CONTESTS = [
    contest("Nested sampling", "nested", "eggbox", "BlackJAX's nested"),
    contest("SMC", "smc", "eggbox", "BlackJAX's SMC"),
    contest("Importance sampling", "importance", "gaussian", "nautilus"),
]


def nanoseconds_a_jump(moves=200):
    """Among a population, from one fitted component, which is the usual move of SMC and nested sampling."""
    target = model("gaussian").target(1, 1)
    z = timed(model("gaussian"), ex.Metropolis())[0].traces["z"]
    states, jumps = np.column_stack([target.log_likelihood(z[:128]), z[:128]]), Tuning.first(jump_share=1.0)
    move = partial(walk, target, fitted(z), jumps, 1.0, NO_FLOOR, states, moves, np.empty((1, *states.shape)))
    return 1e9 * least_cpu(move) / (moves * len(states))


#: The likelihood takes 200 multiply-adds. Drawing a point and finding its density take a triangle of 55 each.
JUMP = {"multiply-add": 200 + 2 * 55, "normal": 11, "uniform": 2, "log": 3, "exp": 1}
HOT_KERNELS = [HotKernel("Metropolis-Hastings jump, 10 dimensions", "move", nanoseconds_a_jump, JUMP)]


def by_calls(task):
    """A slow likelihood runs as Python, and then only the count of calls matters."""
    slow = our_rows(model(task, compile=False), "nested")
    yield Figure(f"{task}: calls by `nested` on a Python likelihood", np.mean([row[CALLS] for row in slow]), "")
    for peer, target in (("dynesty", 1), ("nautilus", None)):
        if task in PEERS[peer][1]:
            found = (rows := their_rows(peer, task)) and cost(task, rows, CALLS)
            yield Race("… calls × variance", cost(task, slow, CALLS), peer, found, "", target)


def first_results():
    times = []
    for _ in range(4):  # the first fills the cache
        began = time.time()
        printed = subprocess.run([sys.executable, "-c", FIRST_RESULTS], check=True, capture_output=True).stdout
        times.append(np.diff([began, *map(float, printed.split())]))
    first, second = np.median(times[1:], axis=0)
    yield Figure("From starting Python to a new model's first result", first, "s", most=4)
    yield Figure("… and to the next model's", second, "s", most=1)


def scaling():
    for dimension in (2, 10, 50):
        for method in ("nested", "smc", "importance"):
            result = ex.run(ex.Gaussian(dimension=dimension), method, seed=1, progress=False)
            task = f"`{method}` in {dimension} dimensions, to ± {result.log_evidence.se:.2g}"
            yield Figure(task, result.seconds, "s")


def measure():
    for method, task, peer in (
        ("nested", "gaussian", "BlackJAX's nested"),
        ("smc", "gaussian", "BlackJAX's SMC"),
        ("importance", "eggbox", "BlackJAX's nested"),
    ):
        yield Race(f"{task}: `{method}`", ours(task, method), peer, theirs(peer, task), UNIT, 2)
    for task in TITLES:
        yield from by_calls(task)
    yield from first_results()
    yield from scaling()
