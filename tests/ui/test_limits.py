"""What a link, a control or a study can ask of the server."""

from contextlib import suppress
from dataclasses import replace

import param
import pytest

import explorer as ex
from explorer.core.method import versions_of
from explorer.core.registry import LABS, LIKELIHOODS, METHODS, PROBLEMS
from explorer.core.settings import from_text
from explorer.errors import InputError
from explorer.ui.content.plans import TIME, Planner
from explorer.ui.pages.dashboard import Dashboard
from explorer.ui.pages.model_file import ModelFile
from explorer.ui.parts.widgets import stops
from explorer.ui.running import limits
from explorer.ui.running.chosen import SEED
from explorer.ui.running.links import from_browser, from_query
from tests.support import wait_for
from tests.ui.visits import SLOW_MODEL, next_result, watched

pytestmark = pytest.mark.usefixtures("classroom")


def linked(name, **query):
    lab = LABS[name]
    return limits.admitted(lab, *lab.changed(from_query(lab, query), None))


@pytest.mark.parametrize("name", list(LABS))
def test_every_slider_position_and_experiment_is_allowed(name):
    lab = LABS[name]
    for experiment in lab.experiments:
        limits.check(lab, *lab.changed(experiment.settings, None))
    for owner in (*lab.problems, *(method for problem in lab.problems for method in lab.methods_for(problem))):
        limits.check(lab, owner)
        sliders = {key: stops(each) for key, each in owner.declared().items() if getattr(each, "softbounds", None)}
        for end in (0, -1):
            limits.check(lab, owner.replace(**{key: positions[end] for key, positions in sliders.items()}))


def test_no_whole_number_goes_beyond_a_slider_or_a_ceiling_unless_it_is_small():
    kinds = [PROBLEMS[name] for name in PROBLEMS] + [kind for name in METHODS for kind in versions_of(name)]
    unbounded = {
        name
        for kind in (*kinds, *(LIKELIHOODS[name] for name in LIKELIHOODS))
        for name, each in kind.declared().items()
        if isinstance(each, param.Integer) and not each.softbounds and each.bounds[1] > 30
    }
    assert {name for name in unbounded if not name.endswith("seed")} == set(limits.CEILINGS)


@pytest.mark.parametrize(
    ("name", "query", "refusal"),
    [
        ("particle-filter", {"particles": "1e7"}, "particles goes from 2 to 2,000, not 10,000,000"),
        ("label-switching", {"keep": "1e6"}, "keep goes from 4 to 10,000"),
        ("yeast", {"days": "100"}, "days goes from 0.75 to 8"),
        ("first-steps", {"outcomes": ",".join("1" * 201)}, "at most 200 items"),
        ("noisy-nested", {"network": "birth-death;" + " " * 600 + "#"}, "at most 600 characters"),
    ],
)
def test_a_link_beyond_the_limits_is_refused_only_on_a_shared_server(name, query, refusal):
    with pytest.raises(InputError, match=refusal):
        linked(name, **query)
    limits.use(limits.ALONE)
    assert linked(name, **query)


def test_any_seed_is_allowed_and_read_exactly():
    assert linked("rankings", data_seed="987654321")[0].data_seed == 987654321
    assert from_text(SEED, str(2**62 + 1)) == 2**62 + 1


def test_a_teachers_own_values_are_allowed_but_not_those_of_an_uploaded_run():
    lab = ex.Lab(question="?", problem=ex.LocalLevel(), methods=[ex.Filter(particles=50_000)])
    limits.check(lab, *lab.opening())
    with pytest.raises(InputError, match="particles"):
        limits.check(None, *lab.opening())
    for experiment in LABS["tangent-kernel"].experiments:  # one is wider than the slider
        limits.check(None, *LABS["tangent-kernel"].changed(experiment.settings, None))


def test_a_sweep_goes_through_the_same_check():
    planner = Planner(watched(LABS["particle-filter"]))
    assert planner.sweep({"particles": "10, 2000"}, "1").count == 2
    with pytest.raises(InputError, match="particles goes from"):
        planner.sweep({"threshold": "0.1, 0.2", "particles": "10, 2001"}, "1")
    with pytest.raises(InputError, match="no setting to sweep 'data'"):
        planner.sweep({"data": __file__}, "1")


@pytest.mark.parametrize(
    ("tighter", "refusal"), [({"run_bytes": 100_000}, "one run may hold"), ({"study_seconds": 0}, "study on this")]
)
def test_a_studys_runs_are_held_to_its_memory_and_time(tighter, refusal):
    planner = Planner(watched(LABS["label-switching"]))
    limits.use(replace(limits.CLASSROOM, **tighter))
    for study in planner.sweep({"components": "2"}, "1"), planner.compare(["gibbs", "tempering"], "1", TIME, "60"):
        assert refusal in str(study.start().wait().error)


@pytest.mark.parametrize(
    ("tighter", "refusal"), [({"run_bytes": 5000}, "one run may hold"), ({"study_seconds": 0}, "study on this")]
)
def test_a_bayes_factor_is_held_to_a_studys_memory_and_time(tighter, refusal, tmp_path):
    (path := tmp_path / "lines.py").write_text(SLOW_MODEL.format(seconds=0, width=3).replace("time.sleep(0)", ""))
    session = watched(ModelFile(path).stage)
    limits.use(replace(limits.CLASSROOM, **tighter))
    (weighing := Planner(session).bayes_factor(["gentle"])).start(1)
    wait_for(lambda: not weighing.running)
    assert refusal in str(weighing.error)


def test_a_box_refuses_a_seed_that_a_link_could_not_hold():
    assert from_browser(SEED, str(2**63 - 1)) == 2**63 - 1
    with pytest.raises(InputError, match="seed must be at most"):
        from_browser(SEED, str(2**63))


def test_a_page_says_why_and_keeps_its_settings_whether_asked_by_a_link_or_a_box():
    page = Dashboard(session := watched(LABS["label-switching"]), {"chains": "64"})
    assert "chains goes from 1 to 8" in page.status.object
    page.sidebar.more.clicks += 1
    next(widget for widget in page.sidebar.others if getattr(widget, "label", "") == "Sweeps").value = "1e12"
    assert "sweeps goes from 1 to 1,000,000" in page.status.object
    assert (session.method.chains, session.method.sweeps) == (4, None)


def test_the_data_menu_takes_only_its_own_options(tmp_path):
    (table := tmp_path / "table.csv").write_text("x\n1\n2\n3\n4\n5\n")
    menu = Dashboard(watched(LABS["label-switching"]), {}).sidebar.data.choice
    for message in {"value": str(table)}, {"options": [str(table)]}, {"options": [str(table)], "value": str(table)}:
        with suppress(ValueError):
            menu._process_events(message)  # as from the socket
        assert menu.value == "galaxy"
        assert str(table) not in menu.values


def test_someone_alone_is_told_when_a_run_would_not_fit_and_can_go_on():
    limits.use(replace(limits.ALONE, run_bytes=20 * limits.MB))
    session = watched(LABS["label-switching"])
    session.change({"keep": 10**6, "sweeps": 10**9, "chains": 64})
    assert "more than the 20 MB that one run may hold" in wait_for(lambda: session.job.error)
    assert session.job.memory.peak <= 20 * limits.MB
    session.change({"keep": 100, "chains": 1})
    assert next_result(session)
