"""What a page says and offers of a run, as plain values."""
