"""State-space models, and the particle filters that estimate their likelihood and draw their paths."""
