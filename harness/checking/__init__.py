"""`pipbench check`: what is wrong with a method or a problem, before anyone trusts its scores."""
