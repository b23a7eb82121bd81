"""Automatic differentiation of a user's log-likelihood.

It is run once, as Python, on `Traced` parameters that note each operation in a `Record`. Its steps are sorted and
written as a tape, which `numerics/tape.py` plays forwards and backwards. So nothing is compiled for a new model.
"""
