"""Reaction networks as text. It is matched against a few patterns, and never executed."""

# Part of this file is compiled into @kernel code. Saying so makes an edit here recompile that code.

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from explorer.errors import InputError, unknown

PRESETS = {
    "birth-death": "0 -> mRNA @ birth; mRNA -> 0 @ death; observe mRNA",
    "two-stage": (
        "0 -> mRNA @ transcription; mRNA -> 0 @ mrna_decay; mRNA -> mRNA + protein @ translation;"
        "protein -> 0 @ protein_decay; mRNA ~ uniform(0, 5); observe protein"
    ),
    "telegraph": (
        "off -> on @ activation; on -> off @ inactivation; on -> on + mRNA @ transcription; mRNA -> 0 @ decay;"
        "off = 1; observe mRNA"
    ),
}
LAWS = "loguniform", "uniform", "lognormal", "gamma"
LONGEST, MOST_SPECIES, MOST_REACTIONS, MOST_OBSERVED, HIGHEST_ORDER, MOST_MOLECULES = 20_000, 50, 100, 10, 3, 10**9

_NAME, _NUMBER = r"[^\W\d]\w{0,39}", r"(?:[0-9]{1,20}(?:\.[0-9]{0,20})?|\.[0-9]{1,20})(?:[eE][+-]?[0-9]{1,2})?"
_TERM = re.compile(rf"(?:({_NUMBER}) ?\*? ?)?({_NAME})")
_REACTION = re.compile(rf"([^>@]*)->([^>@]*)@ ?({_NAME}|{_NUMBER})")
_VALUE = re.compile(rf"({_NAME}) ?= ?({_NUMBER})")
_LAW = re.compile(rf"({_NAME}) ?~ ?({_NAME}) ?\( ?({_NUMBER}) ?, ?({_NUMBER}) ?\)")
_FORMS = "'A + B -> 2 C @ rate', 'rate = 0.1', 'rate ~ loguniform(0.1, 5)', 'A = 10' or 'observe C'"


class Reaction(NamedTuple):
    takes: dict[str, int]
    gives: dict[str, int]
    rate: str | float

    @property
    def changes(self) -> dict[str, int]:
        net = {name: self.gives.get(name, 0) - self.takes.get(name, 0) for name in self.takes | self.gives}
        return {name: change for name, change in net.items() if change}


class Law(NamedTuple):
    family: str
    first: float
    second: float

    def __str__(self) -> str:
        return f"{self.family}({self.first:g}, {self.second:g})"


@dataclass
class Network:
    """`stated` holds values and laws: of rates, of noises, and of species' initial counts."""

    reactions: list[Reaction] = field(default_factory=list)
    observed: list[dict[str, float]] = field(default_factory=list)
    stated: dict[str, float | Law] = field(default_factory=dict)

    @property
    def species(self) -> list[str]:
        return list(dict.fromkeys(name for each in self.reactions for name in each.takes | each.gives))

    @property
    def rates(self) -> list[str]:
        return list(dict.fromkeys(each.rate for each in self.reactions if isinstance(each.rate, str)))

    @property
    def noises(self) -> list[str]:
        return [f"noise_{place + 1}" for place in range(len(self.observed))] if self.observed[1:] else ["noise"]

    @property
    def parameters(self) -> list[str]:
        return [name for name in self.rates + self.noises if not isinstance(self.stated.get(name), float)]


@lru_cache(maxsize=64)
def parsed(text: str) -> Network:
    """Statements end at a semicolon or a new line. A later value replaces an earlier, so a preset can be amended."""
    if len(text) > LONGEST:
        raise InputError(f"A network can have {LONGEST:,} characters, not {len(text):,}.")
    network = Network()
    for statement in _statements(text):
        for each in _statements(PRESETS.get(statement, statement)):
            _read(each, network)
    _check(network)
    return network


