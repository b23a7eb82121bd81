"""Lecture files, links that carry a whole scene, and stepping through scenes, without a browser."""

from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import explorer as ex
from explorer.core.registry import LABS
from explorer.core.stopping import holding
from explorer.datasets.phrases import printable
from explorer.errors import InputError
from explorer.ui.lectures.lecture import MOST_BYTES, MOST_SCENES, Lecture
from explorer.ui.lectures.presenter import SERVED, Served
from explorer.ui.pages.dashboard import Dashboard
from explorer.ui.pages.lecture_pages import LabsByName, LectureFile, lecture_routes
from explorer.ui.pages.routes import own_labs
from explorer.ui.panels import pins
from explorer.ui.running.chosen import table_of
from explorer.ui.running.scene import Pin, Scene
from tests.support import wait_for
from tests.ui.uploading import send_file
from tests.ui.visits import at_once, watched, workers

ASSETS = Path(__file__).parents[2] / "assets"
EXAMPLE = ASSETS / "lecture.toml"
ALL_LABS = LabsByName({})
GOOD = '[[scene]]\nlab = "first-steps"\n'

names = st.from_regex(r"[a-z][a-z_.]{0,6}", fullmatch=True)
words = st.text(max_size=20).map(printable)
texts = st.dictionaries(names, words | st.floats().map(str) | st.integers().map(str) | st.just("true"), max_size=3)
some_pins = st.none() | st.builds(Pin, texts.filter(bool), st.none() | st.integers(0, 2**63 - 1))
scenes = st.builds(Scene, names, texts, some_pins, words, st.booleans(), st.booleans(), words, words)


@pytest.fixture(autouse=True)
def nothing_to_wait_for(monkeypatch):
    monkeypatch.setattr(pins, "is_compiling", lambda *_: False)
    monkeypatch.setattr("explorer.ui.parts.frames.Frames.errand", lambda _, work, then: at_once(work, then))


def page_at(address, lecture=None, lab=None):
    parts = urlsplit(address)
    with holding(SERVED, Served(ALL_LABS, lambda: lecture or Lecture())):
        return Dashboard(watched(lab or LABS[parts.path.strip("./")]), dict(parse_qsl(parts.query)))


def finished(page):
    page.session.play(not page.session.job.finished)
    wait_for(lambda: page.session.job.finished and not workers())
    page._draw()
    return page


def press(page, step):
    page.presenter.clicker._handle_msg({"step": step})


@settings(max_examples=60, derandomize=True, deadline=None)
@given(words, st.lists(scenes, max_size=3))
def test_a_lecture_comes_back_from_its_file_and_a_scene_from_its_link(title, listed):
    lecture = Lecture(title, tuple(listed))
    assert Lecture.parse(lecture.to_toml().encode()) == lecture
    for scene in listed:
        read = Scene.from_query(scene.lab, dict(parse_qsl(scene.to_query(), keep_blank_values=True)))
        assert vars(read) == vars(scene) | {"note": ""}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_it_opens_as_windows_saves_it(encoding, ending):
    text = f'{GOOD}note = """\nCafé\nau lait"""\nsettings = {{ flips = 20, on = true, list = [1, 2.5] }}\n'
    (scene,) = Lecture.parse(text.replace("\n", ending).encode(encoding)).scenes
    assert scene == Scene("first-steps", {"flips": "20", "on": "true", "list": "1,2.5"}, note="Café au lait")


MISTAKES = {
    "no lab": ('note = "Hello"', "It needs a lab"),
    "lab": ('lab = "first-step"', "Did you mean 'first-steps'"),
    "quotes": ("lab = first-steps", "not valid TOML.*line 4"),
    "entry": ('lab = "first-steps"\nflips = 3', "no entry 'flips'.*go in `settings`"),
    "kind": ('lab = "first-steps"\nhide_exact = "yes"', "hide_exact must be true or false"),
    "setting": ('lab = "first-steps"\nsettings = { flps = 3 }', "Did you mean 'flips'"),
    "value": ('lab = "first-steps"\nsettings = { flips = -3 }', "flips must be"),
    "seed": ('lab = "first-steps"\nsettings = { seed = -3 }', "seed must be"),
    "date": ('lab = "first-steps"\nsettings = { flips = 2020-01-01 }', "flips must be a number"),
    "dot": ('lab = "first-steps"\nsettings = { rate.a = 3 }', "needs quotes"),
    "plot": ('lab = "first-steps"\nplot = "race"', "no plot 'race'.*walk-traces"),
    "pace": ('lab = "first-steps"\npace = "brisk"', "no pace 'brisk'"),
    "pin": ('lab = "first-steps"\npin = { flps = 3 }', "pin: There is no setting 'flps'"),
    "pin's data": ('lab = "label-switching"\npin = { data = "enzyme" }', "pin: It must have the scene's problem and"),
    "steps": ('lab = "first-steps"\npin_steps = 3', "beside a pin"),
    "note": (f'lab = "first-steps"\nnote = "{"x" * 601}"', "at most 600 characters"),
    "file": (f'lab = "label-switching"\nsettings = {{ data = "{EXAMPLE.as_posix()}" }}', "no bundled data set"),
}


