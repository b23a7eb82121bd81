"""A user's table as a plate. A *wide* table has a column for each colony, and a *long* one a row for each scan."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from explorer.datasets import Table
from explorer.datasets.phrases import counted, first_few, quoted
from explorer.datasets.table import find_name
from explorer.errors import InputError
from explorer.families.series import is_clock
from explorer.families.yeast.plate import Plate, in_rows
from explorer.numerics.jit import Floats, Integers

FEWEST_SCANS, MOST_CELLS = 4, 2_000_000

_UNIT = r"([ _.]?[(\[].*[)\]])?"
_HEADINGS = {
    "time": r"(.*[ _.])?(time|timepoint|hour|hr|day|minute|min|second)s?([ _.][a-z]+)?|t|h",
    "strain": r"(strain|gene|orf|genotype|mutant)([ _.]?(name|id))?",
    "colony": r"(colony|well|spot|position|culture|replicate|rep)([ _.]?(name|id))?",
    "size": r"(colony[ _.]?)?(size|area|growth|density|intensity|od[ _.]?\d*|value)",
    "row": r"row",
    "column": r"col(umn)?",
}
# Neither a place such as 1_12 nor an allele such as cdc28-4 is a replicate.
_REPLICATE = re.compile(r"(.*?[^\W\d_].*?)(?:[ _.-]rep(?:licate)?[ _.]?\d+|[ _.]r?\d+| ?\(\d+\))", re.I)
_PLACE = re.compile(r"([A-P])(\d\d?)|(\d\d?)[-_](\d\d?)")


class Curves(NamedTuple):
    """What either layout gives. `sizes` is (times, colonies), and the rest are by colony."""

    times: Floats
    sizes: Floats
    colonies: list[str]
    strains: list[str]
    places: Floats | None
    columns: list[str]
    notes: list[str]


def check_size(scans: int, colonies: int) -> None:
    if scans * colonies > MOST_CELLS:
        raise InputError(
            f"{colonies:,} colonies at {scans:,} distinct times are too many: the limit is {MOST_CELLS:,} for their "
            "product. Use fewer colonies, or fewer times that they share."
        )


def read_plate(
    table: Table, columns: Sequence[str] | None, time: str | None, strain: str | None, colony: str | None
) -> Plate:
    """The arguments after `table` name its columns, or are None to have them found."""
    time = _find(table, "time", time) or _first_if_clock(table)
    if time in table.time_columns:
        table = table.with_numbers(time, table.days(time), "days")
    table.select([time])
    chosen = [find_name("column", name, table) for name in columns or ()]
    if time in chosen:
        raise InputError(f"{time!r} holds the times, so it cannot be among the columns of sizes.")
    strain, colony = _find(table, "strain", strain), _find(table, "colony", colony)
    grid = [name for role in ("row", "column") if (name := _find(table, role, None))]
    if strain or colony or len(grid) == 2:
        curves = _long(table, chosen, time, strain, colony, grid if len(grid) == 2 else [])
    else:
        curves = _wide(table, chosen, time)
    return _usable(table, curves, table.label(time))


def _find(table: Table, role: str, given: str | None) -> str | None:
    if given:
        return find_name("column", given, table)
    found = [name for name in table if re.fullmatch(f"({_HEADINGS[role]}){_UNIT}", name.strip(), re.I)]
    if role in ("time", "size"):
        found = [name for name in found if name in table.numeric_columns] or found
    if len(found) > 1:
        setting = "columns" if role == "size" else role
        remedy = "Rename one." if role in ("row", "column") else f"Choose one with the setting {setting}."
        raise InputError(f"The {role} could be in {first_few(map(quoted, found), len(found))}. {remedy}")
    return found[0] if found else None


def _first_if_clock(table: Table) -> str:
    for name in table.default_columns()[0][:1]:
        if is_clock(name, table.raw(name)):
            return name
    if len(table.time_columns) == 1:
        return table.time_columns[0]
    raise InputError(
        f"{table.name} has no column of times among {first_few(map(quoted, table), len(table.columns))}. "
        "Call it time, hours or days, or name it with the setting time."
    )


def _numbers(table: Table, name: str) -> Floats:
    table.select([name])  # refuses a stray word, naming its cell
    return table[name]


def _words(table: Table, name: str) -> list[str]:
    if name in table.numeric_columns:
        table.select([name])
    codes, levels = table.codes(name)
    return np.array([*levels, ""], object)[codes].tolist()


def _left_out(complete: np.ndarray, lack: str) -> list[str]:
    return [] if complete.all() else [f"Left out {counted(int((~complete).sum()), 'row')} with no {lack}."]


def _wide(table: Table, chosen: list[str], time: str) -> Curves:
    offered, notes = (chosen, []) if chosen else table.default_columns()
    if not (names := [name for name in offered if name != time]):
        raise InputError(f"{table.name} has times in {time!r}, but no column of sizes.")
    timed = ~np.isnan(table[time])
    times, rows, repeats = np.unique(table[time][timed], return_index=True, return_counts=True)
    if repeats.max() > 1:
        raise InputError(
            f"The time {times[repeats.argmax()]:g} appears {repeats.max()} times in {time!r}. If each row is one scan "
            "of one colony, name the columns that tell them apart with the settings strain and colony."
        )
    check_size(len(times), len(names))
    sizes = np.column_stack([_numbers(table, name) for name in names])[timed][rows]
    stems = [match[1] if (match := _REPLICATE.fullmatch(name)) else name for name in names]
    bases = set(stems)
    stems = [name if name in bases else stem for name, stem in zip(names, stems, strict=True)]  # as in a.1 and a.1_3
    strains = stems if 1 < len(set(stems)) < len(stems) else names  # colony_1, colony_2 and so on are not one strain
    if example := next((pair for pair in zip(names, strains, strict=True) if pair[0] != pair[1]), None):
        notes.append("Strains come from the columns' names: {} is a colony of {}.".format(*map(quoted, example)))
    return Curves(times, sizes, names, strains, _places_in(names), names, notes + _left_out(timed, "time"))


def _long(
    table: Table, chosen: list[str], time: str, strain: str | None, colony: str | None, grid: list[str]
) -> Curves:
    labels = [name for name in dict.fromkeys((strain, colony, *grid)) if name]
    if not chosen:
        others = [name for name in table.default_columns()[0] if name not in (time, *labels)]
        chosen = [named] if (named := _find(table, "size", None)) else others
    if len(chosen) != 1:
        among = f" of {first_few(map(quoted, chosen), len(chosen))} with the setting columns" * bool(chosen)
        raise InputError(f"{table.name} has a row for each scan, so it needs one column of sizes. Give one{among}.")
    keys = list(zip(*(_words(table, name) for name in labels), strict=True))
    complete = ~np.isnan(table[time]) & np.array([all(key) for key in keys])
    if not complete.any():
        raise InputError(f"No row of {table.name} has all of {', '.join(map(quoted, (time, *labels)))}.")
    numbers: dict[tuple[str, ...], int] = {}
    owners = np.array([numbers.setdefault(keys[row], len(numbers)) for row in np.flatnonzero(complete)])
    names = [" ".join(key) for key in numbers]
    times, scans = np.unique(table[time][complete], return_inverse=True)
    check_size(len(times), len(names))
    if (repeats := np.bincount(scans * len(names) + owners)).max() > 1:
        scan, owner = divmod(int(repeats.argmax()), len(names))
        raise InputError(
            f"{quoted(names[owner])} has {repeats.max()} sizes at the time {times[scan]:g}. "
            "Name a column that tells its colonies apart with the setting colony."
        )
    sizes = np.full((len(times), len(names)), np.nan)
    sizes[scans, owners] = _numbers(table, chosen[0])[complete]
    strains = [key[0] for key in numbers] if strain else names
    places = _places_in([("-" if key[-2].isdigit() else "").join(key[-2:]) if grid else key[-1] for key in numbers])
    return Curves(times, sizes, names, strains, places, chosen, _left_out(complete, " or no ".join((time, *labels))))


def _places_in(names: list[str]) -> Floats | None:
    """Rows and columns, if every name is a place such as B7 or 2-7."""
    matches = [match for name in names if (match := _PLACE.fullmatch(name))]
    if len(matches) < len(names):
        return None
    return np.array([(ord(m[1]), int(m[2])) if m[1] else (int(m[3]), int(m[4])) for m in matches]).T


def _grid(places: Floats | None, kept: np.ndarray) -> Integers | None:
    """The table's own places, unless they collide or form a single line, which would draw as a sliver."""
    if places is None or not np.ptp(places, axis=1).all() or np.unique(places, axis=1).shape != places.shape:
        return None
    return (places - places.min(axis=1, keepdims=True))[:, kept].astype(int)


