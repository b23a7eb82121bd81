"""A lesson's Markdown as HTML. Formulas become MathML, because MathJax in a page collides with JupyterLab's own."""

import re
from html import escape
from typing import Any

import panel as pn

from explorer.core.course import CHAPTERS, steps_of
from explorer.core.lab import Lab
from explorer.core.registry import LABS
from explorer.errors import InputError
from explorer.ui.parts import style

MOST_LEADS = 3
#: A browser draws no proper root sign unless a mathematical font is installed.
ROOT = '<mrow><mo lspace="0" rspace="0">√</mo><mrow style="border-top: 1px solid; padding-top: 1px">'
SHEET = """
:host { font-size: 15px; line-height: 1.55; padding: 0 8px; }
p { margin: 0 0 10px; }
h2 { font-size: 17px; margin: 14px 0 6px; }
math { font-size: 1.1em; }
.math.block { margin: 8px 0 14px; }
nav { display: grid; grid-template-columns: max-content 1fr; gap: 4px 16px; margin: 16px 0 10px; padding-top: 12px;
      border-top: 1px solid var(--mui-palette-divider); }
nav ul { margin: 0; padding: 0; list-style: none; }
"""


def lesson_pane(lab: Lab, dark: bool = False) -> pn.pane.HTML:
    # Only a lab that is served under its own name has the others beside it.
    linked = (pn.state.app_url or "").endswith(f"/{lab.name}")
    return style.html(lesson_html(lab.lesson) + _way_on(lab, linked, "?theme=dark" * dark), SHEET)


def neighbours(lab: Lab) -> dict[str, list[str]]:
    """The names of the labs around this one on the path, under their headings."""
    steps = steps_of(CHAPTERS)
    if lab.name not in steps:
        return {"Read first": list(lab.after)}
    following = list(steps)[list(steps).index(lab.name) + 1 :][:1]
    later = [name for name, step in steps.items() if lab.name in step.after and name not in following]
    return {"Read first": list(steps[lab.name].after), "Next": following, "Also leads to": later[:MOST_LEADS]}


def _way_on(lab: Lab, linked: bool, query: str) -> str:
    def item(name: str) -> str:
        question = escape(LABS[name].question if name in LABS.targets else name)
        if linked:
            return f'<li><a href="./{escape(name)}{query}">{question}</a></li>'
        return f'<li>{question} <code class="muted">{escape(name)}</code></li>'

    rows = [f"<b>{title}</b><ul>{''.join(map(item, names))}</ul>" for title, names in neighbours(lab).items() if names]
    return f'<nav aria-label="Related labs">{"".join(rows)}</nav>' if rows else ""


def lesson_html(markdown: str) -> str:
    from latex2mathml.converter import convert
    from markdown_it import MarkdownIt
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    def formula(tex: str, options: dict[str, Any]) -> str:
        spaced = re.sub(r"\\(log|exp)\b(?!\s*(\(|\\left))", r"\g<0>\\,", tex)  # browsers would run "log p" together
        try:
            mathml = convert(spaced, display="block" if options["display_mode"] else "inline")
        except Exception as error:  # its errors have no common class
            raise InputError(f"The lesson's formula ${tex}$ cannot be read: {type(error).__name__}.") from None
        return mathml.replace("<msqrt>", ROOT).replace("</msqrt>", "</mrow></mrow>")

    return MarkdownIt().enable("table").use(dollarmath_plugin, renderer=formula).render(markdown)
