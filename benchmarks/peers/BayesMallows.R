# The footrule with its exact constant. Little but alpha is stored, which saves it time.
shape <- take("shape")
ranks <- matrix(take("ranks"), shape[1], shape[2])
ranks[is.nan(ranks)] <- NA
data <- BayesMallows::setup_rank_data(ranks)
iterations <- take("iterations")
options <- BayesMallows::set_compute_options(
  nmc = iterations, alpha_prop_sd = take("step"), rho_thinning = 100, clus_thinning = iterations - 1
)
start <- if (take("clusters") == 1) rank(colMeans(replace(ranks, is.na(ranks), shape[2])), ties.method = "first")
set.seed(1)
give("seconds", sum(system.time(
  fit <- BayesMallows::compute_mallows(
    data, BayesMallows::set_model_options(n_clusters = take("clusters")), options,
    initial_values = BayesMallows::set_initial_values(rho_init = start)
  )
)[1:2]))
give("alpha", unlist(split(fit$alpha$value, fit$alpha$cluster)))
