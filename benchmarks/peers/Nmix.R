# Green's own Fortran: reversible jump under its default prior, or Gibbs sweeps if the components are given.
# It has no conjugate prior, so those take the independent one that is nearest to `mixtures.same_prior`.
y <- take("y")
count <- take("components")
fixed <- list(out = "p", qfix = 1, kinit = count, qrange = 0, qbeta = 0, xi = mean(y), kappa = 0.01, beta = 2)
settings <- c(list(y, seed = 1, nsweep = take("sweeps"), nspace = take("thinning")), if (count) fixed else list(out = "k"))
give("seconds", sum(system.time(fit <- do.call(Nmix::Nmix, settings))[1:2]))
if (count) give("means", sapply(fit$traces$pars, function(draw) draw[, "mu"])) else give("components", fit$traces$k)
