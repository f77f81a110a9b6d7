"""Solvers written to beat `classical`, each from the problem's definition and not its statement."""