def _statements(text: str) -> list[str]:
    parts = (part for line in text.splitlines() for part in line.partition("#")[0].split(";"))
    return [" ".join(part.replace("→", "->").split()) for part in parts if part.strip()]


def _read(statement: str, network: Network) -> None:
    if found := _REACTION.fullmatch(statement):
        takes, gives = (_molecules(side.strip(), statement) for side in found.groups()[:2])
        if sum(takes.values()) > HIGHEST_ORDER:
            raise InputError(f"A reaction can take {HIGHEST_ORDER} molecules at most, unlike {statement!r}.")
        rate = float(found[3]) if re.fullmatch(_NUMBER, found[3]) else found[3]
        network.reactions.append(Reaction(takes, gives, rate))
    elif found := _VALUE.fullmatch(statement):
        network.stated[found[1]] = float(found[2])
    elif found := _LAW.fullmatch(statement):
        network.stated[found[1]] = _law(Law(found[2], float(found[3]), float(found[4])), statement)
    elif statement.startswith("observe "):
        network.observed += [_terms(each, statement) for each in statement.removeprefix("observe ").split(",")]
    elif re.fullmatch(r"[\w-]+", statement):
        raise unknown("network", statement, PRESETS)
    else:
        raise InputError(f"{statement[:80]!r} is no statement of a network. Write it like {_FORMS}.")


def _terms(text: str, statement: str) -> dict[str, float]:
    terms: dict[str, float] = {}
    for term in text.split("+"):
        if not (found := _TERM.fullmatch(term.strip())) or not (weight := float(found[1] or 1)):
            raise InputError(f"In {statement[:80]!r}, {term.strip()[:40]!r} should be a species, as in 'A' or '2 A'.")
        terms[found[2]] = terms.get(found[2], 0) + weight
    return terms


def _molecules(side: str, statement: str) -> dict[str, int]:
    terms = {} if side in ("", "0", "∅") else _terms(side, statement)
    if not all(map(_is_count, terms.values())):
        raise InputError(f"A reaction takes and gives whole numbers of molecules, unlike {statement[:80]!r}.")
    return {name: int(count) for name, count in terms.items()}


def _is_count(number: float) -> bool:
    return number.is_integer() and number <= MOST_MOLECULES


def _law(law: Law, statement: str) -> Law:
    if law.family not in LAWS:
        raise unknown("law", law.family, LAWS)
    if law.family.endswith("uniform") and law.first >= law.second:
        raise InputError(f"In {statement!r} the lower bound must come first, and be below the upper.")
    if law.family != "uniform" and not law.first * law.second:
        raise InputError(f"In {statement!r} both numbers must be above 0.")
    return law


def _check(network: Network) -> None:
    species = network.species
    for things, count, most in (
        ("reactions", len(network.reactions), MOST_REACTIONS),
        ("species", len(species), MOST_SPECIES),
        ("observed quantities", len(network.observed), MOST_OBSERVED),
    ):
        if not 1 <= count <= most:
            raise InputError(f"A network needs from 1 to {most} {things}, not {count}. Statements look like {_FORMS}.")
    names = Counter(species + network.rates + network.noises)
    if (commonest := names.most_common(1)[0])[1] > 1:
        raise InputError(f"{commonest[0]!r} names two things. Species, rates and noises need names of their own.")
    for name in (name for terms in network.observed for name in terms if name not in species):
        raise unknown("species", name, species)
    for name, value in network.stated.items():
        if name not in names:
            raise unknown("name", name, names)
        if name in network.noises and not value:
            raise InputError(f"{name} must be above 0. For exact counts, 0.5 is nearly as good as none.")
        family, *ends = value if isinstance(value, Law) else ("uniform", value)
        if name in species and not (family == "uniform" and all(map(_is_count, ends))):
            raise InputError(f"{name} starts at a whole number, as in '{name} = 5' or '{name} ~ uniform(0, 9)'.")
    if not network.parameters:
        raise InputError("Every rate and the noise are fixed, so there is nothing to estimate.")
