"""The widget for a setting, derived from its declaration."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from typing import Any

import panel as pn
import panel_material_ui as pmui
import param

from explorer.core.registry import METHODS
from explorer.core.settings import Count, Positive, Settings, to_text
from explorer.errors import InputError
from explorer.plots.panels import round_step
from explorer.ui.parts import style
from explorer.ui.parts.help import MARK, helped
from explorer.ui.running.chosen import title_of
from explorer.ui.running.links import from_browser

# Twenty round numbers to each power of ten, evenly spaced in their logarithms.
DECADE = (1, 1.1, 1.25, 1.4, 1.6, 1.8, 2, 2.2, 2.5, 2.8, 3.2, 3.6, 4, 4.5, 5, 5.6, 6.3, 7, 8, 9)
MOST_STOPS, MOST_TICK_BOXES = 100, 16
ANSWERS = {None: "auto", True: "yes", False: "no"}

SMALL_AND_WIDE = {"size": "small", "sizing_mode": "stretch_width"}
FIELD = SMALL_AND_WIDE | {"margin": (7, 0)}
MOST_TYPED = 600
#: A choice of dozens of columns scrolls, instead of pushing everything else off the page.
FEW_CHIPS = {"& .MuiSelect-select > div": {"maxHeight": "126px", "overflowY": "auto"}}
STILL = {"& .MuiSlider-thumb, & .MuiSlider-track": {"transition": "none"}}  # gliding would delay the plots
FAINT = {"opacity": 0.45, "padding": "3px", "&:hover, &:focus-visible": {"opacity": 1}}
SNUG = {
    "& .MuiCheckbox-root": {"padding": "3px"},
    "& .MuiFormControlLabel-root": {"margin": "0 10px 0 -3px"},
    "& .MuiFormGroup-root": {"flexWrap": "wrap"},
}

#: Runs an action on the session, shows any refusal, and brings the page up to date.
Attempt = Callable[[Callable[[], Any]], None]
#: Does slow work off the server's loop, and then calls back with a function that gives its outcome or raises.
Errand = Callable[[Callable[[], Any], Callable[[Callable[[], Any]], None]], None]
#: Called with a function that reads the new value, and whether it came from a slider.
OnChange = Callable[[Callable[[], Any], bool], None]


# A notebook learns of widget classes as it draws its first view, so none can wait in a module that loads on use.
class Slider(pmui.DiscreteSlider):
    _debounce = 0  # Panel would otherwise sit on every movement for 50 ms


class TickBoxes(pmui.CheckBoxGroup):
    _debounce = 0


class Box(pmui.TextInput):
    """`value` would follow only once the box is left, which can reach the server after a click on Start."""

    _debounce = 0

    def __init__(self, label: str, text: object = "", **options: Any) -> None:
        super().__init__(label=label, max_length=MOST_TYPED, **FIELD, **options)
        self.put(text)

    def put(self, text: object) -> None:
        self.value = str(text)
        self.param.trigger("value")  # which replaces whatever is being typed, even if `value` was this already

    @property
    def text(self) -> str:
        return self.value_input[:MOST_TYPED]


def _few(parameter: param.ListSelector) -> bool:
    return len(parameter.objects) <= MOST_TICK_BOXES


def help_of(parameter: param.Parameter) -> dict[str, str]:
    """As a widget's `styles`. Any options that are methods explain themselves."""
    options, kinds = getattr(parameter, "objects", ()), {}
    if parameter.name == "entrants":
        kinds = {name: METHODS[name] for name in options if name in METHODS.targets}
    elif options and parameter.name in ("left", "right"):
        from explorer.samplers.pairing.method import ENTRANTS, kernel_named

        kinds = {name: kernel_named(name) for name in options if name in ENTRANTS}
    return helped(parameter.doc or "", {name: kind.description() for name, kind in kinds.items()})


def stops(parameter: param.Number) -> list[float]:
    """The values on a setting's slider."""
    low, high = parameter.softbounds
    if isinstance(parameter, Positive | Count):
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        values = [float(f"{step}e{power}") for power in powers for step in DECADE]
    else:
        step = round_step((high - low) / MOST_STOPS or 1)
        multiples = range(math.floor(low / step), math.ceil(high / step) + 1)
        values = [low, high, *(float(f"{step * multiple:.12g}") for multiple in multiples)]
    kind = round if isinstance(parameter, param.Integer) else float
    zero = [0] if isinstance(parameter, Positive) and parameter.bounds[0] == 0 and parameter.inclusive_bounds[0] else []
    return sorted({kind(value) for value in zero + [value for value in values if low <= value <= high]})


