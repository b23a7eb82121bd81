// Material keeps the focus inside a dialog by asking the document where it is, and shadow roots hide the answer.
function keepFocusInDialogs() {
  const STOPS = "a[href], button:enabled, input:enabled, textarea:enabled, [tabindex]"
  const within = (node) => [...node.querySelectorAll("*")].flatMap((each) =>
    each.shadowRoot ? [each, ...within(each.shadowRoot)] : [each])
  const stops = (dialog) => within(dialog).filter((each) => each.matches(STOPS) && each.tabIndex >= 0 && each.checkVisibility())
  let open, opener

  const hold = (dialog) => {
    open = dialog
    const container = dialog.querySelector(".MuiDialog-container"), from = opener
    container.previousElementSibling.addEventListener("focus", () => stops(container).at(-1)?.focus())
    container.nextElementSibling.addEventListener("focus", () => stops(container).at(0)?.focus())
    new MutationObserver((_, observer) => {
      if (dialog.isConnected) return
      observer.disconnect()
      if (open === dialog) from?.focus()
    }).observe(dialog.parentNode, {childList: true})
  }
  const note = (event) => {
    const path = event.composedPath(), dialog = path.find((node) => node.matches?.(".MuiDialog-root"))
    if (!dialog) opener = path.find((node) => node.matches?.("button")) ?? opener
    else if (dialog !== open) hold(dialog)
    return dialog
  }
  document.addEventListener("focusin", note, true)
  document.addEventListener("click", note, true)
  document.addEventListener("keydown", (event) => {
    // A button that vanishes or is disabled takes the focus with it.
    if (!note(event) && open?.isConnected && event.target === document.body) {
      const close = open.querySelector("[aria-label=close]")
      event.key === "Escape" ? close.click() : close.focus()
    }
  }, true)
}

// Bokeh makes each plot a stop for the Tab key, with no name and nothing to do there.
function skipCanvases() {
  document.addEventListener("keydown", (event) => {
    if (event.key !== "Tab") return
    for (const view of Bokeh.index.all_views()) view.events_el?.removeAttribute("tabindex")
  }, true)
}

// The menus of panel-material-ui 0.16 open only on a click, and then at their first entry rather than the chosen one.
function openMenusByKey() {
  const opensOn = (keys) => (event) => {
    const [box] = event.composedPath()
    if (!keys.includes(event.key) || !box.matches(".MuiSelect-select[aria-expanded=false]")) return
    event.preventDefault()
    box.click()
    setTimeout(() => {
      const entries = [...box.getRootNode().querySelectorAll("[role=menuitem]")]
      entries.find((entry) => entry.textContent === box.textContent)?.focus()
    })
  }
  document.addEventListener("keydown", opensOn(["Enter", "ArrowDown", "ArrowUp"]), true)
  document.addEventListener("keyup", opensOn([" "]), true)  // any sooner, and its release would choose an entry
}
