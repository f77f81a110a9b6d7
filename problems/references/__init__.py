"""Computing, keeping and checking reference solutions."""
