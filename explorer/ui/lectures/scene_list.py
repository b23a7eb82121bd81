"""The list in which collected scenes are put in order. Widgets for each row would be slow with a hundred scenes."""

from collections.abc import Callable
from typing import Any

import param
from panel.custom import JSComponent

from explorer.ui.lectures.lecture import MOST_CHARACTERS
from explorer.ui.parts import browser, style

SHEET = """
ol { list-style: none; margin: 0; padding: 0; overflow: auto;
     max-height: calc(36vh / var(--type-scale, 1) / var(--type-scale, 1)); }
li { display: flex; gap: 4px; align-items: center; padding: 4px; border-top: 1px solid var(--mui-palette-divider); }
li div { flex: 1; min-width: 0; }
input, button { font: inherit; color: inherit; background: none; border: 1px solid transparent; border-radius: 6px; }
input { box-sizing: border-box; width: 100%; padding: 2px 0; text-overflow: ellipsis; }
input:hover { border-color: var(--mui-palette-divider); }
button { padding: 6px 8px; color: var(--mui-palette-primary-main); cursor: pointer; }
button:hover { background: var(--mui-palette-action-hover); }
button:disabled { opacity: 0.3; cursor: default; }
"""


class SceneList(JSComponent):
    """`on_action` is given the action's name, the scene's place from 0, and the text in its box."""

    rows = param.List(doc="What each scene shows, and its note.")
    longest = param.Integer(MOST_CHARACTERS)

    _esm = browser.MAKE
    _esm += """
    export function render({model}) {
      const list = make("ol")
      let focused
      const row = ([about, note], place) => {
        const send = (action) => model.send_msg({action, place, text: box.value})
        const box = make("input", {value: note, placeholder: "No note", maxLength: model.longest,
                                   ariaLabel: `Note of scene ${place + 1}`, onchange: () => send("note")})
        const button = (action, sign, name, shift = 0) => make("button", {
          id: `${action}-${place}`, title: name, ariaLabel: name,
          disabled: !model.rows[place + shift],
          onclick: () => {
            focused = [`#${action}-${place + shift}:enabled`, `#show-${place + shift}`, "button"]
            send(action)
          },
        }, sign)
        const name = `scene ${place + 1}`
        return make("li", {}, make("div", {}, make("div", {className: "muted line", title: about}, about), box),
                    button("show", "Show", `Show ${name}`), button("up", "↑", `Move ${name} up`, -1),
                    button("down", "↓", `Move ${name} down`, 1), button("remove", "✕", `Remove ${name}`))
      }
      const draw = () => {
        const before = [...list.children]
        const same = before.length === model.rows.length && model.rows.every(([about, note], place) =>
          before[place].querySelector(".line").title === about && before[place].querySelector("input").value === note)
        if (same) return  // a note was just typed, and the focus has moved on
        list.replaceChildren(...model.rows.map(row))
        if (before.length === model.rows.length - 1) list.scrollTop = list.scrollHeight
        focused?.map((selector) => list.querySelector(selector)).find(Boolean)?.focus()
        focused = undefined
      }
      model.on("rows", draw)
      draw()
      return list
    }
    """

    def __init__(self, on_action: Callable[[str, int, str], None]) -> None:
        super().__init__(stylesheets=[style.SHEET, SHEET], sizing_mode="stretch_width", margin=(4, 8))
        self._on_action = on_action

    def _handle_msg(self, message: Any) -> None:
        match message:
            case {"action": str(action), "place": int(place), "text": str(text)} if 0 <= place < len(self.rows):
                self._on_action(action, place, text)
