# Plain BSL on an MA(2) series whose values are its summaries, from the posterior's mean and with a tuned step.
library(BSL)
y <- take("y")
many <- function(count, theta) {
  noise <- matrix(rnorm(count * (length(y) + 2)), count)
  lagged <- function(lag) noise[, seq_along(y) + 2 - lag, drop = FALSE]
  lagged(0) + theta[1] * lagged(1) + theta[2] * lagged(2)
}
invertible <- function(theta) log(abs(theta[1]) < 1 + theta[2] && theta[2] < 1)
set.seed(1)
model <- newModel(fnSimVec = many, fnSum = identity, theta0 = take("start"), fnLogPrior = invertible, verbose = FALSE)
give("seconds", on_cpu(
  fit <- bsl(y, take("size"), take("steps"), model, matrix(take("step"), 2), method = "BSL", verbose = 0L)
))
give("draws", fit@theta)
