"""Methods for state-space models."""
