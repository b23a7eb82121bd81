# Swendsen-Wang sweeps of a square lattice with free edges, each followed by its statistic.
task <- take("task") # side, labels, beta, sweeps
set.seed(1)
start <- potts::packPotts(matrix(sample(task[2], task[1]^2, TRUE), task[1]), task[2])
spent <- system.time(found <- potts::potts(start, c(rep(0, task[2]), task[3]), task[4], boundary = "free"))
give("seconds", sum(spent[1:2]))
give("statistics", found$batch[, task[2] + 1])
