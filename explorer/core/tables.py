"""Any table as CSV or LaTeX, with its warnings. An index is written too, unless it only counts the rows."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from explorer.core.latex import escaped

if TYPE_CHECKING:
    import pandas as pd

NUMBER = re.compile(r"([-+−]?\d[\d,]*\.?\d*?)\.?(?:e([-+]\d+))?")
FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
#: Where a spreadsheet that divides cells at semicolons or tabs would find the start of one.
INNER_FORMULA = re.compile(r"(?<=[;\t\r\n])(?=[ \"]*[=+\-@](?![\d.,]+$))")


def has_index(table: "pd.DataFrame") -> bool:
    """Whether its index says more than the rows' numbers."""
    import pandas as pd

    return not isinstance(table.index, pd.RangeIndex) or table.index.name is not None


def flattened(table: "pd.DataFrame") -> "pd.DataFrame":
    """With its index as ordinary columns, and every heading as text."""
    if has_index(table):
        table = table.reset_index(names=[name or "" for name in table.index.names], allow_duplicates=True)
    headings = [" ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in table.columns]
    return table.set_axis(headings, axis="columns")


def in_words(table: "pd.DataFrame") -> tuple[list[str], list[list[str]], list[bool]]:
    """The headings, the rows as text, and which columns hold numbers. Floats get four significant digits."""
    import pandas as pd

    def text(cell: Any) -> str:
        if pd.isna(cell) is True:
            return "-"
        return format(cell, ".0f" if 1e4 <= abs(cell) < 1e9 else ".4g") if isinstance(cell, float) else str(cell)

    table = flattened(table)
    rows = [[text(cell) for cell in row] for row in table.itertuples(index=False, name=None)]
    numeric = [
        all(row[column] == "-" or NUMBER.fullmatch(row[column].partition(" ±")[0]) for row in rows)
        for column in range(table.shape[1])
    ]
    return list(table.columns), rows, numeric


def to_csv(table: "pd.DataFrame", warnings: Sequence[str] = ()) -> str:
    """With every digit. Any warnings fill the first cell of a last column, where they trouble no reader of CSV."""
    table = flattened(table).reset_index(drop=True)
    for place, kind in enumerate(table.dtypes):
        if kind.kind not in "iufb":
            table.isetitem(place, table.iloc[:, place].astype(object).map(_inert))
    if warnings:
        table = table if len(table) else table.reindex([0])
        cells = [_inert(" ".join(warnings))] + [""] * (len(table) - 1)
        table.insert(table.shape[1], "warnings", cells, allow_duplicates=True)
    return table.to_csv(index=False, header=[_inert(name) for name in table.columns], lineterminator="\r\n")


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    if not isinstance(cell, str) or NUMBER.fullmatch(cell):
        return cell
    return "'" * bool(FORMULA.match(cell)) + INNER_FORMULA.sub("'", cell)


def to_latex(table: "pd.DataFrame", warnings: Sequence[str] = (), notes: Sequence[str] = ()) -> str:
    """A booktabs ``tabular``, for use inside a ``table``, with notes and warnings in small type beneath it."""
    headings, rows, numeric = in_words(table)

    def line(cells: Any) -> str:
        return " & ".join(cells) + r" \\"

    lines = [
        r"% Needs \usepackage{booktabs}.",
        rf"\begin{{tabular}}{{{''.join('r' if each else 'l' for each in numeric)}}}",
        r"\toprule",
        line(map(escaped, headings)),
        r"\midrule",
        *(line(map(_typeset, row)) for row in rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    remarks = [*notes, *(f"Warning: {warning}" for warning in warnings)]
    return "\n".join(lines + [rf"\par\smallskip{{\footnotesize {escaped(text)}\par}}" for text in remarks]) + "\n"


def _typeset(cell: str) -> str:
    parts = [NUMBER.fullmatch(part) for part in cell.split(" ± ")]
    if not all(parts):
        return "--" if cell == "-" else escaped(cell)
    numbers = [
        part[1].replace(",", "{,}").replace("−", "-") + (rf"\times10^{{{int(part[2])}}}" if part[2] else "")
        for part in filter(None, parts)
    ]
    return "$" + r" \pm ".join(numbers) + "$"
