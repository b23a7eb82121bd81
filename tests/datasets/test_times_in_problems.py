import numpy as np
import pytest

import explorer as ex
from explorer.datasets import parse_table


@pytest.mark.parametrize("form", ["2024-01-{:02}", "{} Jan 2024 09:00"])
def test_colonies_may_be_scanned_on_dates(form):
    rows = [f"{form.format(day)},{day + 1},{day * day}" for day in (1, 2, 4, 8)]
    plate = ex.YeastGrowth(data=parse_table("\n".join(["scanned,a,b", *rows]), "f")).plate
    assert (plate.times.tolist(), plate.time_label) == ([0, 1, 3, 7], "scanned (days)")


def test_a_series_is_not_stopped_by_a_column_that_it_does_not_fit():
    table = parse_table("date,year,y\n01/02/2024,1,5\n01/03/2024,2?,3\n01/04/2024,3,9\n01/05/2024,4,4\n", "f")
    problem = ex.LocalLevel(data=table)
    assert np.array_equal(problem.observed_data(), [5, 3, 9, 4]) and problem.clock() is None
    assert any("times in 'year' are not used" in note and "'2?'" in note for note in problem.notes())


def test_no_problem_or_preview_is_stopped_by_columns_that_it_does_not_use():
    from scipy import stats

    from explorer.ui.panels.upload import preview

    rows = [f"2024-01-{i:02},01/{i}/2024,,{'<1' if i == 2 else i * i},{(-1) ** i * i},{i % 2}" for i in range(1, 13)]
    table = parse_table("\n".join(["date,unclear,empty,load,x,y", *rows]), "f")
    ex.Coin(data=table).check()
    assert ex.LogisticRegression(data=table, columns=["x"]).design.response == "y"
    assert ex.StochasticVolatility(data=table).used_columns() == ("x",)
    assert "<td>&lt;1</td>" in preview(table)
    prior = {"m": stats.norm()}
    assert ex.Model(prior, lambda theta, data: -np.sum((data["x"] - theta[0]) ** 2), data=table).observations == 12
    with pytest.raises(ex.InputError, match="'<1' is censored"):
        ex.Model(prior, lambda theta, data: -np.sum((data["load"] - theta[0]) ** 2), data=table)
