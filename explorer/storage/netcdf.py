"""Groups of named arrays, as the bytes of a netCDF file."""

import io
import re
from collections.abc import Iterator, Mapping
from typing import Any

import h5py
import numpy as np

#: Those whose arrays begin with a chain and a draw.
SAMPLED = ("posterior", "sample_stats")
LONGEST_NAME = 50


class Group:
    """Arrays under names that netCDF allows."""

    def __init__(self) -> None:
        self.arrays: dict[str, tuple[np.ndarray, dict[str, str]]] = {}

    def add(self, name: str, array: np.ndarray, **attributes: str) -> str:
        """Give the name under which it is stored, which is its own if that is allowed."""
        stem = re.sub(r"^\W|[/\x00-\x1f\x7f\ud800-\udfff]|\s$", "_", name[:LONGEST_NAME]) or "_"
        stem = re.sub(r"^(chain|draw|.*_dim_\d+)$", r"\1_", re.sub("^_nc", "_", stem))
        safe, count = stem, 1
        while safe in self.arrays:
            safe = f"{stem}_{(count := count + 1)}"
        self.arrays[safe] = array.astype(np.int8) if array.dtype == bool else array, attributes
        return safe


def written(groups: Mapping[str, Group], attributes: Mapping[str, Any]) -> io.BytesIO:
    import h5netcdf

    with h5netcdf.File(content := io.BytesIO(), "w") as file:
        for name, value in attributes.items():  # HDF5 refuses a NUL, or text that is not Unicode
            text = isinstance(value, str) and value.replace("\0", " ").encode(errors="replace").decode()
            file.attrs[name] = text if isinstance(value, str) else value
        for title, group in groups.items():
            if group.arrays:
                _write_group(file.create_group(title), group, ("chain", "draw") * (title in SAMPLED))
    return content


def _write_group(place: Any, group: Group, leading: tuple[str, ...]) -> None:
    for name, (array, attributes) in group.arrays.items():
        dimensions = [*leading, *(f"{name}_dim_{axis}" for axis in range(array.ndim - len(leading)))]
        for dimension, size in zip(dimensions, array.shape, strict=True):
            if dimension not in place.dimensions:
                place.dimensions[dimension] = size
                if leading:
                    place.create_variable(dimension, (dimension,), data=np.arange(size))
        variable = place.create_variable(name, dimensions, array.dtype, data=array if array.size else None)
        variable.attrs.update(attributes)


def plain_arrays(content: bytes) -> dict[tuple[str, str], np.ndarray]:
    """By group and name, the plain numbers that lie in the file itself, up to as many bytes in all as it has."""
    arrays, left = {}, len(content)
    with h5py.File(io.BytesIO(content), "r") as file:
        for title, group in _members(file, h5py.Group):
            for name, found in _members(group, h5py.Dataset):
                if found.dtype.kind not in "iuf":
                    continue
                if not found.size:
                    arrays[title, name] = np.empty(found.shape, found.dtype)
                elif found.id.get_offset() is not None and not found.external and found.nbytes <= left:
                    arrays[title, name], left = found[...], left - found.nbytes
    return arrays


def _members(group: Any, kind: type) -> Iterator[tuple[str, Any]]:
    """A link could lead to another file."""
    for name in group:
        if isinstance(group.get(name, getlink=True), h5py.HardLink) and isinstance(member := group[name], kind):
            yield name, member
