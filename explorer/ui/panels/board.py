"""The plots: one lead, a few in support, and the rest in tabs. Only those on show are computed and sent."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from html import escape

import panel as pn
import panel_material_ui as pmui
from bokeh.events import Tap

from explorer.core.lab import Lab
from explorer.core.plotting import Listed, plot_class, plot_name
from explorer.core.result import Result
from explorer.errors import unknown
from explorer.plots.live import LiveFigure
from explorer.plots.plot import Frame, Plot, message
from explorer.ui.content.hiding import frame_of
from explorer.ui.parts import style
from explorer.ui.parts.widgets import tab_menu

SUMMARY = "Summary"
SUPPORTS, DRAWN_IN_TURN = 3, 2
HOLDER = {"min-height": "0"}
BEFORE_ANY_DRAWS = ("marginals", "prediction")

Picture = dict[Listed, Frame]
#: Offers a plot a click at (x, y), and says whether the plot had a use for it.
OnClick = Callable[[Plot, float, float], bool]

RENDERER = ThreadPoolExecutor(1, thread_name_prefix="explorer-renderer")


class Card:
    """A live plot under its caption. Its figure renders while the browser loads, and joins with its first frame."""

    def __init__(
        self, name: Listed, titled: bool, enlarge: Callable[[], None], on_click: OnClick, redraw: Callable[[], None]
    ) -> None:
        self.plot = plot = plot_class(name)()
        self._enlarge, self._on_click, self._redraw = enlarge, on_click, redraw
        self._frame: Frame | None = None
        self._pinned: Frame | None = None
        self._manner = False, False
        title = f"<b>{escape(plot.title)}</b>" if titled else ""
        caption = f'<div class="muted small">{escape(plot.caption)}</div>'
        self.enlarge = pmui.IconButton(
            icon="open_in_full",
            description=f"Enlarge or restore: {plot.title}",
            icon_size="15px",
            size="small",
            color="default",
            margin=0,
            on_click=lambda _: enlarge(),
            styles={"position": "absolute", "top": "2px", "right": "2px", "z-index": "1"},
        )
        self._holder = pn.Column(sizing_mode="stretch_both", margin=(0, 2, 4, 2), styles=HOLDER)
        self.panel = pn.Column(
            style.html(title + caption, margin=(6, 12 if titled else 30, 0, 12)),
            self._holder,
            self.enlarge,
            sizing_mode="stretch_both",
            styles=(style.CARD if titled else {"min-height": "0"}) | {"position": "relative", "flex": "1 1 0"},
        )

    @cached_property
    def rendering(self) -> Future[LiveFigure]:
        return RENDERER.submit(LiveFigure, self.plot)

    def shows(self, frame: Frame, pinned: Frame | None, hold_axes: bool, dark: bool) -> bool:
        return pinned is self._pinned and (hold_axes, dark) == self._manner and frame.looks_like(self._frame)

    def show(self, frame: Frame, pinned: Frame | None, hold_axes: bool, dark: bool) -> None:
        self._frame, self._pinned, self._manner = frame, pinned, (hold_axes, dark)
        live = self.rendering.result()
        live.show(frame, pinned, hold_axes, dark)
        self._holder.styles = HOLDER | {"opacity": "1"}  # a browser keeps any style that is only left out
        if not self._holder.objects:
            live.on_reshape = self._redraw
            live.figure.on_event(Tap, self._tapped)
            live.figure.html_attributes = {"role": "img", "aria-label": f"Plot: {self.plot.title}. {self.plot.caption}"}
            self._holder.append(pn.pane.Bokeh(live.figure, sizing_mode="stretch_both", margin=0))

    def veil(self) -> None:
        """Until its next frame."""
        self._frame = None
        self._holder.styles = HOLDER | {"opacity": "0"}

    def _tapped(self, tap: Tap) -> None:
        if tap.x is None or tap.y is None or not self._on_click(self.plot, tap.x, tap.y):
            self._enlarge()


class Board:
    """`redraw` asks for a new picture, when other plots come on show. `footer` goes under the lead plot."""

    def __init__(self, lab: Lab, redraw: Callable[[], None], on_click: OnClick, footer: Sequence[pn.Row]) -> None:
        self._redraw, self._lab, self._on_click, self._footer = redraw, lab, on_click, footer
        self.supports = self._beneath = list(lab.plots[1 : 1 + SUPPORTS])
        #: In large type there is room for one plot, so the supports are tabs too.
        self.large = False
        #: Whether the exact answer is.
        self.hidden = False
        #: A plot may remember what it drew, so there is one of each for while the exact answer is hidden.
        self._plots: dict[tuple[Listed, bool], Plot] = {}
        self.tab: Listed = lab.plots[0]
        self._chosen_tab = self.tab  # to come back to, when it can be drawn again
        self._drawable: list[Listed] | None = None
        self.enlarged: Listed | None = None
        self.dark = False
        self.pinned: Result | None = None
        self._pinned_frames: Picture = {}
        self._tabs: dict[str, Listed] = {}
        self._turn, self._drawn_in = 0, dict[Listed, int]()
        self._footer_wanted = True
        self._reminder: threading.Timer | None = None
        self.cards: dict[Listed, Card] = {}
        self.summary = style.html(
            sizing_mode="stretch_both", margin=(8, 14), visible=False, styles={"overflow": "auto", "flex": "1 1 0"}
        )
        self.menu = tab_menu([], self._turn_to, variant="scrollable", margin=(0, 8), styles={"min-width": "0"})
        self.lead = pn.Column(
            self.menu,
            self.summary,
            self._card(self.tab).panel,
            *footer,
            sizing_mode="stretch_both",
            styles=style.CARD | {"flex": f"{lab.lead_height} 1 0"},
        )
        self.row = pn.Row(
            *(self._card(name).panel for name in self.supports),
            sizing_mode="stretch_both",
            styles={"flex": "1 1 0", "gap": "8px", "min-height": "0"},
        )
        self.panel = pn.Column(
            self.lead, self.row, sizing_mode="stretch_both", styles={"gap": "8px", "min-height": "0"}
        )
        self.showing = [self.tab, *self.supports]

    def render_ahead(self) -> None:
        for card in self.cards.values():
            _ = card.rendering

    def offer(self, drawable: list[Listed]) -> None:
        """Keep only the tabs and supports that the present problem and method can draw."""
        if drawable != self._drawable:
            self._drawable = drawable
            self._list_tabs(None)

    def _list_tabs(self, enlarged: Listed | None) -> None:
        drawable = self._drawable or []
        names = [name for name in drawable if name not in self._beneath]
        if self.large:  # the first tab stays first, whether or not it is the lab's first plot
            names[1:1] = [name for name in self._beneath if name in drawable]
        self._tabs = {plot_class(name).title: name for name in names} | {SUMMARY: SUMMARY}
        tabs = list(self._tabs.values())
        self._arrange(self._chosen_tab if self._chosen_tab in tabs else tabs[0], enlarged)
        if self.menu.items != list(self._tabs):  # until it has them, it refuses a place beyond its old items
            self.menu.param.update(items=list(self._tabs), active=None)
        self.menu.active = tabs.index(self.tab)

    @property
    def featured(self) -> str:
        """The name of the plot on show, unless it is the first tab."""
        plot = self.enlarged or self.tab
        return "" if plot == next(iter(self._tabs.values()), plot) else plot_name(plot)

    def feature(self, name: str, enlarged: bool) -> None:
        """The inverse of `featured`. A support is always enlarged."""
        plots = {plot_name(plot): plot for plot in (*self._tabs.values(), *(self._drawable or ()))}
        if name and name not in plots:
            raise unknown("plot", name[:40], plots)
        self._chosen_tab = plot = plots[name or next(iter(plots))]
        self._list_tabs(plot if plot in self.supports or (enlarged and plot != SUMMARY) else None)

    def set_large(self, large: bool) -> None:
        if large != self.large:
            self.large, self._chosen_tab = large, self.enlarged or self.tab
            self.supports = [] if large else self._beneath
            moved = [self.cards.pop(name).panel for name in self._beneath if name in self.cards]
            self.lead.objects = [part for part in self.lead.objects if part not in moved]
            self.row.objects = [self._card(name).panel for name in self.supports]
            self._list_tabs(None)

    def hide_exact(self, hidden: bool) -> None:
        if hidden != self.hidden:
            self.hidden, self._pinned_frames = hidden, {}
            for name in self.cards.keys() - self.showing if hidden else ():
                self.cards[name].veil()  # it would flash its last picture, answer and all, as it came on show
            self._redraw()

    def _frame(self, name: Listed, result: Result) -> Frame:
        hidden = self.hidden
        if (name, hidden) not in self._plots:
            self._plots[name, hidden] = plot_class(name)()
        plot = self._plots[name, hidden]
        if card := self.cards.get(name):
            plot.aspect = card.plot.aspect
        return frame_of(plot, result, hidden)

    def picture(self, result: Result) -> Picture:
        """The frames of the plots on show. This runs on the worker's thread."""
        possible = self._lab.drawable(result.problem, result.method)
        picture = {name: self._frame(name, result) for name in self.showing if name in possible}
        if not result.steps:  # a slow model, which has yet to be started
            picture |= {name: message("", "", "No draws yet") for name in picture if name not in BEFORE_ANY_DRAWS}
        if self._reminder:
            self._reminder.cancel()
        if wait := max((frame.again_in for frame in picture.values()), default=0):
            self._reminder = threading.Timer(wait, self._redraw)
            self._reminder.daemon = True
            self._reminder.start()
        return picture

    def is_blank(self, picture: Picture) -> bool:
        """Whether the lead plot has nothing to draw."""
        return self.tab in picture and picture[self.tab].blank

    def show_footer(self, wanted: bool) -> None:
        self._footer_wanted = wanted
        for row in self._footer:
            row.visible = wanted and self.tab != SUMMARY

    def show(self, picture: Picture, hold_axes: bool, in_turn: bool) -> None:
        """`in_turn` draws just two of the plots that have changed, the lead first, which halves the browser's work."""
        names = [name for name in picture if name in self.cards]
        ghosts = self._lab.drawable(self.pinned.problem, self.pinned.method) if self.pinned else []
        for name in names:
            if self.pinned and self.cards[name].plot.ghost and name in ghosts and name not in self._pinned_frames:
                self._pinned_frames[name] = self._frame(name, self.pinned)
        wanted = {name: (picture[name], self._pinned_frames.get(name), hold_axes, self.dark) for name in names}
        if in_turn:
            names[1:] = sorted(names[1:], key=lambda name: self._drawn_in.get(name, 0))
            names = [name for name in names if not self.cards[name].shows(*wanted[name])][:DRAWN_IN_TURN]
        self._turn += 1
        for name in names:
            self.cards[name].show(*wanted[name])
            self._drawn_in[name] = self._turn

    def pin(self, result: Result | None) -> None:
        self.pinned, self._pinned_frames = result, {}
        self._redraw()

    def set_theme(self, dark: bool) -> None:
        self.dark = dark
        self._redraw()

    def _turn_to(self, title: str) -> None:
        if (tab := self._tabs[title]) != self.tab:
            self._chosen_tab = tab
            self._arrange(tab, self.enlarged and tab)

    def _card(self, name: Listed) -> Card:
        if name not in self.cards:
            self.cards[name] = Card(
                name,
                name in self.supports,
                lambda: self._arrange(self.tab, None if self.enlarged else name),
                self._on_click,
                self._redraw,
            )
        return self.cards[name]

    def _arrange(self, tab: Listed, enlarged: Listed | None) -> None:
        enlarged = None if self.large else enlarged
        self.tab, self.enlarged = tab, enlarged
        if tab != SUMMARY and tab not in self.cards:
            self.lead.insert(1, self._card(tab).panel)
        on_show = [enlarged] if enlarged else [tab, *(name for name in self.supports if name in (self._drawable or ()))]
        self.showing = [name for name in on_show if name != SUMMARY]
        for name, card in self.cards.items():
            card.panel.visible = name in on_show
            icon = "close_fullscreen" if name == enlarged else "open_in_full"
            card.enlarge.param.update(icon=icon, visible=not self.large)
        self.summary.visible = tab == SUMMARY
        self.show_footer(self._footer_wanted)
        self.lead.visible, self.row.visible = tab in on_show, bool(set(self.supports) & set(on_show))
        self._redraw()
