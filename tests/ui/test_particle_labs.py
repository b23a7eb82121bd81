"""The particle labs, and a user's state-space model, in a browser."""

import pytest

from tests.browsing import serving

pytestmark = pytest.mark.lab_page


def changes(lab, move, plots):
    """Wait until the first few plots all look different."""
    before = lab.pixels()[:plots]
    move()
    lab.until(lambda: all(old != new for old, new in zip(before, lab.pixels(), strict=False)))


def test_the_filter_follows_its_threshold_and_its_scrubber(tab, server):
    lab = tab.open_lab(server.url + "particle-filter")
    changes(lab, lambda: lab.slider("Threshold").press("Home"), 4)
    lab.expect_text("Raise threshold")
    lab.finish()
    changes(lab, lambda: lab.slider("Moment in the run").press("Home"), 3)


def test_fewer_particles_make_a_noisier_chain(tab, server):
    lab = tab.open_lab(server.url + "particle-mcmc?budget=300000")
    lab.until(lambda: lab.readout("noise σ") != "–")
    noise = float(lab.readout("noise σ"))
    changes(lab, lambda: lab.slider("Particles").press("Home"), 4)
    lab.until(lambda: float(lab.readout("noise σ")) > 2 * noise)


def test_the_grid_moves_the_contest_and_gibbs_runs_alone(tab, server):
    lab = tab.open_lab(server.url + "diffusions?budget=300000&particles=8")
    changes(lab, lambda: lab.slider("Euler steps").press("ArrowLeft"), 4)
    changes(lab, lab.button("Particle Gibbs").click, 1)
    lab.turn_to("Update rates")


@pytest.mark.long
def test_a_users_model_turns_from_its_posterior_to_its_particles(tab):
    file = "assets/models/volatility.py"
    with serving(file) as served:
        tab.open_lab(served.url, plots=3).choose("Method", "Filter")
        tab.expect_text("Each dot is a guess at the hidden state")
        tab.wait_for_plots(2)
        tab.finish()
        tab.page.goto("about:blank")
        assert "Traceback" not in served.log()
