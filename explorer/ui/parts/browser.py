"""JavaScript that several components begin with."""

MAKE = """
function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties)
  element.append(...children)
  return element
}
"""
#: Text that the browser keeps, by key. If it refuses, the text lasts as long as the page, and `write` gives false.
STORAGE = """
const memory = new Map()
const storageKey = (key) => `bayes-explorer ${key}`

function read(key) {
  try { return memory.get(key) ?? localStorage.getItem(storageKey(key)) ?? "" } catch { return "" }
}

function write(key, text) {
  try {
    text ? localStorage.setItem(storageKey(key), text) : localStorage.removeItem(storageKey(key))
    memory.delete(key)
  } catch {
    memory.set(key, text)
  }
  return !memory.has(key)
}
"""
