import gzip
import json
import re
from base64 import b64decode
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

import explorer as ex
from explorer.core.registry import LABS
from explorer.plots.layers import Dots, points
from explorer.ui.replay import document
from explorer.ui.replay.holding import LEAST_SHARE, held
from tests.browsing import FIGURES

NOTE = "</script><b>7 & 3</b>"
#: Far more than the runs need, so that a loaded machine cuts none short.
AMPLE = 600


def unpacked(path):
    packed = re.search(r'<script id="reels"[^>]*>([^<]*)', path.read_text(encoding="utf-8"))[1]
    return json.loads(gzip.decompress(b64decode(packed)))


class Draws(ex.Plot):
    title, caption, ghost = "Draws", "The latest of each chain. Click to do nothing. They wander.", "latest"
    layers = {"latest": Dots()}  # noqa: RUF012

    def frame(self, result):
        latest = result.points[:, -1, 0]
        return ex.Frame(ex.Axis("bias"), ex.Axis("flips", 0, 200), {"latest": points(latest, result.problem.flips, 0)})


SMALL = replace(LABS["first-steps"], plots=[Draws], pace="Ten seconds")


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    path = tmp_path_factory.mktemp("replay") / "small.html"
    scene = {"settings": {"flips": 23, "seed": 4}, "pin": {"flips": 77}, "note": NOTE, "hide_exact": True}
    ex.export(SMALL, path, positions=3, seconds=AMPLE, **scene)
    return path


def test_each_place_of_the_slider_ends_on_the_run_that_a_script_would_make_over_the_pins_ghost(small):
    scene, pool = unpacked(small)
    labels = [take["label"] for take in scene["takes"]]
    assert labels[scene["home"]] == "23" and sorted(labels, key=int) == labels and len(labels) == 3
    for take in scene["takes"]:
        result = ex.run(*SMALL.setup({"flips": int(take["label"])}), seed=4)
        film = take["films"][-1]
        ghost, _, latest = pool[film["stills"][-1]["plots"][0]]["layers"]
        assert set(pool[ghost["y"]]) == {77} and set(pool[latest["y"]]) == {int(take["label"])}
        np.testing.assert_allclose(pool[latest["x"]], result.points[:, -1, 0], atol=1e-4)
        assert (film["kind"] == "good", film["verdict"]) == result.verdict
        steps = [int(still["readouts"][-1][1].replace(",", "")) for still in film["stills"]]
        assert steps == sorted(set(steps)) and steps[-1] == result.steps and len(steps) > 5


def test_a_pin_at_the_labs_own_settings_still_says_how_it_differs(tmp_path):
    ex.export(SMALL, tmp_path / "pin.html", settings={"flips": 23}, pin={"flips": 10}, slider="", seconds=AMPLE)
    assert "Pinned in grey: Random walk, flips 10," in (tmp_path / "pin.html").read_text(encoding="utf-8")


def test_the_exact_answer_is_in_the_revealed_film_alone(small):
    scene, _ = unpacked(small)
    hidden, revealed = (dict(film["stills"][-1]["readouts"]) for film in scene["takes"][scene["home"]]["films"])
    heads, tails = ex.Coin(flips=23).shapes()
    assert (hidden["exact"], revealed["exact"]) == ("hidden", f"{heads / (heads + tails):.3f}")


def test_the_file_names_nothing_outside_itself_and_its_words_stay_text(small):
    html = small.read_text(encoding="utf-8")
    markup = re.sub(r"(<script[^>]*>).*?</script>", r"\1", html, flags=re.DOTALL)
    assert re.findall(r'(?:src|href)="([^"]*)', markup) == ["data:,"]
    assert "&lt;/script&gt;&lt;b&gt;7 &amp; 3&lt;/b&gt;" in markup
    assert "The latest of each chain. They wander." in markup


def test_a_link_gives_the_lab_its_settings_and_a_students_data(tmp_path):
    link = "http://localhost:5006/course/first-steps?student=Ada&flips=90&theme=dark"
    ex.export(link, tmp_path / "link.html", slider="", seconds=AMPLE, lab=SMALL)
    heads, tails = ex.homework("first-steps", "Ada").problem.replace(flips=90).shapes()
    (take,) = unpacked(tmp_path / "link.html")[0]["takes"]
    assert dict(take["films"][0]["stills"][-1]["readouts"])["exact"] == f"{heads / (heads + tails):.3f}"
    assert 'class="dark"' in (tmp_path / "link.html").read_text(encoding="utf-8")


