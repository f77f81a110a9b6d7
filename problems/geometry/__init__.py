"""Where an equation holds: axes, regions, and the scoring grid."""
