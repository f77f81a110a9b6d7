"""What a method and its solver are, and what is done for every solver."""
