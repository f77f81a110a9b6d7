"""Baselines that show what training and physics add."""
