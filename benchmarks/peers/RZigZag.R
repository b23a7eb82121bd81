# The zig-zag on a logistic regression, in coordinates that the posterior's root whitens. Its prior is flat.
centre <- take("centre"); root <- matrix(take("root"), length(centre))
x <- t(matrix(take("signed"), length(centre))) %*% root
set.seed(1)
spent <- system.time(
  path <- RZigZag::ZigZagLogistic(x, rep(1L, nrow(x)), finalTime = 5000, x0 = solve(root, centre))
)
give("seconds", sum(spent[1:2])); give("draws", root %*% RZigZag::DiscreteSamples(path, 2500)$Samples)