def _usable(table: Table, curves: Curves, time_label: str) -> Plate:
    notes, positive = curves.notes, curves.sizes > 0
    if empty := int((curves.sizes <= 0).sum()):
        notes.append(f"Took {counted(empty, 'size')} of 0 or less as missing, because the model is of log sizes.")
    kept = positive.sum(axis=0) >= FEWEST_SCANS
    if (count := int(kept.sum())) < len(kept):
        dropped = first_few((quoted(curves.colonies[c]) for c in np.flatnonzero(~kept)), len(kept) - count)
        notes.append(f"Left out {dropped}, with under {FEWEST_SCANS} positive sizes. A dead colony counts for nothing.")
    of_colonies = [curves.strains[c] for c in np.flatnonzero(kept)]
    numbers = {name: number for number, name in enumerate(dict.fromkeys(of_colonies))}
    if len(numbers) < 2:
        raise InputError(
            f"Comparing strains needs at least two, each with a colony that has {FEWEST_SCANS} positive sizes, "
            f"but {table.name} has {len(numbers)}."
        )
    log_sizes = np.log(np.where(positive, curves.sizes, np.nan))[:, kept]
    if not np.any(np.nanmax(log_sizes, axis=0) > np.nanmin(log_sizes, axis=0)):
        raise InputError(f"No colony of {table.name} ever changes in size, so there is nothing to fit.")
    scanned, places = ~np.isnan(log_sizes).all(axis=1), _grid(curves.places, kept)
    return Plate(
        times=curves.times[scanned],
        log_sizes=np.ascontiguousarray(log_sizes[scanned]),
        colonies=tuple(curves.colonies[c] for c in np.flatnonzero(kept)),
        strains=tuple(numbers),
        strain_of=np.array([numbers[name] for name in of_colonies]),
        places=in_rows(count) if places is None else places,
        placed=places is not None,
        time_label=time_label,
        columns=tuple(curves.columns),
        notes=tuple(notes),
    )
