"""The methods of Rao and Protopapas, arXiv:2605.01634."""
