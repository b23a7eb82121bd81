"""From the names of terms to the few tables by which kernels count them.

Each statistic is a sum over nodes of a function of their degree, over edges or over all pairs of a function of their
shared partners, or over edges of a function of an attribute at their two ends.
"""

# Part of this file is compiled into @kernel code. Saying so makes an edit here recompile that code.

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import comb

from explorer.datasets import Table
from explorer.datasets.table import find_name
from explorer.errors import InputError, unknown
from explorer.numerics.jit import Floats

BY_DEGREE, BY_EDGE_PARTNERS, BY_PAIR_PARTNERS, BY_NODE = range(4)
#: What an edge adds, given the attribute at its ends.
NOTHING, SUM, MATCH, DIFFERENCE = range(4)
MOST_TERMS, HIGHEST_STAR, USUAL_DECAY, HIGHEST_DECAY = 24, 9, 0.5, 10

_WORDS = {"two": "2", "three": "3", "four": "4"}
_OTHER_NAMES = {
    **{"edge": "edges", "triangles": "triangle", "isolate": "isolates", "gwdeg": "gwdegree", "nodemain": "nodecov"},
    **dict.fromkeys(("star", "stars", "kstars"), "kstar"),
}
_BY_ATTRIBUTE = ("nodematch", "nodefactor", "nodecov", "absdiff")
_WEIGHTED = ("gwdegree", "gwesp", "gwdsp", "gwnsp")
KINDS = ("edges", "kstar", "triangle", "degree", "isolates", *_WEIGHTED, *_BY_ATTRIBUTE)


class Term(NamedTuple):
    """`tables` (4, nodes) hold a value for each degree, each count of partners twice over, and each node."""

    name: str
    tables: Floats
    pairing: int = NOTHING


def read_terms(texts: Sequence[str], size: int, nodes: Table | None) -> list[Term]:
    """A list from the command line was cut at every comma, so it is joined and cut again outside brackets."""
    pieces = [piece.strip() for piece in re.split(r"[,+](?![^(]*\))", ",".join(texts).rpartition("~")[2])]
    terms: list[Term] = []
    for piece in filter(None, pieces):
        for term in _expanded(piece, size, nodes):
            if same := next((each for each in terms if _alike(each, term)), None):
                raise InputError(f"The terms {same.name!r} and {term.name!r} count the same thing. Drop one.")
            if len(terms) == MOST_TERMS:
                raise InputError(f"A model can have at most {MOST_TERMS} coefficients, and {piece} takes it past that.")
            terms.append(term)
    if not terms:
        raise InputError(f"Give at least one term, such as edges. There are: {', '.join(KINDS)}.")
    return terms


def _alike(one: Term, other: Term) -> bool:
    same = one.pairing == other.pairing and np.array_equal(one.tables, other.tables, equal_nan=True)
    return one.name == other.name or (same and bool(one.tables.any()))


def _parsed(text: str) -> tuple[str, list[str], dict[str, str]]:
    """The kind and the arguments of ``gwesp(0.5, fixed=TRUE)``, ``kstar2``, ``two-stars`` or ``nodecov.wealth``."""
    if stars := re.fullmatch(r"(\d|two|three|four)[-_ ]?stars?", text.lower()):
        return "kstar", [_WORDS.get(stars[1], stars[1])], {}
    found = re.fullmatch(r"([A-Za-z]+)\s*(?:\((.*)\)|[.:_-]?(?:fixed\.)?(.*))", text)
    kind = _OTHER_NAMES.get(found[1].lower(), found[1].lower()) if found else text
    if not found or kind not in KINDS:
        raise unknown("term", kind, KINDS)
    parts = [part.strip() for part in (found[2] or found[3] or "").split(",") if part.strip()]
    named = {name.strip().lower(): value.strip() for name, equals, value in (p.partition("=") for p in parts) if equals}
    given = [part for part in parts if "=" not in part] + [
        named.pop(key) for key in ("k", "d", "decay", "attr") if key in named
    ]
    return kind, [part.strip("\"'~") for part in given], named


