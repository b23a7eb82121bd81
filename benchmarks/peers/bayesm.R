# Gibbs sweeps for a conjugate mixture. The means are sorted in each draw.
y <- take("y")
count <- take("components")
prior <- list(
  ncomp = count, Mubar = matrix(mean(y)), A = matrix(0.01), a = rep(take("concentration"), count),
  nu = 2 * take("variance_shape"), V = matrix(2 * take("variance_scale"))
)
set.seed(1)
give("seconds", sum(system.time(
  fit <- bayesm::rnmixGibbs(list(y = matrix(y)), prior, list(R = take("sweeps"), keep = take("thinning"), nprint = 0))
)[1:2]))
give("means", sapply(fit$nmix$compdraw, function(draw) sort(sapply(draw, function(component) component$mu))))
give("clusters", apply(fit$nmix$zdraw, 1, function(labels) length(unique(labels))))
