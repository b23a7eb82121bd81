# Arrays travel to and from Python as raw doubles in column-major order, in the working directory.
take <- function(name) {
  path <- paste0(name, ".in")
  readBin(path, "double", file.size(path) / 8)
}

give <- function(name, values) writeBin(as.double(values), paste0(name, ".out"))

on_cpu <- function(expression) sum(system.time(expression)[c("user.self", "sys.self")])
