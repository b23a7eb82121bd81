"""Automatic differentiation of a user's log-likelihood.

It is run once, as Python, on `Traced` parameters that note each operation in a `Record`. `scheduling` sorts the record
into a tape, and `numerics/tape.py` plays that forwards and backwards. So nothing is compiled for a new model.
"""
