"""How a lab's page fits a tablet. The page sets variables by the window's size, and the sheets of its parts read them.

Heights go by the window and never by the text, so that the plots hold still while figures and verdicts change.
"""

NARROW = "@media (max-width: 1279px)"
UPRIGHT = "@media (min-width: 600px) and (max-width: 1099px) and (orientation: portrait)"

#: Held upright, a tablet has the controls in columns under the plots, where a hand on a slider hides nothing.
PAGE = {
    NARROW: {
        "--readouts-width": "100%",
        "--readouts-side": "flex-start",
        "--toolbar-padding": "8px",
        "--plot-type": "0.85",
        "--status-height": "48px",
        "& .title": {"fontSize": "1.05rem"},
        "& .site": {"fontSize": "0.9rem", "whiteSpace": "nowrap"},
    },
    UPRIGHT: {
        "--settings-display": "block",
        "flexDirection": "column-reverse",
        "& > nav, & .MuiDrawer-root": {"width": "100%", "height": "auto"},
        "& .MuiDrawer-root .sidebar": {"width": "100%", "height": "auto", "maxHeight": "30vh", "borderRight": 0},
        "& .sidebar[style*=hidden], & .sidebar > .MuiToolbar-root": {"display": "none"},
        "& main": {"width": "100%", "marginLeft": 0, "minHeight": 0, "flexBasis": 0},
    },
}

#: With no room for its words, a link keeps its icon, and its name for screen readers.
HEADER_LINK = {
    "color": "#fff",
    "fontSize": "0.85rem",
    "whiteSpace": "nowrap",
    NARROW: {
        "fontSize": 0,
        "minWidth": "36px",
        "& .MuiButton-startIcon": {"margin": 0},
        "& .MuiIcon-root": {"fontSize": "20px !important"},
    },
}

TOOLBAR = """
:host { flex: none !important; flex-wrap: wrap; row-gap: 4px; min-height: 50px; padding-top: var(--toolbar-padding); }
"""
READOUTS = ":host { flex: 1 1 var(--readouts-width, 0%) !important; }"
STATUS = """
:host { height: calc(var(--status-height, 32px) * var(--type-scale, 1)); flex: none !important; overflow: auto;
        align-content: center; }
"""
SETTINGS = f"""{UPRIGHT} {{
  :host {{ display: var(--settings-display, flex); columns: 3; column-gap: 28px; padding-top: 6px; }}
}}"""
KNOBS = ":host { display: var(--settings-display, flex); } :host > * { break-inside: avoid; }"
