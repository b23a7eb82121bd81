import json

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats

import explorer as ex
from explorer.core import diagnostics
from tests.support import run


@pytest.fixture(scope="module")
def result():
    return run("mixture")


def test_summary_pandas_and_arviz_describe_the_same_draws(result):
    table, tree, summary = result.to_pandas(), result.to_arviz(), result.summary()
    assert list(summary.index) == [f"{name}[{k}]" for name in ("weight", "mean", "sd") for k in range(3)]
    assert table.mean().to_numpy() == pytest.approx(summary["mean"].to_numpy())
    means = tree["posterior"]["mean"]
    assert means.dims[:2] == ("chain", "draw")
    assert np.array_equal(means[2, :, 1], table.loc[2, "mean[1]"])
    assert summary.loc["mean[1]", "ess"] == array_stats.ess(means[..., 1].to_numpy())
    assert tree.attrs["log_evidence"] == result.log_evidence.value


def test_a_good_run_says_so(result):
    assert result.verdict.trusted
    assert result.warnings == []
    assert all(text in repr(result) for text in ("log evidence: -224.7", "mean[2]", "The chains agree"))


def test_revising_needs_no_run_and_refuses_what_does(result):
    assert result.revise(relabel="none").points is result.points
    with pytest.raises(ex.InputError, match="components needs a new run"):
        result.revise(components=2)


@pytest.mark.parametrize("method", ["gibbs", "tempering"])
@pytest.mark.parametrize("steps", [0, 1, 9, 1000, 1001])
def test_a_run_cut_short_is_distrusted_and_still_displays(method, steps):
    early = run("mixture", method, steps=steps)
    assert not early.verdict.trusted
    assert json.loads(json.dumps(early.to_dict(), allow_nan=False))["finished"] is False
    assert "Warning" in repr(early)
    assert "Warning" in early._repr_html_()


def test_a_users_column_name_stays_text_in_a_notebook():
    data = pd.DataFrame({"<script>x</script>": np.arange(30.0) ** 2})
    html = run(ex.Mixture(data=data), ex.Gibbs(sweeps=20))._repr_html_()
    assert "<script>" not in html
    assert "&lt;script&gt;" in html


HEALTHY = np.random.default_rng(1).standard_normal((4, 500))


def judged(draws):
    summary = {"x": diagnostics.summarise(draws)}
    return summary["x"], " ".join(diagnostics.doubts({"x": draws}, summary, (), ""))


@pytest.mark.parametrize(
    ("draws", "words"),
    [
        (np.full((1, 500), 0.1), "Every chain is stuck"),
        (np.vstack([HEALTHY[:3], np.full(500, 0.1)]), "Chain 3 is stuck"),
        (np.array([[0.1]]), "too short"),
    ],
)
def test_stuck_chains_get_no_praise(draws, words):
    row, doubt = judged(draws)
    assert np.isnan([row["ess"], row["rhat"]]).all()
    assert words in doubt


@pytest.mark.parametrize(
    ("draws", "words"),
    [
        (HEALTHY + np.array([[0], [0], [0], [1]]), "disagree"),
        (HEALTHY[:1] + np.linspace(0, 3, 500), "disagree"),
    ],
)
def test_poor_mixing_is_named(draws, words):
    assert words in judged(draws)[1]


def test_an_undefined_quantity_does_not_hide_that_chains_disagree():
    draws = {"ratio": np.where(HEALTHY > 2, np.nan, HEALTHY), "x": HEALTHY + np.array([[0], [0], [0], [1]])}
    summary = {name: diagnostics.summarise(values) for name, values in draws.items()}
    (doubt,) = diagnostics.doubts(draws, summary, (), "")
    assert "disagree" in doubt and "for x" in doubt


def test_few_effective_draws_are_named():
    assert "worth only 120" in diagnostics.doubts({"x": HEALTHY}, {"x": {"rhat": 1.0, "ess": 120}}, (), "")[0]


def test_healthy_chains_raise_no_doubt():
    assert judged(HEALTHY)[1] == ""
