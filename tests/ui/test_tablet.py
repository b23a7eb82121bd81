"""A lab on a tablet, held either way and worked by touch."""

import pytest

from tests.browsing import FIGURES
from tests.ui.screens import SCREENS, devtools, misfits, resize, settle

pytestmark = [pytest.mark.browser, pytest.mark.lab_page]

WORD_SIZES = f"""{FIGURES}[0].model.renderers.filter((each) => each.glyph.type == "Text")
    .map((each) => parseFloat(each.glyph.text_font_size.value))"""


@pytest.fixture
def lab(tab, server):
    tab.open_lab(server.url + "label-switching")
    tab.choose("Pace", "Full speed")
    tab.finish()
    assert tab.page.title() == "Why do the labels switch?"
    return tab


def drag_by_touch(page, handle, pixels):
    browser, box = devtools(page), handle.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    for kind, moved in [("touchStart", 0), ("touchMove", pixels / 2), ("touchMove", pixels)]:
        browser.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x + moved, "y": y}]})
    browser.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_everything_fits_each_screen_and_a_finger_moves_a_slider(lab):
    page, sizes = lab.page, {}
    for name, screen in SCREENS.items():
        resize(page, screen)
        lab.until(lambda: not misfits(page))
        sizes[name] = page.evaluate(WORD_SIZES)
    assert all(small < usual for small, usual in zip(sizes["tablet-upright"], sizes["projector"], strict=True))

    plots_end = page.evaluate(f"Math.max(...{FIGURES}.map((view) => view.el.getBoundingClientRect().bottom))")
    assert lab.slider("Components").bounding_box()["y"] > plots_end
    assert lab.readout("orderings").endswith("of 6")
    drag_by_touch(page, lab.slider("Components"), 30)
    lab.until(lambda: not lab.readout("orderings").endswith("of 6"))
    settle(page)
    assert misfits(page) == []

    lab.turn_to("Try this")
    lab.slider("Components").wait_for(state="hidden")
    lab.button("Close drawer").click()
    lab.until(lambda: page.locator("main").bounding_box()["height"] == page.viewport_size["height"])

    page.set_viewport_size({"width": 620, "height": 260})  # too small for anything, so the measure must object
    lab.until(lambda: misfits(page))
