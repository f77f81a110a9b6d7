"""Benchmarks of pipbench itself, its peers, and the regression gate. Not installed."""

from pipbench.harness.tuning import tune_own_process

tune_own_process()
