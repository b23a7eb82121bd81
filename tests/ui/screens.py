"""The screens that a lab must fit, and a measure of whether it does."""

from functools import lru_cache

from tests.browsing import FIGURES, PROJECTOR

SCREENS = {
    "projector": PROJECTOR,
    "tablet-wide": {"width": 1024, "height": 768},
    "tablet-upright": {"width": 820, "height": 1180},
}

STILL = f"""async () => {{
  const state = () => JSON.stringify({FIGURES}.map((view) => [
    view.el.getBoundingClientRect(), view.canvas_view.bbox.size, view.model.x_range.end, view.model.y_range.end]))
  let before
  while (before != state()) {{
    before = state()
    await new Promise((resolve) => setTimeout(() => requestAnimationFrame(resolve), 350))
  }}
}}"""

MISFITS = """(parts) => {
  const faults = [], box = (part) => part.getBoundingClientRect()
  const name = (part) => (part.ariaLabel || part.innerText || part.className).trim().replace(/\\s+/g, " ").slice(0, 60)
  const above = (part) => part.assignedSlot ?? part.parentElement ?? part.getRootNode().host
  const outside = (inner, outer, low, high) => inner[low] < outer[low] - 2 || inner[high] > outer[high] + 2
  const shown = parts.filter((part) => part.checkVisibility({visibilityProperty: true}) && box(part).width)
  for (const part of shown) {
    let cut = part.scrollWidth > part.clientWidth + 2 && getComputedStyle(part).overflowX == "hidden" && part.innerText
    for (let outer = above(part); outer && outer != document.body; outer = above(outer)) {
      const {overflowX, overflowY} = getComputedStyle(outer)
      cut ||= overflowX != "visible" && outside(box(part), box(outer), "left", "right")
      cut ||= overflowY != "visible" && outside(box(part), box(outer), "top", "bottom")
    }
    if (cut || box(part).right > innerWidth + 2) faults.push(`cut off: ${name(part)}`)
  }
  const words = shown.filter((part) => part.innerText?.trim() && !part.matches(".MuiIconButton-root, .bk-Figure"))
  words.forEach((one, place) => words.slice(0, place).forEach((other) => {
    const [a, b] = [box(one), box(other)]
    const shared = (low, high) => Math.min(a[high], b[high]) - Math.max(a[low], b[low])
    if (shared("left", "right") > 3 && shared("top", "bottom") > 3 && !other.contains(one))
      faults.push(`overlap: ${name(other)} and ${name(one)}`)
  }))
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways")
  return faults
}"""
PARTS = "button, [role=combobox], .MuiSlider-root, .title, .readouts > div, .status, .muted, .bk-Figure"


def settle(page):
    """Wait until the plots have stopped changing size."""
    page.evaluate(STILL)


@lru_cache(1)
def devtools(page):
    return page.context.new_cdp_session(page)


def resize(page, screen):
    """A tablet is also touched, and Material's sliders are taller under a finger."""
    if page.viewport_size != screen:
        devtools(page).send("Emulation.setTouchEmulationEnabled", {"enabled": screen != PROJECTOR})
        page.set_viewport_size(screen)
        settle(page)


def misfits(page):
    """Every control, figure or text that is cut off, needs scrolling to, or lies over another."""
    return page.locator(PARTS).evaluate_all(MISFITS)
