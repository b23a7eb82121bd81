"""Telling a table's measurements, categories and identifiers apart."""

import re
from collections.abc import Sequence

import numpy as np

from explorer.datasets import Table
from explorer.datasets.phrases import counted, first_few, quoted
from explorer.datasets.table import COUNTER_NAME, find_name
from explorer.errors import InputError
from explorer.numerics.jit import Floats

#: Whole numbers with this few values are categories. Labels with more may be identifiers.
FEW_VALUES, MANY_LABELS = 6, 10
JOINED_ID = re.compile(r".*[a-z](ID|Id)|.*[ _.](code|number|key)", re.S)
MONEY = re.compile(r"[-−(]?[$€£¥₹] ?[-−]?[\d.,' ]+\)?")
PRICED = "numbers after a currency sign, which must be removed"
#: These name the event, though the alphabet may put them first.
EVENTS = {"case", "cases", "dead", "died", "disease", "diseased", "ill", "sick", "affected", "event", "abnormal", "+"}


def listed(names: Sequence[str], shown: int = 10) -> str:
    return first_few(map(quoted, names), len(names), shown)


class ColumnReader:
    """The base of readers that give columns roles. `categorical` and `continuous` are what the user said."""

    most_categories = 50

    def __init__(self, table: Table, categorical: Sequence[str], continuous: Sequence[str]) -> None:
        self.table, self.notes, self._values = table, list[str](), dict[str, np.ndarray]()
        self.categorical, self.continuous = self._found(categorical), self._found(continuous)
        if both := [name for name in self.categorical if name in self.continuous]:
            raise InputError(f"Column {both[0]!r} is listed as both categorical and continuous.")

    def _found(self, names: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(find_name("column", name, self.table) for name in names))

    def _is_numeric(self, name: str) -> bool:
        return name in self.table.numeric_columns and name not in self.categorical

    def _numbers(self, name: str) -> Floats:
        if name not in self.table.numeric_columns:
            raise InputError(f"Column {name!r} holds text, so it cannot be continuous.")
        if problem := self.table.problem(name):
            raise InputError(f"{problem} If the column holds categories, list it under categorical.")
        return self.table[name]

    def _distinct(self, name: str) -> np.ndarray:
        if name not in self._values:
            self._values[name] = self._find_distinct(name)
        return self._values[name]

    def _find_distinct(self, name: str) -> np.ndarray:
        if not self._is_numeric(name):
            return np.array(self.table.codes(name)[1], object)
        values = self.table.raw(name)
        return np.unique(values[np.isfinite(values)])

    def _unusable(self, name: str) -> str:
        """Why a column can play no role, or "" if it can."""
        if name in self.table.time_columns:
            return "dates or times"
        if not self._is_numeric(name) and not (self.table.words(name) != "").any():
            return "empty"
        if (count := len(self._distinct(name))) < 2 and not self.table.problem(name):
            return "the same in every row"
        if self._is_numeric(name):
            return ""
        filled = np.count_nonzero(self.table.words(name) != "")
        if name not in self.categorical and count > MANY_LABELS and all(map(MONEY.fullmatch, self._distinct(name))):
            return PRICED
        if name not in self.categorical and (count == filled > 2 or count > max(MANY_LABELS, filled / 2)):
            return "an identifier"
        return f"{count:,} categories, where the most is {self.most_categories}" * (count > self.most_categories)

    def _passed_over(self, name: str) -> str:
        """The same, for a column that the user did not ask for."""
        if (reason := self._unusable(name)) or not self._is_numeric(name) or name in self.continuous:
            return reason
        distinct = self._distinct(name)
        if (distinct % 1).any():
            return ""
        unique, many = len(distinct) == self.table.rows > 2, len(distinct) > MANY_LABELS
        named = COUNTER_NAME.fullmatch(name) or JOINED_ID.fullmatch(name)
        counts_rows = unique and many and np.ptp(distinct) == len(distinct) - 1
        return "an identifier" * bool((named and (unique or many)) or counts_rows)

    def _skip_among(self, names: Sequence[str]) -> dict[str, str]:
        """Those that are passed over, with the reasons, which are noted too."""
        if skipped := {name: reason for name in names if (reason := self._passed_over(name))}:
            reasons = (f"{quoted(name)} ({reason})" for name, reason in skipped.items())
            self.notes.append(f"Skipped {counted(len(skipped), 'column')}: {first_few(reasons, len(skipped), 10)}.")
        return skipped

    def _checked(self, name: str, role: str) -> str:
        if reason := self._unusable(name):
            raise InputError(f"Column {name!r} cannot be {role} ({reason}).")
        return name

    def _is_discrete(self, name: str) -> bool:
        if name in self.continuous or not self._is_numeric(name):
            return name not in self.continuous
        filled, distinct = np.isfinite(self._numbers(name)).sum(), self._distinct(name)
        return len(distinct) == 2 or (len(distinct) <= min(FEW_VALUES, filled / 2) and not (distinct % 1).any())
