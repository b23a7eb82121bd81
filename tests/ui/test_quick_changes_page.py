"""A visitor who moves every slider faster than the plots can follow."""

import random

import pytest

from tests.browsing import plots_on_show

pytestmark = pytest.mark.lab_page


@pytest.mark.parametrize("name", ["first-steps", "vague-priors", "particle-filter"])
def test_the_page_ends_where_its_link_would_begin(tab, server, name):
    lab, rng = tab.open_lab(server.url + name, plots_on_show(name)), random.Random(name)
    sliders = lab.page.locator("input[type=range]:enabled:not([aria-label^=Moment])")
    for _ in range(30):
        sliders.nth(rng.randrange(sliders.count())).press(rng.choice(["Home", "End", "PageUp", "PageDown", "ArrowUp"]))
    lab.button("More settings").click()
    lab.fill("Seed", "7")
    lab.page.keyboard.press("Enter")
    lab.until(lambda: "seed=7" in lab.page.url)  # so every earlier change has arrived
    lab.finish()
    shown = lab.page.locator(".readouts").inner_text(), [each.input_value() for each in sliders.all()]

    lab.open_lab(lab.page.url, plots_on_show(name))
    lab.choose("Pace", "Full speed")
    lab.button("More settings").click()
    lab.finish()
    lab.until(lambda: shown == (lab.page.locator(".readouts").inner_text(), [e.input_value() for e in sliders.all()]))
    assert "Traceback" not in server.log()
