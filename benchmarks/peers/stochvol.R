# Kastner and Frühwirth-Schnatter's sampler, under our prior. It keeps no paths.
library(stochvol)
priors <- specify_priors(
  mu = sv_normal(take("centre"), sqrt(10)), phi = sv_beta(20, 1.5), sigma2 = sv_inverse_gamma(2.5, 0.025)
)
set.seed(1)
give("seconds", on_cpu(
  fit <- svsample(take("y"), draws = take("sweeps"), burnin = 500, priorspec = priors, keeptime = "last", quiet = TRUE)
))
give("draws", as.matrix(para(fit))[, c("mu", "phi", "sigma")])
