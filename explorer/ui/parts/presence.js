// Tells the server whether anyone is looking, and comes back after a dropped connection. See attendance.py.

const REPORT_MS = 10000, UNANSWERED_REPORTS = 3, RETRY_MS = 2000

function reportPresence(model, page) {
  let touched = Date.now(), told = "here", unanswered = 0, notice = null
  const state = () => document.hidden ? "hidden" : Date.now() - touched > 1000 * model.idle_seconds ? "idle" : "here"
  const tell = () => { if (!notice?.closed) model.send_msg(told = state()) }
  const touch = () => { touched = Date.now(); if (state() !== told) tell() }
  for (const kind of ["pointermove", "pointerdown", "keydown", "wheel", "visibilitychange"])
    addEventListener(kind, touch, {capture: true, passive: true})
  touch()

  // A network that vanishes closes nothing, so silence counts too. If the server was only busy, the page goes on.
  setInterval(() => {
    if (!document.hidden && unanswered++ >= UNANSWERED_REPORTS) notice ??= reconnecting(model.ticket)
    tell()
  }, REPORT_MS)
  model.on("answers", () => { unanswered = 0; notice?.withdraw(); notice = null })
  page.on_event("connection_lost", () => { (notice ??= reconnecting(model.ticket)).closed = true })

  addEventListener("pagehide", () => notice || model.send_msg("gone"))
  addEventListener("pageshow", (event) => event.persisted && location.reload())
  model.on("paused", () => { document.title = (model.paused ? "Paused · " : "") + document.title.replace(/^Paused · /, "") })
}

// Covers the page, whose controls would only seem to work, and loads its address again once the server answers.
function reconnecting(ticket) {
  const box = document.body.appendChild(document.createElement("dialog"))
  box.setAttribute("role", "alertdialog")
  box.setAttribute("aria-label", "Connection lost")
  box.innerHTML = `<b style="font-size: 18px">The connection to the server was lost.</b>
    <p style="margin: 8px 0 0">Trying again. This page will come back by itself, with the same settings.</p>`
  box.style.cssText = `padding: 20px 28px; border: 2px solid var(--mui-palette-warning-main); border-radius: 10px;
    outline: none; font: 15px/1.4 Roboto, sans-serif; box-shadow: 0 0 0 100vmax #0006;
    color: var(--mui-palette-text-primary); background: var(--mui-palette-background-paper)`
  box.oncancel = (event) => event.preventDefault()
  box.showModal()

  const serverAnswers = () => fetch(`${location.pathname.replace(/\/$/, "")}/metadata`, {
    cache: "no-store", redirect: "manual", signal: AbortSignal.timeout(REPORT_MS),
  }).then((reply) => reply.status < 500, () => false)  // a proxy gives 502 for a server that is down
  const retry = async () => {
    // At random, so that a class does not come back all at once.
    do await new Promise((resolve) => setTimeout(resolve, RETRY_MS * (0.5 + Math.random())))
    while (box.isConnected && (document.hidden || !await serverAnswers()))
    const address = new URL(location)
    address.searchParams.set("resume", ticket)
    if (box.isConnected) location.replace(address)
  }
  retry()
  return {closed: false, withdraw: () => box.remove()}
}