class Listener:
    """Hears what the user does to widgets, but not what the page does to them inside `muted`."""

    def __init__(self) -> None:
        self._muted = False

    def listen(self, widget: Any, handler: Callable[[Any], Any], name: str = "value") -> None:
        widget.param.watch(lambda event: None if self._muted else handler(event.new), name)

    @contextmanager
    def muted(self) -> Iterator[None]:
        self._muted = True
        try:
            yield
        finally:
            self._muted = False


class Control(Listener):
    """One setting's widget. Its `parts` are that, after any icon for a sweep, which lies over a slider's label."""

    def __init__(
        self, parameter: param.Parameter, value: Any, on_change: OnChange, sweep: Callable[[], None] | None = None
    ) -> None:
        super().__init__()
        self.parameter = parameter
        common = {"label": parameter.label, "styles": help_of(parameter), "stylesheets": [MARK]} | SMALL_AND_WIDE
        if isinstance(parameter, param.ListSelector) and parameter.name == "summaries" and _few(parameter):
            names, ticked = list(parameter.objects), list(value or parameter.objects)
            self.widget = TickBoxes(options=names, value=ticked, inline=True, sx=SNUG, margin=(4, 0), **common)
        elif isinstance(parameter, param.ListSelector):
            common["visual_size"] = common.pop("size")
            self.widget = pmui.MultiChoice(options=list(parameter.objects), value=value or [], margin=(8, 0), **common)
        elif isinstance(parameter, param.Selector):
            self.widget = pmui.Select(options=list(parameter.objects), value=value, margin=(8, 0), **common)
        elif isinstance(parameter, param.Boolean) and parameter.allow_None:
            self.widget = pmui.Select(options=list(ANSWERS.values()), value=ANSWERS[value], margin=(8, 0), **common)
        elif isinstance(parameter, param.Boolean):
            self.widget = pmui.Switch(value=value, margin=(6, 8), **common)
        elif getattr(parameter, "softbounds", None):
            options = self._options(value)
            self.widget = Slider(options=options, value=value, tooltips=False, sx=STILL, margin=(2, 0), **common)
        else:
            self.widget = pmui.TextInput(value=self._text(value), placeholder="auto", margin=(8, 0), **common)
        self.listen(self.widget, lambda _: on_change(self._read, isinstance(self.widget, Slider)))
        icons = [_sweep_icon(parameter.label, sweep)] if sweep and isinstance(self.widget, Slider) else []
        self.parts = [*icons, self.widget]

    def show(self, value: Any) -> None:
        with self.muted():
            if isinstance(self.widget, pmui.TextInput):
                self.widget.value = self._text(value)
            elif isinstance(self.widget, TickBoxes):
                self.widget.value = list(value or self.parameter.objects)
            elif self._answers:
                self.widget.value = ANSWERS[value]
            elif isinstance(self.widget, pmui.MultiChoice):
                self.widget.value = list(value or ())
            elif isinstance(self.widget, Slider) and value not in self.widget.values:
                self.widget.param.update(options=self._options(value), value=value)
            else:
                self.widget.value = value

    def _read(self) -> Any:
        value = self.widget.value
        if isinstance(self.widget, TickBoxes):
            if not value:
                raise InputError("Keep at least one summary. Tick the new one before clearing the old.")
            return [option for option in self.parameter.objects if option in value]
        if isinstance(self.widget, pmui.MultiChoice) and self.parameter.allow_None:
            return value or None
        typed = isinstance(self.widget, pmui.TextInput) or self._answers
        return from_browser(self.parameter, value) if typed else value

    @property
    def _answers(self) -> bool:
        """Whether it is a menu of auto, yes and no."""
        return isinstance(self.parameter, param.Boolean) and self.parameter.allow_None

    def _options(self, value: Any) -> dict[str, Any]:
        numbers = sorted({*stops(self.parameter), value} - {None})
        return ({"auto": None} if self.parameter.allow_None else {}) | {
            f"{number:,.10g}" if number >= 10_000 else f"{number:.10g}": number for number in numbers
        }

    @staticmethod
    def _text(value: Any) -> str:
        return "" if value is None else to_text(value)


