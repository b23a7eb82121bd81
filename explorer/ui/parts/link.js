// Bokeh rewrites a stylesheet for every renderer at every paint, and each rewrite makes the browser work out
// styles afresh. Skipping rewrites that change nothing saves a third of each frame.
const sheets = Bokeh.require("core/dom").InlineStyleSheet.prototype
const rewrite = sheets._update
sheets._update = function (css) { if (css !== this.css) rewrite.call(this, css) }

// Bokeh takes widgets that Python has just sent for news, and spells them out in full in its next message. In a
// notebook that fails, and the page never sends anything again.
//
// Panel's widgets also write each value back once React has drawn it, which undoes any that came meanwhile. React
// draws without delay whatever changes during an input event, so patches are applied during one.
const documents = Bokeh.require("document/document").Document.prototype
const apply = documents.apply_json_patch
documents.apply_json_patch = function (...patch) {
  const unsent = new Set(this._new_models)
  const input = new EventTarget()
  let failure
  input.addEventListener("input", () => { try { apply.apply(this, patch) } catch (error) { failure = error } })
  input.dispatchEvent(new Event("input"))
  if (failure) throw failure
  this._new_models = unsent
}

export function render({model, view}) {
  let painted = Promise.resolve()
  const report = async () => {
    await painted
    painted = new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))
    model.send_msg(model.frame)
  }
  const theme = () => new URLSearchParams(location.search).get("theme") === "dark" ? "&theme=dark" : ""
  const address = () => model.query && history.replaceState(history.state, "", `?${model.query}${theme()}`)
  let waiting
  const remember = () => { if (model.cookie) document.cookie = `${model.cookie}; max-age=31536000; samesite=lax` }
  model.on("destination", () => setTimeout(() => { remember(); location.assign(model.destination + theme()) }))
  model.on("cookie", remember)
  remember()
  model.on("frame", report)
  model.on("query", () => { clearTimeout(waiting); waiting = setTimeout(address, 150) })
  model.on("msg:custom", ({name, type, content}) => {
    const text = atob(content), bytes = new Uint8Array(text.length)
    for (let place = 0; place < text.length; place++) bytes[place] = text.charCodeAt(place)
    const href = URL.createObjectURL(new Blob([bytes], {type}))
    Object.assign(document.createElement("a"), {href, download: name}).click()
    setTimeout(() => URL.revokeObjectURL(href), 60000)
  })
  address()
  if (model.ticket) reportPresence(model, view.model.document)
  report()
}
