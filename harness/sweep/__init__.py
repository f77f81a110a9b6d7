"""Whole suites of runs, each in its own process, on this machine or on a Dask cluster."""
