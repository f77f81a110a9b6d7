"""Benchmarks of pipbench itself, its peers, and the regression gate. Not installed."""
