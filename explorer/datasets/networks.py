"""A table read as an undirected network: a list of edges or an adjacency table, with or without a table of nodes."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from explorer.datasets.arrays import read_arrays
from explorer.datasets.categories import folded
from explorer.datasets.cells import SPREADSHEET_ERROR, is_missing
from explorer.datasets.phrases import counted, first_few, quoted
from explorer.datasets.table import Table, find_name
from explorer.errors import InputError

FEWEST_NODES, MOST_NODES = 3, 2000
ENDS = [
    *(("source", "target"), ("from", "to"), ("sender", "receiver"), ("ego", "alter"), ("tail", "head")),
    *((f"{word}{space}1", f"{word}{space}2") for word in ("node", "v", "id", "name") for space in ("", " ", "_")),
]
WEIGHTS = ("weight", "value", "tie", "edge", "count", "strength")
#: Between the two ends, as in "a -> b", or Cytoscape's "a pp b". The reader takes a dash for a gap.
_LINK = re.compile(r"[-–—<>=~→↔]*|pp|pd")
GAPS = ("NA", "N/A", "NAN")
NODE_HEADINGS = ("node", "id", "name", "vertex", "vertex.names", "label")
#: The one column of a table of nodes that only says how many there are.
COUNT = "number of nodes"


@dataclass(frozen=True, eq=False)
class Network:
    """`edges` (count, 2) hold places among `names`, the lower first. Any table of nodes is in that order too."""

    names: tuple[str, ...]
    edges: np.ndarray
    #: The two ends of an edge list.
    columns: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def dyads(self) -> int:
        return len(self.names) * (len(self.names) - 1) // 2

    def adjacency(self) -> np.ndarray:
        tied = np.zeros((len(self.names),) * 2, bool)
        tied[self.edges[:, 0], self.edges[:, 1]] = True
        return tied | tied.T


def read_network(table: Table, nodes: Table | None = None, columns: Sequence[str] | None = None) -> Network:
    """`columns` are the two ends of an edge list. In one, a row with a single name is a node that may have no ties."""
    table = with_heading(table)
    chosen = [find_name("column", name, table) for name in columns or ()]
    square = None if 0 < len(chosen) <= 2 or _named_ends(table) else _square(core := _without_extras(table))
    network = _from_square(table, *square) if square else _from_list(table, chosen)
    if square and (extras := [name for name in table if name not in core.columns]):
        network = replace(network, notes=(*network.notes, f"Not modelled: {first_few(extras, len(extras))}."))
    if nodes is not None:
        network = _padded(network, nodes) if nodes.columns == (COUNT,) else _joined(network, nodes)
    elif not square:
        network = replace(network, notes=(*network.notes, *_gaps(network.names)))
    if len(network.names) < FEWEST_NODES:
        raise InputError(f"{table.name} has {counted(len(network.names), 'node')}, and a network needs {FEWEST_NODES}.")
    return network


def with_heading(table: Table) -> Table:
    """Above row numbers and words, the reader sees no heading, since none of it stands over a number."""
    first, *others = table.columns
    heading = [table.words(name, 1)[0] for name in others]
    if _is_named(table, first) or table.words(first, 1)[0] or table.numeric_columns != (first,) or not all(heading):
        return table
    columns = {name: table.words(old)[1:] for name, old in zip(heading, others, strict=True)}
    return replace(read_arrays(columns), name=table.name, _lines=table.lines[1:]) if len(columns) > 1 else table


def _check_size(name: str, count: int) -> None:
    if count > MOST_NODES:
        raise InputError(f"{name} has {count:,} nodes, and the limit is {MOST_NODES:,}.")


def _label(word: str) -> str:
    """The reader turns 007 into 7 in a column of numbers, so it must be 7 among words too."""
    word = " ".join(unicodedata.normalize("NFC", word).split())
    return word.lstrip("0") or "0" if word.isascii() and word.isdigit() else word


def _labels(table: Table, column: str) -> list[str]:
    return [_label(word) for word in table.words(column)]


def _is_named(table: Table, column: str) -> bool:
    return table._columns[column].named


def _named_ends(table: Table) -> list[str]:
    headings = {folded(name): name for name in table}
    return next(([headings[end] for end in pair] for pair in ENDS if set(pair) <= set(headings)), [])


def _around_a_link(table: Table) -> list[str]:
    if len(table.columns) < 3:
        return []
    left, link, right = table.columns[:3]
    signs = {*table.words(link), link if _is_named(table, link) else ""}
    return [left, right] if all(map(_LINK.fullmatch, signs)) else []


def _counts(labels: list[str]) -> bool:
    return bool(labels) and any(labels == [str(row + start) for row in range(len(labels))] for start in (0, 1))


def _without_row_numbers(table: Table, least: int) -> list[str]:
    """R and pandas write them first, under no name."""
    first, *others = table.columns
    numbered = not _is_named(table, first) and len(others) >= least and all(_is_named(table, each) for each in others)
    return others if numbered and _counts(_labels(table, first)) else [first, *others]


def _without_extras(table: Table) -> Table:
    """If one column lists the headings of others, that column and then those."""
    headings = {_label(name): name for name in table if _is_named(table, name)}
    for name in table if table.rows < len(table.columns) else ():
        if _label(table.words(name, 1)[0]) in headings:
            listed = [name, *(headings.get(label, name) for label in _labels(table, name))]
            if len(set(listed)) == len(listed) > FEWEST_NODES:
                return table.only(listed)
    return table


def _square(table: Table) -> tuple[list[str], np.ndarray] | None:
    """The names and cells of an adjacency table. Its heading may have been taken for a row of numbers."""
    columns = list(table.columns)
    if len(columns) < FEWEST_NODES or abs(len(columns) - table.rows) > 1:
        return None
    cells = np.array([_labels(table, name) for name in columns], object).T
    top = [_label(name) for name in columns] if any(_is_named(table, name) for name in columns) else None
    if top is None and (table.rows > len(columns) or list(cells[0, 1:]) == list(cells[1:, 0])):
        heading = list(cells[0, 1:])
        if table.rows > len(columns) or len(set(heading)) == len(heading) > 2:
            top, cells = list(cells[0]), cells[1:]
    side = None
    if cells.shape[1] == len(cells) + 1:
        side, cells, top = list(cells[:, 0]), cells[:, 1:], top and top[1:]
    if cells.shape[1] != len(cells) or len(cells) < FEWEST_NODES:
        return None
    same_names = bool(top and side and sorted(top) == sorted(side))
    if same_names and top and side:
        cells = cells[:, [top.index(name) for name in side]]
    elif len(cells) < 5 and not all(_strength(cell) in (0, 1) or is_missing(cell) for cell in np.diag(cells)):
        return None  # a short list of edges with further columns
    numbered = _counts(side or [])
    if top and side and not (same_names or numbered) and set(top) & set(side):
        odd = sorted(set(top) ^ set(side)) or side
        raise InputError(f"The rows and columns of {table.name} name different nodes, such as {quoted(odd[0])}.")
    names = (top if numbered and not same_names else side) or top or side
    return names or [str(place + 1) for place in range(len(cells))], cells


def _strength(cell: str) -> float:
    try:
        return float({"true": 1, "false": 0, "yes": 1, "no": 0, "x": 1}.get(cell.lower(), cell))
    except ValueError:
        return np.nan


def _from_square(table: Table, names: list[str], cells: np.ndarray) -> Network:
    if len(set(names)) < len(names):
        raise InputError(f"{table.name} names the node {quoted(max(names, key=names.count))} more than once.")
    meanings = {cell: _strength(cell) for cell in set(cells.flat)}
    values = np.array([meanings[cell] for cell in cells.flat]).reshape(cells.shape)
    beside = ~np.eye(len(names), dtype=bool)
    # A blank is no tie where nothing else stands for that, and half a table is as good as the whole.
    unknown = np.isnan(values) & np.isnan(values.T) if (values[beside] == 0).any() else np.zeros_like(beside)
    unreadable = np.isnan(values) & (cells != "")
    if (faults := np.argwhere((unknown | unreadable | (values < 0)) & beside)).size:
        row, column = faults[0]
        raise InputError(
            f"{table.name} has {quoted(cells[row, column]) if cells[row, column] else 'no value'} for the tie between "
            f"{names[row]} and {names[column]}. Write 1 for a tie and 0 for none: missing ties cannot be modelled."
        )
    tied, notes = values > 0, []
    both_halves = np.triu(tied, 1).any() and np.tril(tied, -1).any()
    if both_halves and (one_way := int(np.sum(tied & ~tied.T))):
        notes.append(f"The model is undirected, so {counted(one_way, 'one-way tie')} counted as mutual.")
    if (values[tied & beside] != 1).any():
        notes.append("Any value above 0 was taken for a tie, whatever its size.")
    if loops := int(np.trace(tied)):
        notes.append(f"Left out {counted(loops, 'tie')} from a node to itself.")
    return Network(tuple(names), np.argwhere(np.triu(tied | tied.T, 1)), (), tuple(notes))


def _from_list(table: Table, chosen: list[str]) -> Network:
    ends = chosen or _named_ends(table) or _around_a_link(table) or _without_row_numbers(table, 2)[:2]
    if len(ends) != 2:
        raise InputError(
            f"A network is two columns that name the ends of each edge, or else a square table of 0 and 1. "
            f"From {table.name} there {'is' if len(ends) == 1 else 'are'} {counted(len(ends), 'column')}."
        )
    pairs, notes = list(zip(*(_labels(table, name) for name in ends), strict=True)), []
    linking = table.columns[1:2] if ends == _around_a_link(table) else ()
    others = [name for name in _without_row_numbers(table, 2) if name not in (*ends, *linking)]
    if not chosen and not _named_ends(table) and others and _looks_square(table, others):
        raise InputError(
            f"{table.name} looks like an adjacency table, but has {counted(table.rows, 'row')} and "
            f"{counted(len(table.columns), 'column')}. Make it square, or choose the two columns of an edge list."
        )
    absent = np.zeros(len(pairs), bool)
    if weight := next((name for name in others if folded(name) in WEIGHTS or not _is_named(table, name)), None):
        absent = np.array([_strength(cell) == 0 for cell in table.words(weight)])
    if absent.any():
        notes.append(f"A 0 under {weight!r} was taken to mean no tie, in {counted(int(absent.sum()), 'row')}.")
    if others:
        notes.append(f"The edges join {ends[0]!r} to {ends[1]!r}. Not modelled: {first_few(others, len(others))}.")
    heading = tuple(map(_label, ends))
    first, *pairs = [tuple("" if end.upper() in GAPS else end for end in pair) for pair in (heading, *pairs)]
    worded = _is_named(table, ends[0]) and not set(ends) <= set(table.numeric_columns)
    if worded and _is_a_row(first, {end for pair in pairs for end in pair}):
        pairs, absent = [first, *pairs], np.r_[False, absent]
        notes.append(f"The first row, {' and '.join(heading)}, was taken for data and not for a heading.")
    elif _is_named(table, ends[0]) and not (chosen or _named_ends(table) or table.numeric_columns):
        notes.append(f"The first row, {' and '.join(heading)}, was taken for a heading and not for an edge.")
    names = sorted({end for pair in pairs for end in pair} - {""}, key=lambda name: (len(name) * name.isdigit(), name))
    _check_size(table.name, len(names))
    if error := next(filter(SPREADSHEET_ERROR.fullmatch, names), None):
        raise InputError(f"{table.name} has the spreadsheet's error {error} for a node. Correct it or empty it.")
    places = {name: place for place, name in enumerate(names)}
    ties = [(places[a], places[b]) for (a, b), skip in zip(pairs, absent, strict=True) if a and b and not skip]
    ordered = np.sort(np.array(ties, np.int64).reshape(-1, 2), axis=1)
    edges = np.unique(ordered[loose := ordered[:, 0] != ordered[:, 1]], axis=0)
    if loops := len(ties) - int(loose.sum()):
        notes.append(f"Left out {counted(loops, 'tie')} from a node to itself.")
    if repeats := int(loose.sum()) - len(edges):
        notes.append(f"The model is undirected, so {counted(repeats, 'row')} that repeat or return a tie add nothing.")
    if not ties:
        notes.append("No row names two nodes, so the network has no ties.")
    if 0 < len(odd := [name for name in names if not name.isdigit()]) < len(names) / 2:
        notes.append(f"Among numbers, these were taken for nodes too: {first_few(map(quoted, odd), len(odd))}.")
    spellings = [folded(name) for name in names]
    if len(set(spellings)) < len(names):
        alike = [name for name in names if spellings.count(folded(name)) > 1]
        notes.append(f"Names that differ only in letter case are different nodes: {first_few(alike, len(alike))}.")
    return Network(tuple(names), edges, tuple(ends), tuple(notes))


def _is_a_row(heading: tuple[str, ...], names: set[str]) -> bool:
    """Among words, the reader cannot tell a heading from a row. A row has a gap, a known name, or names like n12."""
    patterns = {re.sub(r"\d+", "0", name) for name in names}
    return "" in heading or bool(names & set(heading)) or {re.sub(r"\d+", "0", end) for end in heading} <= patterns


def _looks_square(table: Table, others: list[str]) -> bool:
    wide = len(others) > 2 or set(_labels(table, table.columns[0])) & set(table.columns)
    return bool(wide) and all(set(table.words(name)) <= {"0", "1", ""} for name in [table.columns[1], *others])


def _gaps(names: Sequence[str]) -> list[str]:
    if not names or not all(name.isascii() and name.isdigit() and len(name) < 9 for name in names):
        return []
    low, high = min(1, *map(int, names)), max(map(int, names))
    if not len(names) <= high - low < min(2 * len(names), MOST_NODES):
        return []
    return [
        f"The nodes' numbers run to {high:,}, but only {len(names):,} appear. If the rest are nodes with no ties, "
        f"set nodes to {high - low + 1}."
    ]


def _padded(network: Network, nodes: Table) -> Network:
    count, known = nodes[COUNT][0], len(network.names)
    if not (count >= known and float(count).is_integer()):
        raise InputError(f"nodes is {count:g}, but the data name {known:,}.")
    _check_size("The network", int(count))
    return replace(network, names=(*network.names, *(f"isolated {n + 1}" for n in range(int(count) - known))))


def _joined(network: Network, nodes: Table) -> Network:
    """The column that names the nodes is the one that holds the most of them."""
    _check_size(nodes.name, nodes.rows)
    known = set(network.names)
    column = max(nodes, key=lambda name: (len(known & set(_labels(nodes, name))), folded(name) in NODE_HEADINGS))
    names = _labels(nodes, column)
    if lacking := sorted(known - set(names)):
        raise InputError(
            f"{nodes.name} needs a heading, and a row for every node. It lacks {first_few(lacking, len(lacking))}."
        )
    if "" in names or len(set(names)) < len(names):
        odd = f"names {quoted(max(names, key=names.count))} more than once" if "" not in names else "has a gap"
        raise InputError(f"Column {column!r} of {nodes.name} {odd}.")
    places = np.array([names.index(name) for name in network.names])
    return replace(network, names=tuple(names), edges=np.sort(places[network.edges], axis=1))
