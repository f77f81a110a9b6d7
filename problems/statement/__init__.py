"""An equation as its author states it, and as methods read it."""
