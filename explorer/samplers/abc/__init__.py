"""ABC by rejection and by sequential importance sampling. ABC-MCMC is a preset of the general Metropolis."""
