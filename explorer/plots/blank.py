"""An empty Bokeh figure for some layers. HoloViews takes 0.25 s over a figure, so it styles each layer once."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from bokeh.core.property.vectorization import Field
from bokeh.models import (
    AllIndices,
    CDSView,
    ColorMapper,
    ColumnDataSource,
    GlyphRenderer,
    Range1d,
    Selection,
    UnionRenderers,
)
from bokeh.plotting import figure

from explorer.plots.layers import Layer, holoviews


def blank_figure(layers: Iterable[Layer]) -> Any:
    """With a renderer for each layer, in order, and with no tools or grid."""
    blank = figure(
        x_range=Range1d(), y_range=Range1d(), sizing_mode="stretch_both", width=None, height=None,
        tools=[], toolbar_location=None, outline_line_color=None, output_backend="canvas",
        min_border=6, min_border_top=10, min_border_bottom=10, min_border_left=10, min_border_right=20,
    )  # fmt: skip
    shared = _Shared()
    blank.update(center=[], renderers=[shared.renderer(layer) for layer in layers])
    return blank


class _Shared:
    """The models that a figure's layers have in common. Each is dear to make and send, and can be on only one page."""

    def __init__(self) -> None:
        self._selecting = {"selected": Selection(), "selection_policy": UnionRenderers()}
        self._every_mark = AllIndices()
        self._mappers: dict[tuple[str, ...], ColorMapper] = {}

    def renderer(self, layer: Layer) -> GlyphRenderer:
        kind, style = _styled(layer)
        return GlyphRenderer(
            glyph=kind(**{name: self._own(value) for name, value in style.items()}),
            data_source=ColumnDataSource(layer.source_data(None), **self._selecting),
            view=CDSView(filter=self._every_mark),
            selection_glyph=None,
            nonselection_glyph=None,
        )

    def _own(self, value: Any) -> Any:
        if isinstance(value, Field) and isinstance(value.transform, ColorMapper):
            return Field(value.field, self._own(value.transform))
        if not isinstance(value, ColorMapper):
            return value
        if (colours := tuple(value.palette)) not in self._mappers:
            self._mappers[colours] = value.clone(palette=list(colours))
        return self._mappers[colours]


@cache
def _styled(layer: Layer) -> tuple[type, dict[str, Any]]:
    glyph = holoviews().render(layer.element(layer.specimen()), backend="bokeh").renderers[0].glyph
    # The browser maps every colour of a glyph at each frame, drawn or not.
    unused = {"hatch_color": None, "line_color": None} if "fill_color" in glyph.properties() else {}
    given = glyph.properties_with_values(include_defaults=False)
    style = {name: spec if isinstance(spec, Field) else getattr(glyph, name) for name, spec in given.items()}
    return type(glyph), style | unused | {"tags": []}
