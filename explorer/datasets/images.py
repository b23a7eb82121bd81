"""Images as tables: a row for each pixel, a column for each channel, and NaN where a pixel is transparent."""

import io
import re
from typing import Any

import numpy as np

from explorer.datasets.arrays import as_array
from explorer.datasets.limits import FILE_LIMITS, check_pixels
from explorer.datasets.table import Column, Table
from explorer.errors import InputError

FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP")
_SIGNATURE = re.compile(
    rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|II[*+]\0|MM\0[*+]|BM....\0\0\0\0|GIF8[79]a|RIFF....WEBP", re.S
)
_NAMES = {1: ("grey",), 3: ("red", "green", "blue")}


def is_image(content: bytes) -> bool:
    return bool(_SIGNATURE.match(content))


def read_image(content: bytes, name: str) -> Table:
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(content), formats=FORMATS) as file:
            check_pixels(name, file.width * file.height)
            frames, image = getattr(file, "n_frames", 1), ImageOps.exif_transpose(file)
            deep = image.mode.startswith(("I", "F"))  # converting would clip these to 8 bits
            pixels = np.asarray(image if deep else image.convert("RGBA"))
            if deep and "transparency" in image.info:
                pixels = np.where(pixels == image.info["transparency"], np.nan, pixels)
    except (InputError, MemoryError):
        raise
    except Image.DecompressionBombError:
        most = FILE_LIMITS.get().pixels
        raise InputError(f"{name} is too large: the limit is {most:,} pixels. Crop it or shrink it.") from None
    except Exception as error:  # Pillow's decoders raise many kinds on a damaged file
        reason = "it is damaged, or of a rare kind" if isinstance(error, Image.UnidentifiedImageError) else error
        fix = "Save it as a PNG, or in Python pass its pixels as an array."
        raise InputError(f"{name} cannot be read as an image: {str(reason).rstrip('.')}. {fix}") from None
    return image_table(pixels, name, (f"Read the first of {frames:,} frames.",) * (frames > 1))


def as_image(source: Any) -> Any:
    """The table of an array of numbers with two axes or more, or of a Pillow image. Anything else is left as it is."""
    if hasattr(source, "getbands"):
        source.save(content := io.BytesIO(), "TIFF")
        return read_image(content.getvalue(), "data")
    array = as_array(source) if isinstance(source, list | tuple) else source
    numbers = isinstance(array, np.ndarray) and array.dtype.kind in "biuf" and array.ndim > 1
    return image_table(array) if numbers else source


def image_table(source: Any, name: str = "data", notes: tuple[str, ...] = ()) -> Table:
    """From numbers (rows, columns) or (rows, columns, channels). A second or a fourth channel is opacity."""
    pixels = np.ma.getdata(source)
    if pixels.ndim not in (2, 3) or not pixels.size or np.atleast_3d(pixels).shape[2] > 4:
        shapes = "(rows, columns), or (rows, columns, channels) with up to 4 channels"
        raise InputError(f"An image's shape must be {shapes}, not {pixels.shape}.")
    rows, columns = pixels.shape[:2]
    check_pixels(name, rows * columns)
    planes = list(np.moveaxis(np.atleast_3d(pixels), 2, 0))
    clear = np.atleast_3d(np.ma.getmaskarray(source)).any(axis=2)
    if len(planes) % 2 == 0:
        clear |= planes.pop() == 0
    for plane in planes:
        clear |= ~np.isfinite(plane)
    if all(((plane == planes[0]) | clear).all() for plane in planes[1:]):
        del planes[1:]
    channels = {
        channel: Column(np.where(clear, np.nan, plane.astype(float)).ravel())
        for channel, plane in zip(_NAMES[len(planes)], planes, strict=True)
    }
    kind = "grey" if len(planes) == 1 else "colour"
    notes = (f"Read a {kind} image, {columns:,} pixels wide and {rows:,} high.", *notes)
    if count := np.count_nonzero(clear):
        notes += (f"{count:,} of its pixels are transparent or have no finite value.",)
    return Table(name, channels, np.arange(1, rows * columns + 1), "pixel", notes, grid=(rows, columns))


def pixels_of(table: Table) -> np.ndarray:
    """An image's values (channels, rows, columns)."""
    return np.array([table[name] for name in table]).reshape(-1, *table.grid or ())
