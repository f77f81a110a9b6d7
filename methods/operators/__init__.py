"""Neural operators, and a meta-learned PINN."""
