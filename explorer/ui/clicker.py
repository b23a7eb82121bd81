"""The browser's side of a lecture: a clicker's keys, the size of type, and the scenes that it keeps."""

from collections.abc import Callable
from typing import Any

import param
from panel.custom import JSComponent

from explorer.ui import browser

TYPE_SCALE = 1.35


class Clicker(JSComponent):
    """`on_step` is given 1 or -1. `on_kept` is given the browser's lecture, at first and as other tabs change it."""

    listening = param.Boolean(False, doc="Otherwise the keys do what they always do.")
    scale = param.Number(1.0)

    _esm = browser.STORAGE
    _esm += """
    const KEY = "lecture"
    const ROOMY = {"--readouts-width": "100%", "--readouts-side": "flex-start", "--toolbar-padding": "9px"}
    const PAGES = {PageDown: 1, PageUp: -1}
    const ARROWS = {ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1}

    export function render({model}) {
      addEventListener("keydown", (event) => {
        const within = (selector) => event.composedPath().some((element) => element.matches?.(selector))
        if (!model.listening || event.ctrlKey || event.altKey || event.metaKey) return
        if (within("[role=dialog], .MuiModal-root, [role=listbox], [role=menu]")) return
        const spare = !within("input, textarea, select, [role=combobox], [role=tab], [role=slider]")
        const space = event.key === " " && !within("button, a, [role=button]") && 1
        const step = PAGES[event.key] || (spare && (ARROWS[event.key] || space))
        if (!step) return
        event.preventDefault()
        event.stopPropagation()  // a slider that has the focus would move too
        if (!event.repeat) model.send_msg({step})
      }, true)

      const resize = () => {
        const style = document.documentElement.style
        style.fontSize = model.scale === 1 ? "" : `${100 * model.scale}%`
        style.setProperty("--type-scale", model.scale)
        for (const [name, value] of Object.entries(ROOMY)) style.setProperty(name, model.scale === 1 ? "" : value)
      }
      model.on("scale", resize)
      resize()

      const report = () => model.send_msg({kept: read(KEY)})
      model.on("msg:custom", ({keep}) => write(KEY, keep))
      addEventListener("storage", (event) => event.key === storageKey(KEY) && report())
      report()
    }
    """

    def __init__(self, on_step: Callable[[int], None], on_kept: Callable[[str], None]) -> None:
        super().__init__(width=0, height=0, margin=0)
        self._on_step, self._on_kept = on_step, on_kept

    def keep(self, text: str) -> None:
        self._send_msg({"keep": text})

    def _handle_msg(self, message: Any) -> None:
        match message:
            case {"step": 1 | -1 as step}:
                self._on_step(int(step))
            case {"kept": str(text)}:
                self._on_kept(text)
