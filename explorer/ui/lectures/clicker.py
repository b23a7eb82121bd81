"""The browser's side of a lecture: a clicker's keys, the size of type, and the scenes that it keeps."""

from collections.abc import Callable
from typing import Any

import param
from panel.custom import JSComponent

from explorer.ui.parts import browser

TYPE_SCALE = 1.35
#: A page's template, which saves any keys that are pressed while it loads.
EARLY_KEYS = """{% extends "base.html" %}{% block preamble %}{{ super() }}
<script>earlyKeys = []; onkeydown = (event) => { earlyKeys.push(event) }</script>{% endblock %}"""


class Clicker(JSComponent):
    """`on_kept` is given the browser's lecture, at first and as other tabs change it.

    `on_step` is given 1 or -1, and says whether this page stays. The browser sends a press only once the last has been
    taken, so any that follow a step to another lab wait for that lab's page.
    """

    listening = param.Boolean(False, doc="Otherwise the keys do what they always do.")
    scale = param.Number(1.0)
    ready = param.Integer(0, doc="Rises once the page has loaded, and after each step that stays on it.")

    _esm = browser.STORAGE
    _esm += """
    const KEY = "lecture"
    const ROOMY = {"--readouts-width": "100%", "--readouts-side": "flex-start", "--toolbar-padding": "9px"}
    const PAGES = {PageDown: 1, PageUp: -1}
    const ARROWS = {ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1}
    const PRESSES = storageKey("presses"), PATIENCE_MS = 120000

    export function render({model}) {
      let presses = [], sent = -Infinity
      try {
        presses = model.listening && JSON.parse(sessionStorage.getItem(PRESSES)) || []
        sessionStorage.removeItem(PRESSES)
      } catch {}  // the browser allows no storage
      addEventListener("pagehide", () => presses.length && sessionStorage.setItem(PRESSES, JSON.stringify(presses)))
      const send = () => {
        presses = presses.filter(({at}) => Date.now() - at < PATIENCE_MS)
        if (!model.ready || !presses.length || Date.now() - sent < PATIENCE_MS) return
        sent = Date.now()
        model.send_msg({step: presses.shift().step})
      }
      model.on("ready", () => { sent = -Infinity; send() })

      const hear = (event) => {
        const within = (selector) => event.composedPath().some((element) => element.matches?.(selector))
        if (!model.listening || event.ctrlKey || event.altKey || event.metaKey) return
        if (within("[role=dialog], .MuiModal-root, [role=listbox], [role=menu]")) return
        const spare = !within("input, textarea, select, [role=combobox], [role=tab], [role=slider]")
        const space = event.key === " " && !within("button, a, [role=button]") && 1
        const step = PAGES[event.key] || (spare && (ARROWS[event.key] || space))
        if (!step) return
        event.preventDefault()
        event.stopPropagation()  // a slider that has the focus would move too
        if (!event.repeat) presses.push({step, at: Date.now()})
        send()
      }
      addEventListener("keydown", hear, true)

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
      window.onkeydown = null
      window.earlyKeys?.splice(0).forEach(hear)
      send()
    }
    """

    def __init__(self, on_step: Callable[[int], bool], on_kept: Callable[[str], None]) -> None:
        super().__init__(width=0, height=0, margin=0)
        self._on_step, self._on_kept = on_step, on_kept

    def keep(self, text: str) -> None:
        self._send_msg({"keep": text})

    def _handle_msg(self, message: Any) -> None:
        match message:
            case {"step": 1 | -1 as step}:
                self.ready += self._on_step(int(step))
            case {"kept": str(text)}:
                self._on_kept(text)
