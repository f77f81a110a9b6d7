"""`pipbench tune`: a search of a method's settings on the validation split."""
