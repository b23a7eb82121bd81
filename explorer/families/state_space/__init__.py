"""Series with a hidden state."""
