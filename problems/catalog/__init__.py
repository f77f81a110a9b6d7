"""The built-in problems, one to a file."""
