"""What a result, a study and a Bayes factor share: how they are printed, and how their tables are saved."""

from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING, NamedTuple

from explorer.core.tables import has_index
from explorer.core.writing import Destination, format_of, write_whole
from explorer.datasets.display import NO_MATHS
from explorer.datasets.phrases import for_terminal

if TYPE_CHECKING:
    import pandas as pd


class Verdict(NamedTuple):
    trusted: bool
    text: str


class Printout(NamedTuple):
    """Lines of plain text, tables of text, and then whether to trust them."""

    heading: list[str]
    tables: list["pd.DataFrame"]
    verdict: Verdict
    warnings: list[str]
    #: Further tables, each between its title and what to conclude.
    asides: Sequence[tuple[str, "pd.DataFrame", str]] = ()

    @property
    def closing(self) -> list[str]:
        return [self.verdict.text] * self.verdict.trusted + [f"Warning: {warning}" for warning in self.warnings]


class Answer:
    def _printout(self) -> Printout:
        raise NotImplementedError

    def to_latex(self) -> str:
        raise NotImplementedError

    def table_csv(self) -> str:
        raise NotImplementedError

    def save_table(self, path: Destination) -> None:
        """Write `to_latex` as a .tex file, or `table_csv` as a .csv file."""
        write_whole(path, self.to_latex() if format_of(path, ("tex", "csv")) == "tex" else self.table_csv())

    def __repr__(self) -> str:
        shown = self._printout()
        tables = [_text(table) for table in shown.tables if len(table)]
        asides = [f"{title}\n{_text(table)}\n{end}".strip() for title, table, end in shown.asides]
        return for_terminal("\n\n".join(["\n".join(shown.heading), *tables, *asides, "\n".join(shown.closing)]))

    def _repr_html_(self) -> str:
        shown = self._printout()
        above, below = ("<br>".join(map(escape, lines)) for lines in (shown.heading, shown.closing))
        tables = "".join(map(_html, shown.tables))
        asides = "".join(f"<p>{escape(title)}. {escape(end)}</p>{_html(table)}" for title, table, end in shown.asides)
        return f'<div class="{NO_MATHS}"><p>{above}</p>{tables}<p>{below}</p>{asides}</div>'


def _text(table: "pd.DataFrame") -> str:
    return table.to_string(index=has_index(table))


def _html(table: "pd.DataFrame") -> str:
    return table.to_html(border=0, index=has_index(table))
