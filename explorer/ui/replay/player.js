// Writes recorded states into the figures that the page itself would draw. Between two states, the marks glide.

const GLIDE_MS = 180
const byId = (id) => document.getElementById(id)
const calm = matchMedia("(prefers-reduced-motion: reduce)").matches

const bytes = Uint8Array.from(atob(byId("reels").textContent), (letter) => letter.charCodeAt(0))
const [scene, pool] = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json()
const {ndarray} = Bokeh.require("core/util/ndarray")

function unpacked(value) {
  if (Array.isArray(value)) return value.map(unpacked)
  return value?.cells ? ndarray(value.cells, {dtype: "uint16", shape: value.shape}) : value ?? NaN
}

// A share of the way from one column to another, or null if they differ in shape.
function between(from, to, share) {
  if (typeof to === "number") return typeof from === "number" ? (isNaN(from) ? to : from + (to - from) * share) : null
  if (!Array.isArray(from) || from.length !== to.length) return null
  const mixed = to.map((each, place) => between(from[place], each, share))
  return mixed.includes(null) ? null : mixed
}

class Screen {
  constructor(view, wordSizes) {
    Object.assign(this, {view, wordSizes, figure: view.model, written: []})
    this.sides = [[this.figure.below[0], this.figure.x_range], [this.figure.left[0], this.figure.y_range]]
    const {inner_width, inner_height} = this.figure.properties
    this.figure.on_change([inner_width, inner_height], () => this.state?.square && this.frame())
  }

  aim(state) {
    this.from = {layers: this.layers, limits: this.limits}
    const alike = this.state && ["x", "y"].every((side) => state[side].label === this.state[side].label)
    for (const [place, side] of ["x", "y"].entries()) {
      const wording = ({limits, ...rest}) => JSON.stringify(rest)
      if (!this.state || wording(state[side]) !== wording(this.state[side])) this.word(place, state[side])
    }
    if (!alike) this.from = {}
    this.state = state
    this.to = state.layers.map((layer) => layer && Object.fromEntries(
      Object.entries(layer).map(([name, place]) => [name, unpacked(pool[place])])
    ))
  }

  word(place, {label, ticks, visible, numbered}) {
    const [axis] = this.sides[place], [numbers, fixed] = this.figure.tags[place]
    const plain = (text) => /[$\\]/.test(text) ? new axis.axis_label.constructor({text}) : text  // or Bokeh would typeset it
    const names = new Map((ticks ?? []).map(([at, text]) => [at, plain(text)]))
    axis.axis_label.text = label
    fixed.ticks = [...names.keys()]
    axis.setv({visible, ticker: ticks ? fixed : numbers, major_label_text_alpha: numbered, major_label_overrides: names})
  }

  draw(share) {
    const {from, state} = this
    this.layers = this.to.map((layer, place) => {
      const renderer = this.figure.renderers[place], old = from.layers?.[place], key = JSON.stringify(state.layers[place])
      renderer.visible = Boolean(layer)
      if (!layer || this.written[place] === key) return layer
      const places = share < 1 && old ? ["x", "y", "xs", "ys"].filter((name) => name in layer) : []
      const moved = places.map((name) => [name, between(old[name], layer[name], share)])
      const gliding = moved.length > 0 && moved.every(([, column]) => column)
      this.written[place] = gliding ? null : key
      return renderer.data_source.data = {...layer, ...(gliding && Object.fromEntries(moved))}
    })
    const limits = [state.x.limits, state.y.limits]
    this.limits = (share < 1 && between(from.limits, limits, share)) || limits
    this.frame()
  }

  // A square frame widens one axis until a unit is as long across as it is up.
  frame() {
    let {limits} = this
    const pixels = [this.view.frame.bbox.width, this.view.frame.bbox.height]
    if (this.state.square && pixels.every((length) => length > 0)) {
      const unit = Math.max(...limits.map(([start, end], side) => (end - start) / pixels[side]))
      limits = limits.map(([start, end], side) => [-1, 1].map((way) => (start + end + way * unit * pixels[side]) / 2))
      this.wordSizes?.forEach((size, place) => {
        const {glyph} = this.figure.renderers[place]
        if (glyph.type === "Text") glyph.text_font_size = `${(size / unit).toFixed(1)}px`
      })
    }
    limits.forEach(([start, end], side) => this.sides[side][1].setv({start, end}))
  }
}

const holders = document.querySelectorAll(".plot")
const screens = await Promise.all(scene.figures.map(async ({item, wordSizes}, place) => {
  const views = await Bokeh.embed.embed_item(item, holders[place])
  return new Screen([...views][0], wordSizes)
}))

const [play, moment, slider, reveal] = ["play", "moment", "slider", "reveal"].map(byId)
let veil = 0, place = 0, playing = false, waiting, gliding
const film = () => scene.takes[slider.value].films[veil]
const last = () => film().stills.length - 1

function text(tag, words) {
  return Object.assign(document.createElement(tag), {textContent: words})
}

function show(glide) {
  const {stills, kind, verdict} = film(), still = stills[place], ended = place === last()
  const {label} = scene.takes[slider.value]
  playing &&= !ended
  Object.assign(moment, {max: last(), value: place, disabled: !last()})
  Object.assign(play, {textContent: playing ? "Pause" : ended ? "Replay" : "Play", disabled: !last()})
  byId("value").textContent = slider.ariaValueText = label
  byId("status").className = ended ? kind : ""
  byId("status").textContent = ended ? verdict : "A recorded run. Its checks follow at the end."
  byId("readouts").replaceChildren(...still.readouts.map(([name, figure]) => {
    const cell = document.createElement("div")
    cell.append(text("span", name), text("b", figure))
    return cell
  }))
  screens.forEach((screen, plot) => screen.aim(pool[still.plots[plot]]))
  const began = performance.now()
  const step = () => {
    const share = glide && !calm ? Math.min(1, (performance.now() - began) / GLIDE_MS) : 1
    screens.forEach((screen) => screen.draw(share * (2 - share)))
    document.body.ariaBusy = share < 1
    if (share < 1) gliding = requestAnimationFrame(step)
  }
  cancelAnimationFrame(gliding)
  step()
  clearTimeout(waiting)
  if (playing) waiting = setTimeout(() => { place += 1; show(false) }, 1000 * still.seconds)
}

play.onclick = () => {
  playing = !playing
  if (place === last()) place = 0
  show(false)
}
moment.oninput = () => {
  [place, playing] = [moment.valueAsNumber, false]
  show(false)
}
slider.oninput = () => {
  place = last()
  show(true)
}
reveal.onclick = () => {
  const ended = place === last()
  veil = 1 - veil
  reveal.textContent = `${veil ? "Hide" : "Reveal"} the exact answer`
  place = ended ? last() : Math.min(place, last())
  show(false)
}

slider.value = scene.home
playing = !calm
place = playing ? 0 : last()
show(false)
