"""What every other package shares: the record and its file, errors, and loading. No JAX."""
