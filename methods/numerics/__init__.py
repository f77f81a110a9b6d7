"""The body, rows, solve and training loop that the neural methods share."""
