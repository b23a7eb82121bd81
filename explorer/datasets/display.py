"""A table as a notebook shows it. Everything that came from the file is escaped."""

from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING

from explorer.datasets.phrases import counted

if TYPE_CHECKING:
    from explorer.datasets.table import Table

ROWS, COLUMNS, CHARACTERS = 6, 20, 60
#: These classes stop a notebook from typesetting the text between two dollar signs.
NO_MATHS = "tex2jax_ignore mathjax_ignore"


def as_html(table: "Table") -> str:
    names, units = table.columns[:COLUMNS], table.units
    head = _row("th", names) + (_row("td", (units.get(name, "") for name in names)) if units else "")
    body = "".join(_row("td", cells) for cells in zip(*(table.words(name, ROWS) for name in names), strict=True))
    if table.rows > ROWS:
        body += _row("td", "…" * len(names))
    shown = f", of which the first {COLUMNS} are shown" * (len(table.columns) > COLUMNS)
    size = f"{counted(table.rows, 'row')}, {counted(len(table.columns), 'column')}{shown}"
    notes = dict.fromkeys(filter(None, [table.description, table.credit, *table.notes, *map(table.problem, names)]))
    return (
        f'<div class="{NO_MATHS}"><p><b>{escape(table.name)}</b>: {size}</p>'
        f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
        f"<ul>{''.join(f'<li>{escape(note)}</li>' for note in notes)}</ul></div>"
    )


def _row(tag: str, cells: Iterable[str]) -> str:
    short = (cell if len(cell) <= CHARACTERS else cell[:CHARACTERS] + "…" for cell in cells)
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in short)}</tr>"
