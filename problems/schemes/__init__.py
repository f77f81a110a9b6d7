"""Spectral solvers for one kind of equation each, which they recognise from its statement.

Run fine, a scheme is a problem's reference. Run coarse, it is a candidate for `classical`.
"""
