"""Images, arrays and tables as lattices."""

import io
import json
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import explorer as ex
from explorer.cli.main import main
from explorer.core.script import source_of
from explorer.datasets import parse_table
from explorer.datasets.images import pixels_of
from explorer.ui.content.own_data import first_trial

GREY = np.arange(24, dtype=np.uint8).reshape(4, 6) * 10
COLOUR = np.dstack([GREY, 255 - GREY, GREY // 2])
LABELS = [[0, 0, 1, 1], [0, 2, 1, 1], [2, 2, 2, 1]]


def written(image, kind="PNG", **options):
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(content := io.BytesIO(), kind, **options)
    return content.getvalue()


def read(content):
    return pixels_of(parse_table(content, "picture"))


@pytest.mark.parametrize(
    ("kind", "pixels"),
    [
        *((kind, pixels) for kind in ("PNG", "TIFF") for pixels in (GREY, GREY.astype(np.uint16) * 257, COLOUR)),
        ("TIFF", (GREY.astype(np.uint16) * 250).astype(">u2")),
        ("TIFF", GREY.astype(np.int32) - 100),
        ("TIFF", GREY.astype(np.float32) / -7),
    ],
)
def test_every_depth_reads_exactly(kind, pixels):
    assert np.array_equal(read(written(pixels, kind)), np.moveaxis(np.atleast_3d(pixels), 2, 0))


def test_a_palette_gives_its_colours_and_equal_channels_are_grey():
    indexed = Image.fromarray(np.arange(24, dtype=np.uint8).reshape(4, 6))
    indexed.putpalette(COLOUR.tobytes())
    assert np.array_equal(read(written(indexed)), np.moveaxis(COLOUR, 2, 0))
    assert np.array_equal(read(written(np.dstack([GREY] * 3))), GREY[None])
    assert np.abs(read(written(GREY, "JPEG", quality=100)) - GREY).max() <= 2


@pytest.mark.parametrize(
    "content",
    [
        written(np.dstack([GREY, (GREY != 70).astype(np.uint8) * 9])),
        written(GREY, transparency=70),
        written(GREY.astype(np.uint16), transparency=70),
        written(np.where(GREY == 70, np.inf, GREY).astype(np.float32), "TIFF"),
    ],
    ids=["alpha", "key", "deep key", "float"],
)
def test_transparent_pixels_are_left_out(content):
    assert np.array_equal(read(content)[0], np.where(GREY == 70, np.nan, GREY), equal_nan=True)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF"])
def test_a_photograph_is_turned_upright(kind):
    (exif := Image.Exif())[0x0112] = 6
    options = {"quality": 100} if kind == "JPEG" else {}
    assert np.abs(read(written(GREY, kind, exif=exif, **options))[0] - np.rot90(GREY, -1)).max() <= 2


@pytest.mark.parametrize("side", [4097, 100_000])
def test_a_huge_image_is_refused_before_it_is_decoded(side):
    content = written(GREY)
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    with pytest.raises(ex.InputError, match=r"too large.*16,777,216"):
        read(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])


@pytest.mark.filterwarnings("ignore:::PIL")
@given(st.sampled_from(["PNG", "JPEG", "TIFF"]), st.floats(0.15, 0.8))
def test_a_file_that_was_cut_short_is_refused(kind, share):
    content = written(np.random.default_rng(1).integers(0, 256, (30, 30), np.uint8), kind)
    with pytest.raises(ex.InputError, match="cannot be read as an image"):
        read(content[: int(share * len(content))])


@pytest.mark.parametrize(
    "text",
    [
        "0,0,1,1\n0,2,1,1\n2,2,2,1\n",
        "5 5 7 7\n\n5 9 7 7\n\n9 9 9 7\n",
        ",0,1,2,3\n0,0,0,1,1\n1,0,2,1,1\n2,2,2,2,1\n",
        '"","V1","V2","V3","V4"\n"1",1,1,2,2\n"2",1,3,2,2\n"3",3,3,3,2\n',
        "1,2,3,4\n0,0,1,1\n0,2,1,1\n2,2,2,1\n",
        "field,field,lake,lake\nfield,wood,lake,lake\nwood,wood,wood,lake\n",
        "x,y,cover\n" + "".join(f"{x + 5},{y},{'abc'[LABELS[y][x]]}\n" for x in range(4) for y in range(3)),
    ],
)
def test_a_table_of_labels_is_the_lattice_it_looks_like(text):
    problem = first_trial(ex.Potts(), parse_table(text, "labels.csv")).problem
    assert (problem.scene.labels.tolist(), problem.scene.hidden, problem.lattice.labels) == (LABELS, False, 3)


def test_a_first_row_or_column_that_happens_to_count_is_kept_and_an_empty_row_parts_its_neighbours():
    assert ex.Potts(data=parse_table("1,2,3\n2,2,3\n3,1,1\n", "a.csv")).lattice.sites == 9
    assert ex.Potts(data=parse_table("1,1,1\n1,2,1\n,,\n2,2,1\n", "a.csv")).lattice.edges == 9


def test_two_bare_columns_are_a_lattice_and_the_numbers_that_pandas_writes_on_top_are_not(tmp_path):
    (path := tmp_path / "labels.csv").write_text("1,2\n2,2\n1,1\n")
    assert ex.Potts(data=path).scene.labels.tolist() == [[0, 1], [1, 1], [0, 0]]
    path.write_text("0,1,2,3\n0,0,1,1\n0,2,1,1\n2,2,2,1\n")
    assert ex.Potts(data=path).scene.labels.tolist() == LABELS


@pytest.mark.parametrize(
    ("settings", "hidden", "labels"),
    [
        ({"data": GREY}, True, 3),
        ({"data": GREY > 50}, False, 2),
        ({"data": Image.fromarray(COLOUR[[0, 0, 1]][:, [0, 0, 1]])}, False, 4),
        ({"data": LABELS, "labels": 5}, False, 5),
        ({"data": LABELS, "labels": 2}, True, 2),
        ({"data": LABELS, "hidden": True}, True, 3),
        ({"data": [[0.1, 0.5], [0.7, 0.2]]}, True, 3),
    ],
)
def test_a_few_distinct_values_are_labels_unless_told_otherwise(settings, hidden, labels):
    problem = ex.Potts(**settings)
    assert (problem.scene.hidden, problem.lattice.labels) == (hidden, labels)


@pytest.mark.parametrize(
    "mask", [[[1, 0], [1, 1]], [[True, False], [True, True]], "TRUE,FALSE\nTRUE,TRUE", "1,\n2,3", "yes,no\nyes,yes"]
)
def test_a_mask_keeps_what_is_not_zero(mask):
    mask = parse_table(mask, "mask.csv") if isinstance(mask, str) else mask
    assert ex.Potts(data=[[1, 2], [2, 2]], mask=mask).lattice.inside.tolist() == [[True, False], [True, True]]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"data": GREY, "mask": GREY.T}, "mask is 4 wide and 6 high, but the image is 6 wide and 4 high"),
        ({"data": GREY, "mask": np.indices((4, 6)).sum(axis=0) % 2}, "No two pixels"),
        ({"data": [[1, 2]], "mask": {"a": ["in"], "b": ["out"]}}, "A mask must hold"),
        ({"data": GREY, "hidden": False}, "too many labels"),
        ({"data": np.ones((3, 3)), "hidden": True}, "nothing to segment"),
        ({"data": np.ones((3, 3, 5))}, "up to 4 channels"),
        ({"data": [[1, 2], [1]]}, "differ in length"),
        ({"data": {"row": [1, 1], "col": [2, 2], "label": [3, 5]}}, "more than once"),
        ({"data": {"row": [1, 1e6], "col": [2, 1e6], "label": [3, 5]}}, "too large"),
        ({"data": {"a": [1, 2], "b": [2, 2], "remarks": ["ok", "ok"]}}, "but words in 'remarks'"),
        ({"size": 1}, "No two pixels"),
        ({"labels": 11}, "from 2 to 10"),
    ],
)
def test_refusals_name_the_cause(settings, message):
    with pytest.raises(ex.InputError, match=message):
        ex.Potts(**settings).check()


def test_a_script_repeats_an_array_with_its_gaps():
    problem = ex.Potts(data=np.where(COLOUR == 70, np.nan, COLOUR), mask=GREY < 200)
    again = eval(source_of(problem), {"ex": ex})
    assert np.array_equal(again.scene.values(), problem.scene.values(), equal_nan=True)


def test_the_command_segments_a_file(tmp_path, capsys):
    (tmp_path / "in.png").write_bytes(written(np.where(GREY % 60 < 30, GREY // 40, 200 + GREY // 30).astype(np.uint8)))
    words = f"run potts pseudo-likelihood --data {tmp_path}/in.png --set labels=2 --set sweeps=50 --json"
    main([*words.split(), "--segmentation", str(tmp_path / "out.png")])
    assert list(json.loads(capsys.readouterr().out)["posterior"]) == ["beta", "mean[0]", "mean[1]", "sd"]
    with Image.open(tmp_path / "out.png") as image:
        assert np.asarray(image).tolist() == [[0, 0, 0, 1, 1, 1]] * 4
