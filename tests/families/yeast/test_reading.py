"""Users' tables as plates."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import explorer as ex
from explorer.datasets import parse_table

SAMPLE = Path(__file__).parents[3] / "assets/uploads/yeast-plate.csv"
ROWS = "0,1,1,2\n1,2,3,3\n2,4,5,5\n3,6,7,6\n"


def problem(text, **settings):
    (made := ex.YeastGrowth(data=parse_table(text, "plate.csv"), **settings)).check()
    return made


@pytest.mark.parametrize(
    ("header", "strains"),
    [
        ("hours,wt_1,wt_2,rad52_1", ("wt", "rad52")),
        ("Time (h),wt,wt,rad52", ("wt", "rad52")),
        ("t,wt rep 1,wt rep 2,rad52 rep 1", ("wt", "rad52")),
        ("minutes,wt 1,wt 2,rad52 1", ("wt", "rad52")),
        ("day,cdc28-1,cdc28-4,wt", ("cdc28-1", "cdc28-4", "wt")),
        ("hours,1_1,1_2,2_1", ("1_1", "1_2", "2_1")),
        ("Zeit,colony_1,colony_2,colony_3", ("colony_1", "colony_2", "colony_3")),
    ],
)
def test_a_wide_tables_headings_give_its_strains(header, strains):
    plate = problem(f"{header}\n{ROWS}").plate
    assert plate.strains == strains
    assert np.exp(plate.log_sizes[-1]) == pytest.approx([6, 7, 6])


def test_wells_keep_their_places():
    assert problem(f"time,B2,B3,D2\n{ROWS}").plate.places.tolist() == [[0, 0, 2], [0, 1, 0]]


def test_a_long_table_in_any_order_gives_the_same_plate_as_a_wide_one():
    wide = pd.read_csv(SAMPLE)
    long = wide.melt("hours", var_name="Well", value_name="Area").sample(frac=1, random_state=0)
    long = long.assign(ORF=long.Well.str.rpartition("_")[0], temperature=30.0)
    expected = ex.YeastGrowth(data=str(SAMPLE)).plate
    renamed = long.set_axis(["when", "where", "pixels", "who", "temperature"], axis=1)
    for found in (
        ex.YeastGrowth(data=long).plate,
        ex.YeastGrowth(data=renamed, time="when", colony="where", strain="WHO", columns=["pixels"]).plate,
    ):
        order = [[name.split()[1] for name in found.colonies].index(name) for name in expected.colonies]
        assert np.array_equal(found.log_sizes[:, order], expected.log_sizes)
        assert [found.strains[s] for s in found.strain_of[order]] == [expected.strains[s] for s in expected.strain_of]


def test_rows_and_columns_tell_colonies_apart():
    lines = [f"{gene},{row},{row + 1},{t},{t + row}" for t in range(1, 5) for row, gene in enumerate("aab", 1)]
    plate = problem("\n".join(["Gene,Row,Col,Expt.Time,Growth", *lines])).plate
    assert plate.replicates.tolist() == [2, 1]
    assert plate.places.tolist() == [[0, 1, 2], [0, 1, 2]]


def test_what_is_left_out_is_reported():
    made = problem("time,a,b,dead\n0,0,1,0\n1,2,,0\n,2,2,2\n2,4,5,0\n3,6,7,1\n4,7,8,0\n")
    assert made.plate.colonies == ("a", "b") and np.isnan(made.plate.log_sizes).sum() == 2
    assert all(words in " ".join(made.notes()) for words in ("1 row with no time", "5 sizes of 0", "Left out 'dead'"))


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("a,b\n5,1\n2,2\n3,3\n", {}, "no column of times"),
        (f"hours,days,a,b\n{ROWS}", {}, "could be in 'hours', 'days'. Choose one with the setting time"),
        (f"time,a,b,c\n{ROWS}", {"time": "tme"}, "Did you mean 'time'"),
        (f"time,a,b,c\n{ROWS}", {"columns": ["a"]}, "needs at least two"),
        (f"time,a,b,c\n{ROWS}", {"columns": ["time", "a"]}, "holds the times"),
        (f"time,wild,b,c\n{ROWS}", {"control": "wilde"}, "Did you mean 'wild'"),
        (f"time,a,b,c\n{ROWS}3,1,1,1\n", {}, "The time 3 appears 2 times"),
        (f"time,a,b,c\n{ROWS}4,7,mould,7\n5,8,8,8\n", {}, "mould"),
        ("time,a,b\n0,1,2\n1,1,2\n2,1,2\n3,1,2\n", {}, "ever changes"),
        ("strain,time,size\na,0,1\na,0,2\n", {}, "'a' has 2 sizes at the time 0"),
        ("strain,time,red,green\na,0,1,2\nb,0,2,2\n", {}, "one of 'red', 'green' with the setting columns"),
    ],
)
def test_mistakes_are_explained(text, settings, message):
    with pytest.raises(ex.InputError, match=message):
        problem(text, **settings)


def test_a_plate_too_large_to_hold_is_refused():
    with pytest.raises(ex.InputError, match="too many"):
        ex.YeastGrowth(strains=5000, replicates=100).check()
