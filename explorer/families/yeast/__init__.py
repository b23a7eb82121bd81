"""Stochastic logistic growth of the colonies on a plate, and which strains differ."""
