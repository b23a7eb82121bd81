# ECR and Stephens' method on the same scrambled draws as ours.
shape <- take("shape")  # draws, observations, components
z <- matrix(take("allocations"), shape[1])
give("ecr_seconds", sum(system.time(ecr <- label.switching::ecr(take("pivot"), z, shape[3]))[1:2]))
give("ecr", ecr$permutations)
p <- array(take("probabilities"), shape)
give("stephens_seconds", sum(system.time(stephens <- label.switching::stephens(p))[1:2]))
give("stephens", stephens$permutations)
