"""A whole lab in one file. Try `bayes-explorer serve assets/models/bus_stop.py`, then edit this file and save it."""

import math

import numpy as np
import param
from scipy import stats

import explorer as ex

# Invented waits at a bus stop, in minutes.
WAITS = [12.1, 3.4, 7.9, 21.5, 1.2, 9.8, 15.3, 4.6, 6.1, 18.7, 2.9, 11.4, 8.3, 26.0, 5.2, 0.8, 13.6, 7.1, 10.5, 13.6]


def log_likelihood(theta, data, settings):
    hours = data[: settings["days"]] / 60
    return len(hours) * math.log(theta["rate"]) - theta["rate"] * np.sum(hours)


def exact(data, settings):
    """A gamma prior is conjugate to exponential waits."""
    hours, a, b = data[: settings["days"]] / 60, settings["rate.a"], 1 / settings["rate.scale"]
    shape, total = a + len(hours), b + np.sum(hours)
    return {
        "rate": stats.gamma(shape, scale=1 / total),
        "log_evidence": a * math.log(b) - math.lgamma(a) + math.lgamma(shape) - shape * math.log(total),
    }


model = ex.Model(
    prior={"rate": stats.gamma(2, scale=2)},
    log_likelihood=log_likelihood,
    data=WAITS,
    settings={"days": param.Integer(5, bounds=(1, 20), doc="How many days' waits have been seen so far.")},
    labels={"rate": ("Rate", "buses an hour")},
    exact=exact,
)

lab = ex.Lab(
    question="How often does the bus come?",
    summary="Learn a rate from a few waits, and see what a prior does to the posterior and to the evidence.",
    after=["first-steps"],
    problem=model,
    methods=["smc", "nested", "metropolis"],
    knobs={
        "days": "Days of waiting",
        "rate.a": ("Prior shape", "The prior counts as this many buses already seen."),
        "rate.scale": ("Prior scale", "The prior's mean is its shape times this. Larger is vaguer."),
    },
    lesson=r"""
        ## The idea

        Buses come at random, λ an hour on average, so each wait is exponential. Give λ a gamma prior of shape $a$ and
        scale $s$. After $n$ waits that add up to $T$ hours, the posterior is a gamma too, with mean

        $$\frac{a + n}{1/s + T}.$$

        So the prior counts as $a$ buses seen in $1/s$ hours. The standard deviation is the mean over $\sqrt{a + n}$.

        ## What to watch

        The prior is grey, and the dashes are the exact posterior. The samplers know nothing of it, and their draws,
        in blue, should find it all the same.
    """,
    experiments=[
        ex.Experiment(
            "Keep waiting",
            {"days": 20},
            prediction="With four times the data, will the posterior be a quarter as wide?",
            explanation="No. Its standard deviation falls only from 2.1 to 1.2, nearer to a half.",
        ),
        ex.Experiment(
            "Trust the timetable",
            {"rate.a": 40, "rate.scale": 0.3},
            prediction="The timetable promises 12 an hour, and five waits say 6.5. Which wins?",
            explanation="The timetable: the mean is 11. This prior counts as 40 buses, against your five.",
        ),
        ex.Experiment(
            "Know nothing",
            {"rate.scale": 60},
            prediction="The prior is 30 times as wide. Does the evidence care more than the posterior does?",
            explanation="Yes. The mean moves from 5.5 to 8.9, but the evidence falls by a factor of over 30.",
        ),
    ],
)
