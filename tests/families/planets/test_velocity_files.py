"""Radial velocities as astronomers save them: finding the columns, the units and the origin of time."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from explorer.datasets import as_table, parse_table
from explorer.errors import InputError
from explorer.families.planets.reading import read_velocities

TIME = 2455000 + np.array([0.25, 3.5, 7.125, 11.75, 20.5, 31.25, 40.5, 52.75])
VELOCITY = np.array([-41.5, 12.25, 55.0, -3.5, -52.0, 30.5, 8.0, -20.25])
ERROR = np.array([1.5, 2.0, 1.25, 3.0, 2.5, 1.75, 2.0, 2.25])
WHO = np.array(["A", "A", "B", "B", "A", "B", "A", "B"])
CLEAN = TIME, VELOCITY, ERROR


def text(header, *columns, separator=" "):
    return "\n".join([header, *(separator.join(map(str, row)) for row in zip(*columns, strict=True))])


def read(header, *columns, separator=" ", **options):
    return read_velocities(parse_table(text(header, *columns, separator=separator), "star.rv"), **options)


def assert_clean(found, rows=slice(None), offset=0):
    np.testing.assert_allclose(found.time, TIME[rows], rtol=0, atol=1e-6)
    np.testing.assert_allclose([found.velocity - offset, found.error], [VELOCITY[rows], ERROR[rows]], rtol=1e-9)


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("51-pegasi", {"Lick": 256}),
        ("51-pegasi-elodie", {"ELODIE": 153}),
        ("gliese-581", {"HARPS": 250}),
        ("nu-ophiuchi", {"CRIRES": 10, "Lick": 150, "OAO": 44}),
        ("hd-164922", {"APF": 72, "HIRES_post2004": 276, "HIRES_pre2004": 52}),
    ],
)
def test_bundled_stars(name, counts):
    found = read_velocities(table := as_table(name))
    assert dict(zip(found.instruments, np.bincount(found.instrument), strict=True)) == counts
    assert np.all(np.diff(found.time) >= 0) and np.array_equal(found.velocity, table["rv"][found.lines - 2])


@pytest.mark.parametrize(
    "header",
    [
        "",
        "# Velocities of HD1461, from three years",
        "# RV of HD1461",
        "time mnvel errvel",
        "jdb vrad svrad\n--- ---- -----",
        "# BJD RV e_RV",
        "BJD_TDB RV(m/s) sigma_RV(m/s)",
        "HJD Radial_Velocity Radial_Velocity_Uncertainty",
        "_tab1_2 dRV e_dRV",
        "BJD RV dRV",
        "a b c",
    ],
)
def test_three_columns_under_any_header(header):
    assert_clean(read(header, *CLEAN))


@pytest.mark.parametrize(
    "names",
    [
        "rjd rv rv_err fwhm fwhm_err ins_name",
        "bjd vrad svrad bis sig_bis instrument",
        "time mnvel errvel svalue berv tel",
        "BJD RVel e_RVel Sind e_Sind Inst",
    ],
)
@settings(max_examples=4, deadline=None, derandomize=True)
@given(order=st.permutations(range(6)), rows=st.permutations(range(8)))
def test_neither_activity_indices_nor_the_order_of_columns_or_rows_matter(names, order, rows):
    columns = [*CLEAN, VELOCITY[::-1] + 7000, ERROR * 3, WHO]
    found = read(",".join(names.split()[at] for at in order), *(columns[at][rows] for at in order), separator=",")
    assert_clean(found)
    assert np.array(found.instruments)[found.instrument].tolist() == WHO.tolist()


def test_without_a_header_a_counter_and_file_names_are_passed_over_and_labels_are_instruments():
    found = read("", range(8), *CLEAN, [f"f{n}.fits" for n in range(8)], WHO)
    assert_clean(found)
    assert found.instruments == ("A", "B")
    assert read("", *CLEAN, (WHO == "A") + 1).instruments == ("1", "2")
    assert read("t,rv,err,inst", *CLEAN, [""] * 8, separator=",").instruments == ("unnamed",)
    assert read("", *CLEAN, ERROR / 7).instruments == ("unnamed",)


def test_columns_choose_among_several_velocities_and_read_back_alike():
    header, columns = "bjd rv_drs e_rv_drs rv_tm e_rv_tm site", (TIME, -VELOCITY, 2 * ERROR, VELOCITY, ERROR, WHO)
    assert "velocities in 'rv_tm' too" in read(header, *columns).notes[1]
    chosen = read(header, *columns, columns=["bjd", "rv_tm", "e_rv_tm", "site"])
    assert_clean(chosen)
    assert chosen.instruments == ("A", "B") and chosen.columns == ("bjd", "rv_tm", "e_rv_tm", "site")


@pytest.mark.parametrize(
    ("header", "scales"),
    [
        ("t rv err", (1000, 1000)),
        ("t rv err", (1000, 1)),
        ("t rv(km/s) err", (1000, 1000)),
        ("t rv(km/s) err", (1000, 1)),
        ("t rv err(m/s)", (1000, 1)),
        ("t rv[km/s] err[m/s]", (1000, 1)),
        ("t rv_kms rv_err_ms", (1000, 1)),
        ("t rv err\nd cm/s cm/s", (0.01, 0.01)),
    ],
)
def test_units_that_are_stated_or_evident(header, scales):
    assert_clean(read(header, TIME, (VELOCITY - 33000) / scales[0], ERROR / scales[1]), offset=-33000)


def test_units_in_doubt_are_asked_for_and_a_header_a_comment_or_the_setting_settles_them():
    doubtful = TIME, VELOCITY, ERROR / 10
    with pytest.raises(InputError, match=r"m/s or km/s, and a typical error of 0\.2 could be either"):
        read("# RV semi-amplitude 56 m/s\nt rv err", *doubtful)
    for header, units, factor in [
        ("t rv err", "m/s", 1),
        ("t rv err", "km/s", 1000),
        ("t rv(km/s) err", "auto", 1000),
        ("# RVs are in km s^-1\nt rv err", "auto", 1000),
        ("# %ECSV 1.0\n# - {name: rv, unit: m / s}\nt rv err", "auto", 1),
    ]:
        np.testing.assert_allclose(read(header, *doubtful, units=units).error, factor * ERROR / 10)
    with pytest.raises(InputError, match="says that its velocities are in km/s, but units is m/s"):
        read("t rv(km/s) err", *doubtful, units="m/s")


@pytest.mark.parametrize("header", ["t rv err inst", "t rv(m/s) err(m/s) inst"])
def test_each_instrument_may_have_its_own_unit(header):
    scale = np.where(WHO == "A", 1000, 1)
    found = read(header, TIME, VELOCITY / scale, ERROR / scale, WHO)
    assert_clean(found)
    assert "'A' in km/s, 'B' in m/s" in found.notes[-1]
    with pytest.raises(InputError, match="mix km/s with m/s: the errors on line 2, 3, 6, 8"):
        read("t rv err", TIME, VELOCITY / scale, ERROR / scale)


@pytest.mark.parametrize(("name", "origin"), [("BJD", 2400000), ("MJD", 2400000.5), ("BJD-2454833", 2454833)])
def test_shortened_dates_among_whole_ones_are_restored_if_the_header_says_how(name, origin):
    mixed = TIME - origin * (WHO == "A"), VELOCITY, ERROR, WHO
    assert_clean(read(f"{name} rv err inst", *mixed))
    with pytest.raises(InputError, match=r"\(line 2\) and 2455052.75 \(line 9\), so they are not days from one origin"):
        read("time rv err inst", *mixed)


def test_dates_and_other_units_of_time_become_days():
    dates = pd.to_datetime(TIME, unit="D", origin="julian").strftime("%Y-%m-%dT%H:%M:%S")
    assert_clean(read("date rv err", dates, VELOCITY, ERROR))
    assert_clean(read("date,ut,rv,err", dates.str[:10], dates.str[11:], VELOCITY, ERROR, separator=","))
    assert_clean(read("time(h) rv err", TIME * 24, VELOCITY, ERROR))


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("2455060.5,,1.5,True", "line 10 (no value for 'rv')"),
        ("2455060.5,3.5,nan,True", "line 10 (no value for 'err')"),
        ("2455060.5,3.5,0,True", "not above zero: line 10"),
        ("2455060.5,-99999,1.5,True", "mark for no value, such as -99999: line 10"),
        ("2455060.5,3.5,999.99,True", "mark for no value, such as -99999: line 10"),
        ("2455060.5,3.5,1.5,False", "quality check: line 10"),
        ("2455000.25,-41.5,1.5,True", "very time and velocity of another: line 10"),
    ],
)
def test_rows_that_are_no_measurement_are_left_out_by_line(row, reason):
    found = read_velocities(parse_table(text("t,rv,err,drs_qc", *CLEAN, [True] * 8, separator=",") + f"\n{row}", "a"))
    assert_clean(found)
    assert reason in " ".join(found.notes)


def test_a_real_velocity_of_nines_is_kept():
    assert len(read("t rv err", TIME, VELOCITY + 944, ERROR).time) == 8


def test_a_catalogue_of_stars_needs_one_chosen():
    catalogue = "Name JD RV e_RV", np.char.add("HD1", WHO), *CLEAN
    with pytest.raises(InputError, match="names 2 stars: 'HD1A', 'HD1B'"):
        read(*catalogue)
    assert_clean(read(*catalogue, star="hd1b"), WHO == "B")
    assert_clean(read(*catalogue, star="all"))
    assert "star has no effect" in read("t rv err", *CLEAN, star="HD1A").notes[1]


@pytest.mark.parametrize(
    ("header", "columns", "complaint"),
    [
        ("t rv", (TIME, VELOCITY), "no column of errors"),
        ("t rv fwhm bis", (*CLEAN, ERROR), "no column of errors"),
        ("t rv fwhm", CLEAN, "no column of errors"),
        ("t fwhm bis contrast", (*CLEAN, ERROR), "no column of velocities or errors"),
        ("", (TIME, ERROR, VELOCITY), "often negative"),
        ("t rv(mag) err", CLEAN, "is in 'mag'"),
        ("t rv err", (TIME[:2], VELOCITY[:2], ERROR[:2]), "from 3 to 10,000 velocities, .* has 2 usable rows"),
        ("t rv err", (np.arange(10_001), *(np.resize(each, 10_001) for each in CLEAN[1:])), "10,001 usable .* Average"),
        ("t rv err", (0 * TIME, VELOCITY, ERROR), "Every time"),
        ("t rv err", (TIME, [*VELOCITY[:7], 1e30], ERROR), "line 9: .* faster than light"),
        ("t rv err", (TIME, [*VELOCITY[:7], "2.5.1"], ERROR), "line 9, column 'rv'"),
    ],
)
def test_refusals_name_the_cause(header, columns, complaint):
    with pytest.raises(InputError, match=complaint):
        read(header, *columns)
