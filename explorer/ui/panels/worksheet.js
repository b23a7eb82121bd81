// The "Try this" tab. The browser itself keeps each keystroke, so neither a reload nor a lost server can take any.

export function render({model}) {
  const unkept = make("p", {className: "error", hidden: true}, "This browser keeps nothing, so download your report before you leave.")
  const keep = (key, text) => { if (!write(key, text)) unkept.hidden = false }
  const refreshers = []
  const refresh = () => refreshers.forEach((each) => each())
  const button = (text, onclick, className = "") => make("button", {type: "button", onclick, className}, text)
  const labelled = (text, input) => make("label", {}, make("span", {}, text), input)

  // Each box has a key of its own, so two tabs cannot write over each other's other answers.
  function box(tag, key, maxLength) {
    const input = make(tag, {maxLength, oninput: () => keep(key, input.value)})
    refreshers.push(() => { if (input.value !== read(key)) input.value = read(key) })
    return input
  }

  const name = Object.assign(box("input", "name", model.longest.name), {required: true})
  const seed = make("input", {maxLength: model.longest.name, value: model.student || read("seed")})
  const useSeed = () => {
    keep("seed", seed.value.trim())
    model.send_msg({student: seed.value})
  }
  const use = button("Use", useSeed, "outlined")
  const about = make("p", {className: "muted small", role: "status"})
  const inUse = () => seed.value.trim().split(/\s+/).join(" ") === model.student
  seed.onkeydown = (event) => event.key === "Enter" && useSeed()
  seed.oninput = refresh
  refreshers.push(() => {
    const waiting = model.seedable && !inUse()
    about.textContent = model.refusal || (waiting ? "Press Use to change the lab's data." : model.about)
    about.className = `small ${model.refusal ? "error" : waiting ? "doubt" : "muted"}`
    use.disabled = !waiting
    seed.parentElement.parentElement.hidden = !model.seedable
  })

  const keysOf = ({title}) => ["prediction", "answer", "ran", "locked"].map((part) => `${model.lab} ${title} ${part}`)
  const cards = model.experiments.map((experiment, place) => {
    const [predicted, answered, ran, locked] = keysOf(experiment)
    const prediction = box("textarea", predicted, model.longest.text), answer = box("textarea", answered, model.longest.text)
    const reason = make("p"), explanation = make("details", {}, make("summary", {}, "Explanation"), reason)
    const before = labelled("Your prediction", prediction)
    const after = make("div", {}, labelled("Your answer", answer), explanation)
    refreshers.push(() => {
      after.hidden = !read(ran)
      reason.textContent = model.withheld ? "It waits until the exact answer is revealed." : experiment.explanation
      prediction.readOnly = Boolean(read(locked))
      before.firstChild.textContent = prediction.readOnly ? "Your prediction, as it was when you ran it" : "Your prediction"
    })
    model.on("msg:custom", (news) => {
      if (news.place !== place) return
      const committed = prediction.value.trim()
      keep(ran, JSON.stringify(news.ran))
      keep(locked, committed && "yes")
      explanation.open ||= !committed  // whoever has made a prediction answers it first
      refresh()
    })
    return make(
      "section", {ariaLabel: experiment.title},
      make("b", {}, experiment.title), make("p", {className: "muted"}, experiment.prediction),
      before, button("Run it", () => model.send_msg({run: place}), "run"), after,
    )
  })

  const download = button("Download my report", () => {
    const entries = model.experiments.map(keysOf).map(([predicted, answered, ran]) => (
      {prediction: read(predicted), answer: read(answered), ran: JSON.parse(read(ran) || "null")}
    ))
    if (name.reportValidity()) model.send_msg({report: {name: name.value, entries}})
  }, "filled")
  const clear = button("Clear", () => {
    if (!confirm("Clear your name, your seed, and all that you have typed in this lab?")) return
    for (const key of ["name", "seed", ...model.experiments.flatMap(keysOf)]) keep(key, "")
    seed.value = ""
    if (model.student) useSeed()
    refresh()
  })
  refreshers.push(() => { download.disabled = model.busy })

  const sheet = make(
    "div", {className: "sheet"},
    labelled("Your name", name), make("div", {className: "row"}, labelled("Your seed", seed), use), about, unkept,
    ...cards, make("div", {className: "row"}, download, clear),
  )
  model.on("student", () => { seed.value = model.student; refresh() })
  for (const changing of ["about", "refusal", "busy", "withheld"]) model.on(changing, refresh)
  addEventListener("storage", refresh)
  refresh()
  return sheet
}
