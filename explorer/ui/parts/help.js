const HOVER_DELAY = 350, GRACE = 150, GAP = 12, DRAG = 10
const OPTION = "[role=option], [role=menuitem], .MuiToggleButton-root, .MuiFormControlLabel-root"
const IDLE = " It has no effect with the present settings."

const variable = (element) => getComputedStyle(element).getPropertyValue("--help")

// The help for an event's target, and the element to put it beside.
function helpFor(event) {
  const path = event.composedPath().filter((node) => node instanceof Element)
  const widget = path.find((element) => element.getAttribute("style")?.includes("--help") || element.shadowRoot)
  const packed = widget && variable(path[0])
  if (!packed) return null
  const texts = JSON.parse(decodeURIComponent(packed.slice(1, -1)))
  const option = path[0].closest(OPTION), name = option?.textContent.trim()
  if (option && Object.hasOwn(texts, name)) {
    return {text: texts[name], beside: option.matches("button") ? widget : option}
  }
  if (path[0].closest(".MuiPopover-root") || !texts[""]) return null
  return {text: texts[""] + (path[0].closest(".Mui-disabled") ? IDLE : ""), beside: widget}
}

function offerHelp() {
  const tip = Object.assign(document.createElement("div"), {id: "explorer-help", role: "tooltip", popover: "manual"})
  tip.style.cssText = `inset: auto; margin: 0; box-sizing: border-box; width: max-content; max-width: 300px;
    padding: 8px 12px; border: 1px solid #fff4; border-radius: 8px; background: #16324f; color: #fff;
    font: 13px/1.45 Roboto, sans-serif; box-shadow: 0 4px 16px #0004`
  document.body.append(tip)
  let timer, touched, pointed

  const place = (beside) => {
    const box = beside.getBoundingClientRect(), {offsetWidth: width, offsetHeight: height} = tip
    const within = (wanted, most) => `${Math.max(4, Math.min(wanted, most - 4))}px`
    const aside = box.right + GAP + width < innerWidth
    tip.style.left = within(aside ? box.right + GAP : box.left, innerWidth - width)
    tip.style.top = within(aside ? box.top : box.top - height - 4, innerHeight - height)
  }
  const show = (help) => {
    clearTimeout(timer)
    tip.togglePopover(Boolean(help))
    if (help) {
      tip.textContent = help.text
      place(help.beside)
    }
  }
  const on = (type, handler) => document.addEventListener(type, handler, {capture: true, passive: true})

  // Moving between two parts of one shadow root sends the document no pointerover.
  on("pointermove", (event) => {
    const [target] = event.composedPath()
    if (event.pointerType === "touch") {
      if (touched && Math.hypot(event.clientX - touched.clientX, event.clientY - touched.clientY) > DRAG) show(null)
    } else if (!event.buttons && target !== pointed) {
      pointed = target
      clearTimeout(timer)
      if (target === tip) return
      const help = helpFor(event)
      timer = setTimeout(() => show(help), tip.matches(":popover-open") ? GRACE : HOVER_DELAY)
    }
  })
  // Whoever moves a control wants to see the plots, so its help gives way.
  on("pointerdown", (event) => {
    touched = event.pointerType === "touch" ? event : null
    show(touched && helpFor(event))
  })
  on("keydown", (event) => { if (event.key !== "Shift") show(null) })
  on("wheel", () => show(null))

  // Nor does moving the focus within one send it a focusin, so the key that moved it counts too.
  const focused = (event) => {
    const help = helpFor(event), [target] = event.composedPath()
    if (help) target.ariaDescription = help.text
    if (!touched && target.matches?.(":focus-visible")) show(help)
  }
  on("focusin", focused)
  on("keyup", (event) => {
    touched = null
    const inMenu = event.key?.startsWith("Arrow") && event.composedPath()[0].matches(OPTION)
    if (event.key === "Tab" || inMenu) focused(event)
  })
}
