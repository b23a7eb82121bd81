"""Colours by role. Plots hold role numbers, so a change of theme only swaps the palette."""

import numpy as np

# Okabe and Ito's colours, then three of Tol's: all stay distinct for colour-blind readers.
_LIGHT = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#999933", "#332288", "#882255", "#44AA99"]
_DARK = ["#4DA3E8", "#F0B030", "#26BF94", "#E08CBB", "#A6DBF7", "#F0762B", "#C9C94F", "#9A8CF0", "#D1548F", "#7DD6C6"]
#: Thin strokes need more contrast than marks do, so some colours are written in a stronger shade.
_STRONGER = {
    "#E69F00": "#A36600", "#009E73": "#00825F", "#CC79A7": "#B04F86", "#56B4E9": "#177AAB", "#D55E00": "#C25400",
    "#999933": "#77771F", "#44AA99": "#287D6F", "#D1548F": "#DE6AA1",
}  # fmt: skip

BLUE, ORANGE, GREEN = range(3)
RED = 5
INK, MUTED, FAINT = range(len(_LIGHT), len(_LIGHT) + 3)
#: For rasters alone: black to white in either theme, so that a photograph never turns into its negative.
GREY = FAINT + 1
SHADES = 64


def palette(dark: bool = False) -> list[str]:
    return [*_DARK, "#E8ECF2", "#939DAD", "#444E5F"] if dark else [*_LIGHT, "#1C2430", "#6B7585", "#CAD0D9"]


def word_palette(dark: bool = False) -> list[str]:
    return [_STRONGER.get(colour, colour) for colour in palette(dark)]


def shaded_palette(dark: bool = False) -> list[str]:
    """Each role at `SHADES` opacities from clear to solid, and then the greys."""
    levels = [f"{round(255 * shade / (SHADES - 1)):02X}" for shade in range(SHADES)]
    return [colour + level for colour in palette(dark) for level in levels] + [f"#{level * 3}FF" for level in levels]


def series_colours(count: int) -> np.ndarray:
    """The roles of `count` components, chains or estimators. They repeat after ten."""
    return np.arange(count) % len(_LIGHT)
