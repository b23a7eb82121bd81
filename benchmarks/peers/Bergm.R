# The exchange algorithm in four chains, with edges and either two-stars or weighted shared partners.
library(Bergm)
graph <- network.initialize(take("nodes"), directed = FALSE)
ends <- matrix(take("edges"), ncol = 2) + 1
graph <- add.edges(graph, ends[, 1], ends[, 2])
model <- if (take("weighted")) graph ~ edges + gwesp(0.2, fixed = TRUE) else graph ~ edges + kstar(2)
set.seed(1)
spent <- system.time(
  fit <- bergm(model, prior.sigma = diag(take("variance"), 2), burn.in = 50, main.iters = take("steps"),
               aux.iters = take("auxiliary"), gamma = 1)
)
give("seconds", sum(spent[1:2]))
give("draws", fit$Theta)
