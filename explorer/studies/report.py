"""One HTML file that needs no script and no network, put together from parts.

Each part is HTML in which all text has been escaped. A plain string among the parts becomes a paragraph.
"""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from explorer import __version__
from explorer.core.citations import Citations
from explorer.core.tables import in_words
from explorer.core.writing import Destination, format_of, write_whole
from explorer.plots.picture import Picture

if TYPE_CHECKING:
    import pandas as pd

#: Browsers then refuse anything else, whatever the page may hold.
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
FIGURE_WIDTH = "150mm"


@dataclass(frozen=True)
class Part:
    html: str


def _joined(parts: Iterable[Part | str]) -> str:
    return "\n".join(part.html if isinstance(part, Part) else f"<p>{escape(part)}</p>" for part in parts if part)


def section(heading: str, *parts: Part | str) -> Part:
    """It is left out if it has nothing to say."""
    body = _joined(parts).strip()
    return Part(f"<section>\n<h2>{escape(heading)}</h2>\n{body}\n</section>" if body else "")


def verdict(trusted: bool, text: str, warnings: Sequence[str] = ()) -> Part:
    """Whether to trust what follows, with every warning."""
    items = "".join(f"<li>Warning: {escape(warning)}</li>" for warning in warnings if warning != text)
    kind, lead = ("trusted", "Passes its checks.") if trusted else ("doubtful", "Do not rely on this yet.")
    return Part(
        f'<aside class="{kind}"><strong>{lead}</strong> {escape(text)}{f"<ul>{items}</ul>" * bool(items)}</aside>'
    )


def table(frame: "pd.DataFrame") -> Part:
    headings, rows, numeric = in_words(frame)

    def line(tag: str, cells: list[str]) -> str:
        return "".join(
            f'<{tag} class="number">{escape(cell.replace("-", "−") if tag == "td" else cell)}</{tag}>'
            if number
            else f"<{tag}>{escape(cell)}</{tag}>"
            for cell, number in zip(cells, numeric, strict=True)
        )

    body = "\n".join(f"<tr>{line('td', row)}</tr>" for row in rows)
    return Part(f'<div class="wide"><table><thead><tr>{line("th", headings)}</tr></thead>\n{body}</table></div>')


def facts(values: Mapping[str, Any]) -> Part:
    """Names and their values, such as settings."""
    items = "".join(
        f"<div><dt>{escape(name)}</dt><dd>{escape(str(value))}</dd></div>" for name, value in values.items()
    )
    return Part(f"<dl>{items}</dl>" if items else "")


def figure(picture: Picture, caption: str | None = None) -> Part:
    """As a vector image, by default with its plot's caption. A picture that has only a message is left out."""
    if picture.frame.blank:
        return Part("")
    image, plot = b64encode(picture.to_bytes("svg", FIGURE_WIDTH)).decode(), picture.plot
    words = caption or plot.paper_caption or plot.caption
    return Part(
        f'<figure><img alt="{escape(plot.title)}" src="data:image/svg+xml;base64,{image}">\n'
        f"<figcaption><strong>{escape(plot.title)}.</strong> {escape(words)}</figcaption></figure>"
    )


def quotation(label: str, text: str) -> Part:
    """Someone's own words, with their line breaks."""
    words = f'<p dir="auto">{escape(text.strip())}</p>' if text.strip() else "<p><em>None was given.</em></p>"
    return Part(f"<blockquote><strong>{escape(label)}</strong>{words}</blockquote>")


def folded(label: str, *parts: Part | str) -> Part:
    return Part(f"<details><summary>{escape(label)}</summary>{_joined(parts)}</details>")


def code(text: str) -> Part:
    return Part(f"<pre>{escape(text)}</pre>")


def references(citations: Citations) -> Part:
    """As a list, with their BibTeX folded away beneath it."""
    bibtex = folded("BibTeX", code(citations.to_bibtex())).html
    return Part(f'<div class="references">{citations._repr_html_()}{bibtex}</div>' if citations else "")


class Report:
    def __init__(self, title: str, subtitle: str, *parts: Part | str) -> None:
        self.title, self.subtitle, self.parts = title, subtitle, parts

    def to_html(self) -> str:
        style = (files("explorer.studies") / "report.css").read_text(encoding="utf-8")
        return (
            '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
            f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f"<title>{escape(self.title)}</title>\n<style>\n{style}</style>\n</head>\n<body>\n"
            f"<header><h1>{escape(self.title)}</h1><p>{escape(self.subtitle)}</p></header>\n"
            f"<main>\n{_joined(self.parts)}\n</main>\n<footer>bayes-explorer {__version__}</footer>\n</body>\n</html>\n"
        )

    def save(self, path: Destination | None) -> str:
        """The HTML, which is also written to any path."""
        if path is None:
            return self.to_html()
        format_of(path, ("html", "htm"))
        write_whole(path, html := self.to_html())
        return html
