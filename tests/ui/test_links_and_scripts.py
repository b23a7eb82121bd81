from urllib.parse import parse_qsl

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import explorer as ex
from explorer.core.registry import LABS
from explorer.datasets import parse_table
from explorer.labs.label_switching import LAB
from explorer.ui.content.own_data import with_data
from explorer.ui.panels.data_panel import DataPanel
from explorer.ui.parts.widgets import Control
from explorer.ui.running.links import as_texts, from_query
from explorer.ui.running.scene import Scene
from explorer.ui.running.session import Session
from explorer.ui.running.stage import Stage
from tests.support import run

CHANGES = {
    "data": st.sampled_from(["galaxy", "enzyme"]),
    "components": st.integers(1, 30),
    "temperature": st.floats(1, 100),
    "prior_centre": st.none() | st.floats(-9, 9),
    "betas": st.lists(st.floats(0, 1), min_size=1, max_size=3),
}


@given(st.fixed_dictionaries({"method": st.just("tempering")}, optional=CHANGES), st.integers(0, 2**63 - 1))
def test_a_url_holds_the_settings_and_seed(changes, seed):
    chosen = LAB.setup(changes)
    read = from_query(LAB, dict(parse_qsl(Scene("", as_texts(LAB, *chosen, seed)).to_query())))
    assert read.pop("seed") == seed
    assert repr(LAB.setup(read)) == repr(chosen)


def test_a_url_never_names_a_file_or_holds_a_users_data(tmp_path):
    (file := tmp_path / "secret.csv").write_text("private\n1\n2\n4\n")
    with pytest.raises(ex.InputError, match="no bundled data set"):
        from_query(LAB, {"data": str(file)})
    assert as_texts(LAB, *LAB.setup({"data": file, "columns": ["private"]}), 1) == {"seed": "1"}


ROWS = "".join(f"{value},{value**2 % 7}\n" for value in np.linspace(0, 3, 25))
AWKWARD = "'); raise SystemExit #"


@pytest.mark.parametrize("source", ["bundled", "pasted", "uploaded"])
def test_the_script_repeats_the_run_exactly(source, tmp_path, monkeypatch):
    text = f'"{AWKWARD}",b\n{ROWS}1,\n'
    monkeypatch.chdir(tmp_path)
    (tmp_path / "it's.csv").write_text(text)
    data = {
        "bundled": "faithful",
        "pasted": parse_table(text, "pasted text"),
        "uploaded": parse_table(text, "it's.csv"),
    }
    result = run(ex.Mixture(data=data[source], components=2, temperature=1.25), ex.Tempering(rungs=5), 8, steps=1234)
    exec(result.script(), names := {})
    assert np.array_equal(names["result"].points, result.points)


def test_the_script_keeps_pasted_words():
    result = run(ex.Coin(data=parse_table("heads\ntails\nheads\n", "pasted text")), steps=50)
    exec(result.script(), names := {})
    assert names["problem"].counts() == result.problem.counts() == (2, 1)
    text = "x,won\n1,no\n2,yes\n3,no\n4,yes\n"
    result = run(ex.LogisticRegression(data=parse_table(text, "pasted text")), steps=1)
    exec(result.script(), names)
    assert names["problem"].design.y.tolist() == [0, 1, 0, 1]


def test_no_box_or_address_can_name_a_file(tmp_path):
    (secret := tmp_path / "nodes.csv").write_text("name\na\nb\n")
    control = Control(ex.ERGM.param.nodes, None, lambda *_: None)
    control.widget.value = str(secret)
    with pytest.raises(ex.InputError, match="bundled"):
        control._read()
    for query in ({"nodes": str(secret)}, {"data": "20"}):
        with pytest.raises(ex.InputError, match="bundled"):
            from_query(LABS["noisy-hmc"], query)


def test_a_count_of_nodes_travels_in_a_link_but_not_to_other_data():
    lab = LABS["noisy-hmc"]
    problem, method = lab.setup({"data": "six-friends", "nodes": 9})
    assert from_query(lab, as_texts(lab, problem, method, 1))["nodes"] == "9"
    assert with_data(problem, "karate").size == 34


def test_a_cell_of_a_users_table_stays_out_of_the_link():
    lab, rows = LABS["profile-regression"], "".join(f"{i % 3},{('ill', 'well')[i % 2]}\n" for i in range(20))
    problem = ex.ProfileRegression(data=parse_table(f"dose,state\n{rows}".encode(), "a.csv"), event="ill")
    assert "ill" not in str(as_texts(lab, problem, lab.methods[0], 1))
    assert with_data(problem, "pima").event is None


def test_new_data_keep_the_settings_of_the_moment():
    session = Session(Stage(LAB))
    panel = DataPanel(lambda: session.problem, session.use, lambda act: act(), lambda work, then: then(work))
    panel.show(session.problem)
    session.change({"components": 2})
    panel.choice.value = "enzyme"
    session.close()
    assert (session.problem.data.name, session.problem.components) == ("enzyme", 2)


def test_what_one_method_prefers_does_not_follow_new_data_to_the_next():
    session = Session(Stage(ex.Lab(question="?", problem=ex.Mixture(), methods=[ex.Overfitted(), ex.MFM()])))
    session.worker.order = lambda **_: None
    session.use(with_data(session.problem, "enzyme"))
    assert session.problem.concentration == 0.01
    session.change({"method": "mfm"})
    assert (session.problem.data.name, session.problem.concentration) == ("enzyme", 1)
