"""A lesson's Markdown as HTML. Formulas become MathML, because MathJax in a page collides with JupyterLab's own."""

import re
from typing import Any

import panel as pn

from explorer.errors import InputError
from explorer.ui import style

SHEET = """
:host { font-size: 15px; line-height: 1.55; padding: 0 8px; }
p { margin: 0 0 10px; }
h2 { font-size: 17px; margin: 14px 0 6px; }
math { font-size: 1.1em; }
.math.block { margin: 8px 0 14px; }
"""


def lesson_pane(markdown: str) -> pn.pane.HTML:
    return style.html(lesson_html(markdown), SHEET)


def lesson_html(markdown: str) -> str:
    from latex2mathml.converter import convert
    from markdown_it import MarkdownIt
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    def formula(tex: str, options: dict[str, Any]) -> str:
        spaced = re.sub(r"\\(log|exp)\b(?!\s*(\(|\\left))", r"\g<0>\\,", tex)  # browsers would run "log p" together
        try:
            return convert(spaced, display="block" if options["display_mode"] else "inline")
        except Exception as error:  # its errors have no common class
            raise InputError(f"The lesson's formula ${tex}$ cannot be read: {type(error).__name__}.") from None

    return MarkdownIt().enable("table").use(dollarmath_plugin, renderer=formula).render(markdown)
