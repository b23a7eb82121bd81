const FILLERS = ["a", "the", "of", "and", "model", "method", "algorithm", "sampler", "lab"]

// Words without case or accents, each after a space, so that a search matches their beginnings.
const plain = (text) => ` ${text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/[^\p{L}\p{N}]+/gu, " ")}`

export function render({model, el}) {
  el.innerHTML = model.markup
  const all = (selector, within = el) => [...within.querySelectorAll(selector)]
  const [box] = all("input"), [count] = all("[role=status]"), [contents] = all("nav"), sections = all("section")
  const cards = all("li")
  let best  // the link of the first lab that is about what was typed, or else of the first that uses it

  const search = () => {
    const typed = box.value.trim(), words = plain(typed).split(" ").map((word) => word.replace(/(?<=.{4})s$/, ""))
    const telling = words.filter((word) => word && !FILLERS.includes(word)), wanted = telling.length ? telling : words
    const matches = (text) => wanted.every((word) => plain(text).includes(` ${word}`))
    cards.forEach((card) => { card.hidden = !matches(`${card.dataset.about} ${card.dataset.uses}`) })
    sections.forEach((section) => { section.hidden = all("li", section).every((card) => card.hidden) })
    const found = cards.filter((card) => !card.hidden)
    best = (found.find((card) => matches(card.dataset.about)) ?? found[0])?.querySelector("h3 a")
    contents.hidden = Boolean(typed)
    count.textContent = !typed ? ""
      : best ? `Found ${found.length} of ${cards.length} labs. Enter opens “${best.textContent}”`
      : `No lab matches “${typed}”. Try fewer words, or a method such as ABC, SMC or Gibbs.`
  }
  box.addEventListener("input", search)
  box.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && box.value.trim()) best?.click()
    else if (event.key === "ArrowDown") all("li:not([hidden]) h3 a")[0]?.focus()
    else if (event.key === "Escape") { box.value = ""; search() }
    else return
    event.preventDefault()
  })
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && event.composedPath()[0] !== box) {
      event.preventDefault()
      box.focus()
    }
  })
  all("button", contents).forEach((button, place) => button.addEventListener("click", () => {
    sections[place].scrollIntoView()
    all("h2", sections[place])[0].focus({preventScroll: true})
  }))

  const follow = () => {
    for (const link of all("a")) link.search = model.dark ? "?theme=dark" : ""
    for (const [place, image] of all("img").entries()) image.src = model.pictures[place]
  }
  model.on("pictures", follow)
  model.on("dark", follow)
  follow()
}