def _expanded(text: str, size: int, nodes: Table | None) -> Iterator[Term]:
    kind, given, named = _parsed(text)
    flag = "fixed" if kind in _WEIGHTED else "diff" if kind == "nodematch" else ""
    setting = named.pop(flag, given.pop() if flag and len(given) == 2 else "").lower()
    if named or len(given) > (kind not in ("edges", "triangle", "isolates")):
        raise InputError(f"The term {text!r} has an argument that {kind} does not take.")
    if setting not in ("", "t", "true") and (flag == "fixed" or setting not in ("f", "false")):
        raise InputError(
            f"In {text!r}, {flag} must be TRUE" + (": a decay is never estimated." if flag == "fixed" else ".")
        )
    counts = np.arange(size, dtype=float)

    def term(rows: dict[int, Floats], name: str = text, pairing: int = NOTHING) -> Term:
        tables = np.zeros((4, size))
        tables[list(rows)] = list(rows.values())
        return Term(re.sub(r"[/\[\]\x00-\x1f]", "_", name), tables, pairing)

    if kind in _BY_ATTRIBUTE:
        for suffix, values, pairing in _of_attribute(kind, given, nodes, size, setting in ("t", "true")):
            yield term({BY_NODE: values}, text + suffix, pairing)
    elif kind in _WEIGHTED:
        weights = _geometric(counts, _decay(text, given))
        rows = {"gwdegree": BY_DEGREE, "gwesp": BY_EDGE_PARTNERS}
        yield term(
            {rows.get(kind, BY_PAIR_PARTNERS): weights} | ({BY_EDGE_PARTNERS: -weights} if kind == "gwnsp" else {})
        )
    elif kind in ("kstar", "degree"):
        orders = _orders(
            text, given or ["2"] * (kind == "kstar"), *((1, HIGHEST_STAR) if kind == "kstar" else (0, size - 1))
        )
        for order in orders:
            values = comb(counts, order).round() if kind == "kstar" else counts == order
            yield term({BY_DEGREE: values}, text if len(orders) == 1 else f"{kind}{order}")
    else:
        plain = {"edges": {BY_DEGREE: counts / 2}, "isolates": {BY_DEGREE: counts == 0}}
        yield term(plain.get(kind, {BY_EDGE_PARTNERS: counts / 3}))


def _geometric(counts: Floats, decay: float) -> Floats:
    return np.exp(decay) * (1 - (-np.expm1(-decay)) ** counts)


def _decay(text: str, given: list[str]) -> float:
    if given and not (re.fullmatch(r"\d+\.?\d*|\.\d+", given[0]) and float(given[0]) <= HIGHEST_DECAY):
        raise InputError(f"The decay in {text!r} must be a number from 0 to {HIGHEST_DECAY}.")
    return float(given[0]) if given else USUAL_DECAY


def _orders(text: str, given: list[str], least: int, most: int) -> range:
    found = re.fullmatch(r"(\d{1,6})(?::(\d{1,6}))?", "".join(given))
    if not found or not least <= int(found[1]) <= int(found[2] or found[1]) <= most:
        raise InputError(f"The term {text!r} needs a whole number from {least} to {most}, or a range such as 2:3.")
    return range(int(found[1]), int(found[2] or found[1]) + 1)


def _of_attribute(
    kind: str, given: list[str], nodes: Table | None, size: int, by_level: bool
) -> Iterator[tuple[str, Floats, int]]:
    if nodes is None or nodes.rows != size:
        raise InputError(f"{kind} needs a table of the nodes and their attributes. Give it as nodes.")
    if not given and len(nodes.columns) != 2:
        raise InputError(f"Say which attribute, as in {kind}({nodes.columns[-1]}). There are: {', '.join(nodes)}.")
    column = find_name("attribute", given[0], nodes) if given else nodes.columns[1]
    values, levels = nodes.codes(column) if kind in ("nodematch", "nodefactor") else (nodes._numbers(column), ())
    if (gaps := values < 0 if levels else np.isnan(values)).any():
        raise InputError(f"{nodes.name}, line {nodes.lines[gaps.argmax()]}: {kind} needs every node's {column!r}.")
    if not np.ptp(values):
        raise InputError(f"Every node has the same {column!r}, so {kind} can tell nothing.")
    if kind == "nodefactor":  # the first level is the base
        yield from ((f".{level}", 1.0 * (values == code), SUM) for code, level in enumerate(levels) if code)
    elif by_level:  # NaN matches nothing
        yield from ((f".{level}", np.where(values == code, 1, np.nan), MATCH) for code, level in enumerate(levels))
    else:
        yield "", values, {"nodematch": MATCH, "nodecov": SUM, "absdiff": DIFFERENCE}[kind]
