"""Words on plots: what quantities are called, and whether they can be read."""

from types import SimpleNamespace

import numpy as np
import pytest
from PIL import ImageColor
from scipy import stats

import explorer as ex
from explorer.plots.panels import written
from explorer.plots.theme import FAINT, word_palette
from explorer.ui.parts.style import THEME


def of(problem):
    return SimpleNamespace(problem=problem, view=problem)


def test_built_in_names_are_written_as_in_a_textbook_and_a_users_are_left_alone():
    names = {"theta": "θ", "theta2": "θ₂", "mu[13]": "μ₁₃", "noise_sd": "noise sd", "mutation": "mutation"}
    assert {name: written(of(ex.Gaussian()), name) for name in names} == names
    assert [written(of(ex.ERGM()), name) for name in ("edges", "kstar2")] == ["edges", "2-stars"]
    own = ex.Model(prior={"theta": stats.norm(), "noise_sd": stats.expon()}, log_likelihood=lambda theta: 0.0)
    assert [written(of(own), name) for name in ("theta", "noise_sd")] == ["theta", "noise_sd"]


def luminance(colour):
    levels = np.array(ImageColor.getrgb(colour)) / 255
    return np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4) @ [0.2126, 0.7152, 0.0722]


@pytest.mark.parametrize("theme", list(THEME))
def test_words_of_every_colour_stand_out_from_the_card(theme):
    """The contrast ratio of the Web Content Accessibility Guidelines, at their level for small text."""
    paper = luminance(THEME[theme]["palette"]["background"]["paper"]) + 0.05
    ratios = {colour: (luminance(colour) + 0.05) / paper for colour in word_palette(theme == "dark")[:FAINT]}
    assert {colour: ratio for colour, ratio in ratios.items() if 1 / 4.5 < ratio < 4.5} == {}
