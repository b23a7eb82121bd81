"""Holding a lesson's sentences to the numbers that they quote."""

import re

import numpy as np

import explorer as ex
from tests.support import SIGMAS

NUMBER = re.compile(r"(−?\d[\d,]*(?:\.(\d+))?)(%?)")


class Prose:
    """Gathers `faults`, so that one run of a notebook shows them all."""

    def __init__(self, text):
        self.text, self.faults = text, []

    def holds(self, words, true, found=""):
        """The lesson has these words, and they are true."""
        if words not in self.text:
            self.faults.append(f"The lesson does not say {words!r}. {found}")
        elif not true:
            self.faults.append(f"{words!r} is false. {found}")

    def quotes(self, words, *values):
        """Each number in the words is its value, rounded. An `ex.Estimate` is also allowed its Monte Carlo error."""
        for (number, decimals, percent), value in zip(NUMBER.findall(words), values, strict=True):
            value = value if isinstance(value, ex.Estimate) else ex.Estimate(value, 0)
            unit = 0.01 if percent else 1
            miss = abs(unit * float(number.replace("−", "-").replace(",", "")) - value.value)
            self.holds(words, miss <= unit * 0.5 * 10 ** -len(decimals) + SIGMAS * value.se, f"Found {value!r}.")


def mean_of(result, name):
    row = result.summary().loc[name]
    return ex.Estimate(row["mean"], row["sd"] / np.sqrt(row["ess"]))


def sd_of(result, name):
    row = result.summary().loc[name]
    return ex.Estimate(row["sd"], row["sd"] / np.sqrt(2 * row["ess"]))


def share(chance, draws):
    return ex.Estimate(chance, np.sqrt(chance * (1 - chance) / draws))


def gap(first, second):
    return ex.Estimate(first.value - second.value, np.hypot(first.se, second.se))
