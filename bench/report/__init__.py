"""Writes the docs' tables and the README's headline figures from the published records."""