@pytest.mark.parametrize(("text", "message"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_explained_with_its_scene(text, message):
    with pytest.raises(InputError, match=f"^Scene 2: .*{message}"):
        Lecture.parse(f"{GOOD}[[scene]]\n{text}\n{GOOD}".encode()).check(ALL_LABS)


NO_LECTURES = {
    "empty": (b"", "no scenes"),
    "large": (b"#" * (MOST_BYTES + 1), "at most 250 kB"),
    "long": (GOOD.encode() * (MOST_SCENES + 1), "at most 200 scenes"),
    "nested": (b"title = " + b"[" * 100_000, "nested too deeply"),
    "dotted": (b"a" + b""". a."b\\"".'c' """ * 200 + b"= 1", "too many dots"),
    "vastly dotted": (b"a." * 100_000 + b"a=1", "too many dots"),
    "single brackets": (b'[scene]\nlab = "first-steps"', "double brackets"),
    "plural": (b'[[scenes]]\nlab = "first-steps"', "Did you mean 'scene'"),
    "picture": (LABS["label-switching"].thumbnail.read_bytes()[:5000], "not valid TOML|text"),
}


@pytest.mark.parametrize(("content", "message"), NO_LECTURES.values(), ids=NO_LECTURES)
def test_what_is_no_lecture_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        Lecture.parse(content).check(ALL_LABS)


def test_a_served_file_is_checked_at_once_and_read_again_when_it_changes(tmp_path):
    path = tmp_path / "week 1.toml"
    with pytest.raises(InputError, match=r"week 1\.toml: It cannot be read"):
        lecture_routes(path)
    path.write_text(GOOD)
    file = LectureFile(path, ALL_LABS)
    assert file.read() == Lecture("week 1", (Scene("first-steps"),))
    path.write_text(GOOD * 2)
    assert len(file.read().scenes) == 2
    assert {"/", "/all_labs", *(f"/{name}" for name in LABS)} == set(lecture_routes(EXAMPLE))


def test_a_teachers_own_lab_can_be_in_a_scene_only_when_it_is_served(tmp_path, monkeypatch):
    monkeypatch.setattr("explorer.ui.pages.model_file.ModelFile.watch", lambda _: None)
    path = tmp_path / "buses.toml"
    path.write_text('[[scene]]\nlab = "bus-stop"\nsettings = { days = 12, "rate.a" = 3 }\npin = {}')
    with pytest.raises(InputError, match="Scene 1: There is no lab 'bus-stop'"):
        lecture_routes(path)
    assert "/bus-stop" in lecture_routes(path, own_labs([ASSETS / "models" / "bus_stop.py"]))


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [("first-steps", "flips=30&seed=4", {"flips": 80}), ("tolerance", "tolerance=0.3&seed=2", {"adjust": True})],
)
def test_a_link_repeats_the_pinned_run_draw_for_draw(name, first, second):
    page = finished(page_at(f"{name}?{first}&run-pace=Full+speed"))
    page.toolbar.pin.clicks += 1
    page.attempt(lambda: page.session.change(second))
    other = page_at(f"{name}?{page.frames.link.query}")
    pinned, repeated = page.board.pinned, other.board.pinned
    assert repeated.steps == pinned.steps and pinned.points.size and np.array_equal(repeated.points, pinned.points)
    assert other.scene() == page.scene() and not other.pins.remark


def test_a_pin_goes_on_past_the_end_of_a_run_but_not_past_its_time(monkeypatch):
    assert page_at("first-steps?pinned-steps=3000").board.pinned.steps == 3000
    monkeypatch.setattr(pins, "MOST_SECONDS", 0.01)
    page = page_at(f"first-steps?pinned-steps={10**18}")
    assert 0 < page.board.pinned.steps < 10**18 and "cut short" in page.status.object


@pytest.mark.parametrize("entry", ["pin-flips=lots", "pinned-steps=-1", "show-plot=nothing", "run-pace=brisk"])
def test_a_bad_part_of_a_link_leaves_its_settings_and_the_answer_hidden(entry):
    page = page_at(f"first-steps?flips=30&hide-exact=1&{entry}")
    assert "Part of the link was ignored" in page.status.object
    assert page.session.problem.flips == 30 and page.board.hidden and not page.pins


def test_an_upload_enters_neither_a_link_nor_a_scene(tmp_path):
    (file := tmp_path / "mine.csv").write_text("private\n" + "\n".join(map(str, range(40))))
    page = page_at("label-switching?sweeps=100&run-pace=Full+speed")
    page.attempt(lambda: page.session.use(page.session.problem.replace(data=file, columns=["private"])))
    finished(page).toolbar.pin.clicks += 1
    assert page.board.pinned and table_of(page.board.pinned.problem).name == "mine.csv"
    assert page.frames.link.query == "sweeps=100&seed=1&run-pace=Full+speed"
    dialog = page._lecture_dialog
    dialog.add.clicks += 1
    assert "cannot have uploaded data" in dialog.outcome.object and not page.presenter.kept.scenes


def test_a_clicker_reveals_then_steps_and_can_go_back():
    lecture = LectureFile(EXAMPLE, ALL_LABS).read()
    page = page_at("first-steps?hide-exact=1&show-plot=flips&lecture-scene=1&large-type=1", lecture)
    board, seen = page.board, []
    assert "Sketch the posterior" in page.presenter.note.object and board.showing == ["flips"]
    for step in -1, 1, -1, 1, 1, 1, 1, 1, -1:
        press(page, step)
        seen.append((int(dict(parse_qsl(page.frames.link.query))["lecture-scene"]), board.hidden))
    assert seen == [(1, 1), (1, 0), (1, 1), (1, 0), (2, 0), (3, 1), (3, 0), (4, 0), (3, 1)]
    assert (page.session.problem.flips, board.pinned.problem.flips, board.showing) == (100, 10, ["walk-histogram"])
    assert page.session.method.step_size == LABS["first-steps"].methods[0].step_size
    for _ in range(3):
        press(page, 1)
    arrived = page_at(page.frames.link.destination, lecture)
    assert arrived.session.method.tolerance == 2 and arrived.board.hidden and arrived.presenter.large
    assert "5 / 7" in arrived.presenter.count.object


def test_large_type_makes_every_plot_a_tab_and_needs_no_lecture():
    page = page_at("first-steps?show-plot=walk-traces")
    assert page.board.enlarged == "walk-traces" and not page.presenter.clicker.listening
    page._lecture_dialog.large.value = True
    assert page.board.menu.items[page.board.menu.active] == "Traces" and page.board.showing == ["walk-traces"]
    press(page, -1)
    assert page.frames.link.query == "seed=1&show-plot=walk-traces&hide-exact=1&large-type=1"
    page._lecture_dialog.large.value = False
    assert page.board.showing == list(LABS["first-steps"].plots)


def test_large_type_opens_on_the_same_plot_though_it_is_not_the_labs_first():
    usual, large = page_at("doubly-robust"), page_at("doubly-robust?large-type=1")
    assert usual.board.tab != LABS["doubly-robust"].plots[0]
    assert large.board.showing == [usual.board.tab] and large.scene() == usual.scene()


def test_scenes_are_collected_reordered_replaced_by_a_file_and_got_back():
    page = page_at("first-steps")
    page.presenter.clicker._handle_msg({"kept": '[[scene]]\nlab = "tolerance"\nnote = "one"'})
    dialog = page._lecture_dialog

    def notes():
        return [scene.note for scene in page.presenter.kept.scenes]

    for note in "two", "<b>three</b>":
        dialog.note.value_input = note
        dialog.add.clicks += 1
    dialog.scenes._handle_msg({"action": "up", "place": 2, "text": "<b>three</b>"})
    dialog.scenes._handle_msg({"action": "remove", "place": 2, "text": "two"})
    dialog.scenes._handle_msg({"action": "note", "place": 0, "text": "first"})
    assert notes() == ["first", "<b>three</b>"]
    send_file(dialog.file, "bad.toml", b'[[scene]]\nlab = "nowhere"')
    assert "bad.toml: Scene 1: There is no lab" in dialog.outcome.object and len(notes()) == 2
    send_file(dialog.file, "good.toml", EXAMPLE.read_bytes())
    assert len(notes()) == 7
    dialog.undo.clicks += 1
    dialog.scenes._handle_msg({"action": "show", "place": 1, "text": ""})
    assert "&lt;b&gt;three" in page.presenter.note.object and "my-scene=2" in page.frames.link.query


def test_a_scene_that_cannot_be_shown_says_so_and_can_be_stepped_over():
    lecture = Lecture("", (Scene("mine"), Scene("absent"), Scene("mine", {"dimension": "3"})))
    page = page_at("mine?lecture-scene=1", lecture, ex.Lab(name="mine", question="?", problem=ex.Gaussian()))
    press(page, 1)
    assert "Scene 2: There is no lab" in page.status.object
    press(page, 1)
    assert page.session.problem.dimension == 3
