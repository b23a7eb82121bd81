"""Plots of the methods that only simulate: ABC and the synthetic likelihood."""