def test_out_of_time_it_keeps_the_scenes_own_run_and_says_that_it_was_stopped(tmp_path):
    ex.export(SMALL, tmp_path / "hasty.html", seconds=1e-9)
    (take,) = unpacked(tmp_path / "hasty.html")[0]["takes"]
    assert take["films"][0]["kind"] == "doubt" and "stopped early" in take["films"][0]["verdict"]


def test_replays_give_way_to_the_limit_on_size_and_then_the_scene_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(document, "MOST_CHARACTERS", 2000)
    ex.export(SMALL, tmp_path / "tight.html", positions=2, seconds=AMPLE)
    scene, _ = unpacked(tmp_path / "tight.html")
    own, other = (len(scene["takes"][place]["films"][0]["stills"]) for place in (scene["home"], 1 - scene["home"]))
    assert own > 1 == other
    monkeypatch.setattr(document, "MOST_CHARACTERS", 10)
    with pytest.raises(ex.InputError, match="too large for one file"):
        ex.export(SMALL, tmp_path / "refused.html", positions=1)
    assert not (tmp_path / "refused.html").exists()


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"slider": "flops"}, "flips"),
        ({"settings": {"flops": 3}}, "flips"),
        ({"positions": 0}, "positions must be"),
        ({"seconds": 0}, "seconds must be"),
    ],
)
def test_mistakes_are_named(tmp_path, options, complaint):
    with pytest.raises(ex.InputError, match=complaint):
        ex.export("first-steps", tmp_path / "scene.html", **options)


@given(st.lists(st.tuples(st.floats(-5, 5), st.floats(0.1, 10), st.sampled_from("ab")), min_size=1, max_size=8))
def test_held_axes_show_all_of_each_picture_and_squeeze_none(axes):
    frames = [ex.Frame(ex.Axis(label, low, low + span), ex.Axis("y")) for low, span, label in axes]
    for own, shared in zip(frames, held(frames), strict=True):
        assert shared.x.label == own.x.label and shared.x.low <= own.x.low and own.x.high <= shared.x.high
        assert own.x.high - own.x.low >= LEAST_SHARE * (shared.x.high - shared.x.low)


def test_neighbours_share_their_axes():
    frames = [ex.Frame(ex.Axis("x"), ex.Axis("y", 0, top)) for top in (1, 1.5, 2, 40, 50)]
    assert [frame.y.high for frame in held(frames)] == [2, 2, 2, 50, 50]


@pytest.mark.long
@pytest.mark.parametrize("name", list(LABS))
def test_every_lab_exports(name, tmp_path):
    ex.export(name, tmp_path / "scene.html", positions=2, seconds=10, hide_exact=True)
    scene, pool = unpacked(tmp_path / "scene.html")
    last = scene["takes"][scene["home"]]["films"][-1]["stills"][-1]
    assert len(last["plots"]) == len(scene["figures"]) and any(pool[last["plots"][0]]["layers"])


@pytest.mark.browser
@pytest.mark.lab_page
def test_from_a_file_with_no_network_it_replays_morphs_and_reveals(tab, small):
    page = tab.page
    page.context.set_offline(True)
    page.goto(small.as_uri())
    expect(page.get_by_text(NOTE)).to_be_visible()
    tab.wait_for_plots(1)
    page.get_by_role("button", name="Replay").wait_for()
    heights = f"[...new Set({FIGURES}[0].model.renderers.at(-1).data_source.data.y)].join()"
    assert page.evaluate(heights) == "23"
    before = tab.pixels()
    tab.slider("Flips").press("End")
    page.wait_for_function(f"{heights} == '100'")
    tab.until(lambda: tab.pixels() != before)
    expect(page.locator("#readouts")).to_contain_text("exacthidden")
    tab.button("Reveal the exact answer").click()
    expect(page.locator("#readouts")).to_contain_text("exact0.692")
