# A random walk on a logistic regression, given the posterior's centre and root.
centre <- take("centre"); size <- length(centre); precision <- take("precision")
against <- -t(matrix(take("signed"), size))
height <- function(theta) -sum(log1p(exp(against %*% theta))) - precision * sum(theta^2) / 2
scale <- 2.38 / sqrt(size) * matrix(take("root"), size)
set.seed(1)
spent <- system.time(fit <- mcmc::metrop(height, centre, nbatch = 20000, nspac = 4, scale = scale))
give("seconds", sum(spent[1:2])); give("draws", t(fit$batch))
