"""The look of the pages. Colours are Material's CSS variables, so that they follow the theme."""

from html import escape
from typing import Any

import panel as pn

from explorer.ui.parts import fitting

#: Tabs with no room fold their names onto two lines before they scroll.
FOLDING = {"flexShrink": 1, "minWidth": "min-content !important", "lineHeight": 1.1}
#: An upload button's focus is on a hidden input inside it.
FOCUSED = "&.Mui-focusVisible, &:has(> input[type=file]:focus-visible)"
FOCUS_RING = {"outline": "2px solid currentColor", "outlineOffset": "-3px"}
#: Under a finger, Material's sliders would grow too tall for a lab's knobs to fit a tablet.
SLIDER = {
    "root": {"@media (pointer: coarse)": {"padding": "14px 0"}},
    "thumb": {"&.Mui-focusVisible": FOCUS_RING | {"outlineOffset": "2px"}},
}


def _theme(primary: str, page: str, paper: str, ink: str, muted: str) -> dict[str, Any]:
    return {
        "palette": {
            "primary": {"main": primary},
            "background": {"default": page, "paper": paper},
            "text": {"primary": ink, "secondary": muted},
        },
        "shape": {"borderRadius": 8},
        "typography": {"fontSize": 12.5, "button": {"textTransform": "none"}},
        "components": {
            "MuiIcon": {"styleOverrides": {"root": {"fontFamily": "Material Icons", "lineHeight": 1}}},
            "MuiButtonBase": {"styleOverrides": {"root": {FOCUSED: FOCUS_RING}}},
            "MuiSlider": {"styleOverrides": SLIDER},
            "MuiChip": {"styleOverrides": {"root": {"height": 22, "& .MuiChip-deleteIcon": {"fontSize": 16}}}},
            "MuiSelect": {"styleOverrides": {"multiple": {"paddingTop": 9, "paddingBottom": 6}}},
            "MuiTab": {"styleOverrides": {"root": FOLDING}},
            "MuiToggleButton": {"styleOverrides": {"root": {"lineHeight": 1.1, "minHeight": 35, "padding": "3px 5px"}}},
        },
    }


THEME = {
    "light": _theme("#0B66A6", "#F3F5F8", "#FFFFFF", "#1C2430", "#5A6474"),
    "dark": _theme("#6CB4EE", "#10141B", "#1A202A", "#E8ECF2", "#9FA9B8"),
}

PAGE = {
    "& .header": {"backgroundColor": "#16324F", "backgroundImage": "none", "boxShadow": "none", "color": "#fff"},
    "& .MuiToolbar-root": {"minHeight": "48px", "height": "48px"},
    "& .title": {"fontSize": "1.2rem", "fontWeight": 700},
    "& .site": {"fontSize": "1rem", "fontWeight": 400, "opacity": 0.8},
    "& .separator": {"fontSize": "1rem"},
    # Material's spacers, which a screen reader would read
    "& .header [role=progressbar], & .MuiToolbar-root > h5": {"visibility": "hidden"},
    "& main": {"backgroundColor": "background.default"},
} | fitting.PAGE

CARD = {
    "background": "var(--mui-palette-background-paper)",
    "border": "1px solid var(--mui-palette-divider)",
    "border-radius": "10px",
    "min-width": "0",
    "min-height": "0",
}

SHEET = """
:host { color: var(--mui-palette-text-primary); font: 13px/1.4 Roboto, sans-serif; min-width: 0; break-inside: avoid; }
:host > div { zoom: var(--type-scale, 1); }
a { color: var(--mui-palette-primary-main); }
p { margin: 0 0 6px; }
.muted { color: var(--mui-palette-text-secondary); }
.small { font-size: 12px; }
.line { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.readouts { display: flex; flex-wrap: wrap; gap: 20px 18px; height: 38px; overflow: hidden;
            justify-content: var(--readouts-side, flex-end); }
.readouts b { display: block; font-size: 16px; line-height: 1.2; font-variant-numeric: tabular-nums; }
.status { display: flex; gap: 8px; align-items: baseline; line-height: 1.2; }
.status::before { content: "●"; flex: none; width: 14px; text-align: center; color: var(--mui-palette-text-secondary); }
.status.good::before { content: "✓"; font-weight: 700; color: var(--mui-palette-success-main); }
.status.doubt::before { content: "▲"; color: var(--mui-palette-warning-main); }
.status.error { color: var(--mui-palette-error-main); }
.status.error::before { content: "✕"; color: inherit; }
b:has(+ div.muted) { display: block; padding-right: 16px; }  /* a plot's title, beside its button */
.heading { margin-bottom: 3px; }
.wide th, .wide td { padding: 3px 8px; }
.spaced .status { margin-top: 8px; }
.invitation { max-width: 34em; margin: 190px auto 0; font-size: 15px; line-height: 1.5; }
.invitation p:first-child { font-size: 18px; font-weight: 700; color: var(--mui-palette-text-primary); }
.bar { height: 6px; margin-bottom: 6px; border-radius: 3px; background: var(--mui-palette-divider); }
.bar div { height: 100%; border-radius: 3px; background: var(--mui-palette-primary-main); }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 3px 14px; text-align: right; border-bottom: 1px solid var(--mui-palette-divider); }
pre { margin: 0; padding: 12px; border-radius: 8px; max-height: 50vh; overflow: auto; white-space: pre-wrap;
      overflow-wrap: anywhere; background: var(--mui-palette-action-hover); }
pre.brief { margin-top: 6px; padding: 6px 12px; max-height: 72px; font-size: 12px; }
"""


class _Markup(pn.pane.HTML):
    """Styled by our sheets alone. In a notebook, Panel would fetch its own from the web at every change of text."""

    def _process_param_change(self, params: dict[str, Any]) -> dict[str, Any]:
        properties = super()._process_param_change(params)
        return properties | ({"stylesheets": list(self.stylesheets)} if "stylesheets" in properties else {})


class _Announced(_Markup):
    """A screen reader reads out its changes. A role in the markup would be replaced along with the text."""

    def _get_model(self, *arguments: Any, **options: Any) -> Any:
        model = super()._get_model(*arguments, **options)
        model.html_attributes = {"aria-live": "polite", "aria-atomic": "true"}
        return model


def html(markup: str = "", *sheets: str, live: bool = False, **layout: Any) -> pn.pane.HTML:
    """A pane for markup of ours. Anything that came from a user must pass through `escape` first."""
    options = {"sizing_mode": "stretch_width", "margin": 0} | layout
    return (_Announced if live else _Markup)(markup, stylesheets=[SHEET, *sheets], disable_math=True, **options)


def paragraphs(*sentences: str, css: str = "") -> str:
    return "".join(f'<p class="{css}">{escape(sentence)}</p>' for sentence in sentences if sentence)


def status(text: str, kind: str = "") -> str:
    return f'<div class="status {kind}" role="status"><span>{escape(text)}</span></div>'


def progress(share: float, text: str) -> str:
    bar = (
        f'<div class="bar" role="progressbar" aria-valuenow="{100 * share:.0f}"><div style="width: {share:.1%}"></div>'
    )
    return f"{bar}</div>{paragraphs(text, css='muted small')}"
