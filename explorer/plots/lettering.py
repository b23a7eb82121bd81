"""Words on a live figure: their size follows the page's, and tick labels never collide. Only the browser can tell."""

from collections.abc import Mapping
from typing import Any

from bokeh.models import CustomJS, CustomLabelingPolicy

#: Axes take their sizes from CSS. A page sets --type-scale for large type, and --plot-type on a small screen.
SHEET = """:host {
  font-size: calc(12px * var(--type-scale, 1) * var(--plot-type, 1));
  --bk-major-label-text-font-size: calc(12px * var(--type-scale, 1) * var(--plot-type, 1));
  --bk-axis-label-text-font-size: calc(13px * var(--type-scale, 1) * var(--plot-type, 1));
}"""

RESIZE_WORDS = """
const view = Bokeh.index.find_one(cb_obj)
if (!view?.el.isConnected) return
const scale = parseFloat(getComputedStyle(view.el).fontSize) / 12
glyphs.forEach((glyph, place) => {
  const value = `${+(sizes[place] * scale).toFixed(1)}px`
  if (glyph.text_font_size.value != value) glyph.setv({text_font_size: {value}}, {sync: false})
})
"""

EVERY_NTH = """
const shared = (one, other, low, high) => Math.min(one[high], other[high]) - Math.max(one[low], other[low])
const collide = (one, other) => shared(one, other, "left", "right") > -3 && shared(one, other, "top", "bottom") > 4
const named = [...indices].filter((index) => bboxes[index].width > 0)
for (let skip = 1; ; skip++) {
  const kept = named.filter((_, place) => place % skip == 0)
  if (!kept.some((index, place) => place && collide(bboxes[kept[place - 1]], bboxes[index]))) return kept
}
"""


def fit_words(figure: Any, sizes: Mapping[Any, int]) -> None:
    """`sizes` holds the usual pixels of each text glyph that should follow the page."""
    figure.stylesheets = [SHEET]
    figure.axis.major_label_policy = CustomLabelingPolicy(code=EVERY_NTH)
    if sizes:
        resize = CustomJS(args={"glyphs": list(sizes), "sizes": list(sizes.values())}, code=RESIZE_WORDS)
        figure.js_on_change("inner_width", resize)
