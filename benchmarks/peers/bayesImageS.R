# With pixels, path sampling of a hidden field. Otherwise Swendsen-Wang sweeps, each followed by its statistic.
library(bayesImageS)
task <- take("task") # side, labels, beta, sweeps
grid <- matrix(1, task[1], task[1])
neighbours <- getNeighbors(grid, c(2, 2, 0, 0))
blocks <- getBlocks(grid, 2)
set.seed(1)
if (file.exists("pixels.in")) {
  labels <- task[2]; spreads <- take("spreads"); path <- matrix(take("path"), 2) # the noise's sd, and beta's
  priors <- list(k = labels, mu = take("means"), mu.sd = rep(10, labels), sigma = rep(spreads[1], labels),
                 sigma.nu = rep(1e5, labels), beta = range(path[1, ]))
  moves <- list(algorithm = "path", path = path, bandwidth = 2 * spreads[2], init = task[3])
  spent <- system.time(found <- mcmcPotts(take("pixels"), neighbours, blocks, priors, moves, task[4], 200))
  give("beta", found$beta)
} else {
  spent <- system.time(found <- swNoData(task[3], task[2], neighbours, blocks, task[4]))
  give("statistics", found$sum)
}
give("seconds", sum(spent[1:2]))
