"""Simulators, their summaries, and the two likelihoods that are estimated from them: ABC's and the synthetic one."""
