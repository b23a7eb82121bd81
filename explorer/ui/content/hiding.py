"""Keeping the exact answer, and a simulation's truth, out of sight until a lecturer reveals them.

A plot is given a result that knows no exact evidence. Its frame then loses the layers that the plot lists, and any
words that name the answer. Readouts, tables and sentences are recognised by their words too.
"""

import re
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from explorer.core.answer import Answer, Printout
from explorer.core.result import Result
from explorer.errors import InputError
from explorer.plots.layers import Marks
from explorer.plots.picture import Picture
from explorer.plots.plot import Frame, Plot

if TYPE_CHECKING:
    import pandas as pd

HIDDEN = "hidden"
NOTICE = "The exact answer is hidden."
WITHHELD = "The verdict waits for the reveal. No other check has failed."

_NAMED = re.compile(r"\b(exact(?! match)|truth|true)\b", re.IGNORECASE)
#: Among short labels, a limit or a known value is an exact answer too, and so is the criteria's yardstick.
_LABELLED = re.compile(rf"{_NAMED.pattern}|\b(limit(ing)?|infinite|known)\b|^evidence$|, and d/2$", re.IGNORECASE)
_DASHED_KEY = re.compile(r"╍|- -")
_APPENDED = re.compile(r", exact \S+$| ★$")


def unknowing(result: Result) -> Result:
    """The result as if its problem had no exact answer. It shares the draws and their summary."""
    result = copy(result)
    vars(result).pop("_doubts", None)  # one of them may be that the evidence is wrong
    result.exact = None
    result.doubts, result.remarks = _censored(result.doubts), _censored(result.remarks)
    return result


def unvouched(result: Result) -> Result:
    """For a verdict. A wrong run must get no praise, and so neither can a right one, or its tick would tell."""
    result = unknowing(result)
    if result.verdict.trusted:
        result.assurance = WITHHELD
    return result


def frame_of(plot: Plot, result: Result, hidden: bool) -> Frame:
    return hidden_frame(plot, result) if hidden else plot.frame(result)


def hidden_frame(plot: Plot, result: Result) -> Frame:
    """A plot may remember what it drew, so give this one that is used for nothing else."""
    frame = plot.frame(unknowing(result))
    lost = set(frame.marks) & set(plot.exact_layers)
    kept = {}
    for name, marks in frame.marks.items():
        wanted = np.ones(len(marks["color"]), bool)
        if (part := plot.exact_parts.get(name)) is not None:
            wanted[part if isinstance(part, slice) else marks["color"] == part] = False
        if "text" in marks and name != "message":
            keyed = [bool(lost and _DASHED_KEY.search(text)) for text in marks["text"]]
            marks = marks | {"text": [_APPENDED.sub("", text) for text in marks["text"]]}
            wanted &= ~(np.array(keyed, bool) | np.array([bool(_NAMED.search(text)) for text in marks["text"]], bool))
        if name not in lost:
            kept[name] = marks if wanted.all() else _only(marks, wanted)
    panels = tuple(replace(panel, title="".join(_censored([_APPENDED.sub("", panel.title)]))) for panel in frame.panels)
    return replace(frame, marks=kept, panels=panels, note="".join(_censored([frame.note])))


def hidden_picture(plot: Plot, result: Result) -> Picture:
    """For a file. Some plots paint themselves afresh from the result, so this paints only what a page would show."""

    class Hidden(Plot):
        title, layers = plot.title, plot.layers

        def frame(self, _: Result) -> Frame:
            return hidden_frame(plot, result)

    return Picture(Hidden(), unknowing(result))


def refuse_if(hidden: bool, what: str) -> None:
    """For whatever cannot be had without the answer."""
    if hidden:
        raise InputError(f"{what} would give the exact answer away. Press Reveal answer first.")


def hidden_readouts(figures: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(label, HIDDEN if _LABELLED.search(label) else text) for label, text in figures]


class HiddenSummary(Answer):
    """A result's printout."""

    def __init__(self, result: Result) -> None:
        self._result = result

    def _printout(self) -> Printout:
        shown = unvouched(self._result)._printout()
        return shown._replace(
            heading=[shown.heading[0], *_censored(shown.heading[1:]), NOTICE],
            tables=[_hidden_table(table) for table in shown.tables],
            warnings=_censored(shown.warnings),
            asides=[(title, _hidden_table(table), "".join(_censored([end]))) for title, table, end in shown.asides],
        )


def _only(marks: Marks, wanted: np.ndarray) -> Marks:
    places = np.flatnonzero(wanted)
    return {
        name: column[places] if isinstance(column, np.ndarray) else [column[place] for place in places]
        for name, column in marks.items()
    }


def _censored(passages: Iterable[str]) -> list[str]:
    """Each ends before its first sentence that names the answer, since those that follow may go on about it."""
    kept = []
    for passage in passages:
        if found := _NAMED.search(passage):
            passage = passage[: passage.rfind(". ", 0, found.start()) + 1]
        kept += [passage] * bool(passage)
    return kept


def _hidden_table(table: "pd.DataFrame") -> "pd.DataFrame":
    rows, columns = ([bool(_LABELLED.search(str(name))) for name in names] for names in (table.index, table.columns))
    return table.astype(object).mask(np.logical_or.outer(np.array(rows, bool), np.array(columns, bool)), HIDDEN)