def _sweep_icon(label: str, sweep: Callable[[], None]) -> pmui.IconButton:
    return pmui.IconButton(
        icon="stacked_line_chart", description=f"Sweep this: {label}", icon_size="15px", size="small", color="default",
        on_click=lambda _: sweep(), align="end", height=0, width=22, margin=0, sx=FAINT,
        styles={"z-index": "1", "margin-left": "auto", "break-after": "avoid"},
    )  # fmt: skip


class Chooser(Listener):
    """A choice of problem or method, as buttons or a menu, which is hidden while there is only one.

    Each choice has its description for help, and `about` gives that of the chosen one. `most` is how many there
    can be: a widget that would never show is not worth its time to build.
    """

    def __init__(self, label: str, most: int, buttons: bool, on_choice: Callable[[str], None]) -> None:
        super().__init__()
        kind, margin = (pmui.RadioButtonGroup, (4, 0, 8, 0)) if buttons else (pmui.Select, (10, 0, 6, 0))
        self._label, self.about = label, style.html(margin=(0, 0, 4, 0))
        self.widget = kind(label=label, margin=margin, **SMALL_AND_WIDE) if most > 1 else None
        self.parts = [self.widget, self.about] if self.widget else [self.about]
        if self.widget:
            self.listen(self.widget, on_choice)

    def show(self, choices: Sequence[Settings], chosen: Settings) -> None:
        names = [title_of(each) for each in choices]
        options = {
            name if names.count(name) == 1 else f"{name} ({each.key})": each.key
            for name, each in zip(names, choices, strict=True)
        }
        helps = helped("", {name: each.description() for name, each in zip(options, choices, strict=True)})
        if self.widget:
            with self.muted():
                self.widget.param.update(options=options, value=chosen.key, visible=len(options) > 1, styles=helps)
        name = f"<b>{self._label}:</b> " * (len(options) == 1)
        text = "" if chosen.key == "model" else chosen.description()  # a user's model has none of its own
        self.about.param.update(object=f'<div class="muted small">{name}{escape(text)}</div>', visible=bool(text))


def button(label: str, on_click: Callable[[], Any], **options: Any) -> pmui.Button:
    defaults = {"variant": "text", "size": "small", "margin": (0, 2), "align": "center", "disable_elevation": True}
    return pmui.Button(label=label, on_click=lambda _: on_click(), **(defaults | options))


def script_box() -> tuple[pn.pane.HTML, pmui.Button]:
    """A pane whose one tag is a script, and a button that copies that."""
    code = style.html()
    copy = button("Copy", lambda: None, icon="content_copy", variant="contained", align="end", margin=(8, 0))
    copy.js_on_click(args={"pane": code}, code="navigator.clipboard.writeText(pane.tags[0])")
    if pn.state.curdoc and pn.state.curdoc.session_context:  # Panel's registry would keep the whole page alive
        pn.state.on_session_destroyed(lambda _: pn.links.Callback.registry.pop(copy, None))
    return code, copy


def dialog(title: str, *contents: Any, width: str = "md") -> pmui.Dialog:
    options = {"close_on_click": True, "show_close_button": True, "title_variant": "h6", "width_option": width}
    flat = {"& .MuiPaper-root": {"backgroundImage": "none"}}  # the dark theme's grey wash leaves labels in black boxes
    flat |= {"& [aria-label=close]": {"color": "text.secondary"}}
    return pmui.Dialog(*contents, title=title, sx=flat, sizing_mode="stretch_width", height=0, margin=0, **options)


def empty_dialog(title: str, width: str) -> pmui.Dialog:
    """Fill its one column later. Panel skips a notebook's hooks for what joins a dialog itself, and so goes online."""
    return dialog(title, pn.Column(sizing_mode="stretch_width", margin=0), width=width)


def when_opened(*dialogs: pmui.Dialog) -> pn.Column:
    """A place that each dialog joins as it first opens. Most never do, and would only make the page dearer to build."""
    place = pn.Column(sizing_mode="stretch_width", height=0, margin=0)
    for each in dialogs:
        each.param.watch(lambda event: None if event.obj in place else place.append(event.obj), "open")
    return place


def tab_menu(names: list[str], on_choice: Callable[[str], None], **options: Any) -> pmui.TabMenu:
    compact = {"minHeight": "34px", "& .MuiTab-root": {"minHeight": "34px", "padding": "4px 14px", "minWidth": 0}}
    menu = pmui.TabMenu(items=names, active=0, sx=compact, sizing_mode="stretch_width", **options)
    menu.param.watch(lambda _: None if menu.active is None else on_choice(menu.items[menu.active]), "active")
    return menu
