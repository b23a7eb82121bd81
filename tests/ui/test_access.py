"""The gallery and a lab for someone who has a keyboard, a finger or a screen reader."""

import re

import pytest
from playwright.sync_api import expect

import explorer as ex
from explorer.core.registry import LABS
from tests.browsing import PATIENCE, PROJECTOR

pytestmark = [pytest.mark.browser, pytest.mark.lab_page]

CONTROLS = {"button", "link", "slider", "combobox", "textbox", "searchbox", "checkbox", "switch", "tab", "dialog"}
SOON = {"timeout": PATIENCE}


def heard(tab):
    """What the browser tells a screen reader, as dicts."""
    nodes = tab.page.context.new_cdp_session(tab.page).send("Accessibility.getFullAXTree")["nodes"]
    return [
        {key: node.get(key, {}).get("value", "") for key in ("role", "name", "description")}
        | {each["name"]: each["value"].get("value") for each in node.get("properties", ())}
        for node in nodes
        if not node["ignored"]
    ]


def unnamed(tab):
    controls = [node for node in heard(tab) if node["role"] in CONTROLS]
    assert controls
    return [node for node in controls if not node["name"].strip()]


def press(tab, *keys):
    for key in keys:
        tab.page.keyboard.press(key)


def test_the_gallery_is_searched_by_keyboard_and_a_lesson_leads_on(tab, server):
    page = tab.page
    page.goto(server.url)
    cards, count = page.locator("li:visible h3"), page.locator("p[role=status]")
    expect(cards).to_have_count(len(list(LABS)), **SOON)
    assert page.locator("li img").evaluate_all("images => Promise.all(images.map((each) => each.decode()))")
    assert unnamed(tab) == []
    press(tab, "/")
    for typed, best in {"PMMH": "particle-mcmc", "abc": "tolerance", "Ising models": "potts"}.items():
        page.keyboard.type(typed)
        expect(count).to_contain_text(LABS[best].question)
        assert 0 < cards.count() < 12
        press(tab, "Escape")
    page.keyboard.type("<b>zebra")
    expect(count).to_contain_text("No lab matches “<b>zebra”")
    expect(cards).to_have_count(0)
    press(tab, "Escape")
    page.keyboard.type("lindley")
    press(tab, "Enter")
    tab.button("Lesson").click()
    page.get_by_role("navigation", name="Related labs").get_by_role("link", name=LABS["first-steps"].question).click()
    expect(page).to_have_url(re.compile("/first-steps"), **SOON)


def test_a_lab_is_named_explained_and_worked_by_keyboard(tab, server):
    page, tip = tab.page, tab.page.locator("#explorer-help")
    tab.open_lab(server.url + "label-switching?sweeps=200")
    tab.choose("Pace", "Full speed")
    tab.finish()
    tab.expect_text(ex.Gibbs.description())
    assert tab.button("More settings").bounding_box()["y"] < PROJECTOR["height"] - 30
    nodes = heard(tab)
    assert sum(node["role"] in ("image", "img") and node["name"].startswith("Plot: ") for node in nodes) == 4
    assert any(node.get("live") == "polite" and node["role"] != "status" for node in nodes)

    tab.button("Tempering").hover()
    expect(tip).to_have_text(ex.Tempering.description(), **SOON)
    page.mouse.move(0, 0)
    expect(tip).to_be_hidden(**SOON)
    tab.slider("Components").focus()
    press(tab, "Tab")
    expect(tab.button("Sweep this: Temperature")).to_have_css("outline-style", "solid")
    press(tab, "Tab")
    expect(tip).to_be_visible()
    expect(tip).to_have_text(ex.Mixture.param.temperature.doc)
    press(tab, "ArrowRight")
    expect(tip).to_be_hidden()
    expect(page).to_have_url(re.compile("temperature=1.1"), **SOON)
    (slider,) = (node for node in heard(tab) if (node["role"], node["name"]) == ("slider", "Temperature"))
    assert slider["description"] == ex.Mixture.param.temperature.doc
    expect(tab.slider("Temperature")).to_have_attribute("aria-valuetext", "1.1")

    options, menu = ex.Mixture.param.relabel.objects, page.get_by_role("combobox", name="Relabelling")
    menu.press("Space")
    page.locator("li:focus").wait_for()  # the chosen option, or in panel-material-ui 0.18 the first
    press(tab, "Home", "ArrowDown", "Enter")
    expect(page).to_have_url(re.compile(f"relabel={options[1]}"), **SOON)
    expect(menu).to_be_focused(**SOON)

    tab.button("More settings").press("Enter")
    tab.slider("Chains").wait_for()
    assert unnamed(tab) == []
    dialog = page.get_by_role("dialog")
    for name, inside in {"Share": "Figure", "Study": "Start", "Your data": "Use these data"}.items():
        tab.button(name).press("Enter")
        tab.in_dialog(inside).wait_for()
        assert unnamed(tab) == []
        for key in ["Tab"] * 5 + ["Shift+Tab"] * 6 if name == "Your data" else ():  # once round the shortest
            press(tab, key)
            assert dialog.evaluate("dialog => dialog.matches(':focus-within')")
        press(tab, "Escape")
        expect(dialog).to_have_count(0, **SOON)
        expect(tab.button(name)).to_be_focused(**SOON)

    touch, box = page.context.new_cdp_session(page), page.get_by_text("Concentration:").bounding_box()
    for kind, points in ("touchStart", [{"x": box["x"] + 20, "y": box["y"] + 8}]), ("touchEnd", []):
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    expect(tip).to_have_text(ex.Mixture.param.concentration.doc)
    expect(tip).to_be_visible()
