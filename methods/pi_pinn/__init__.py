"""The methods of Wong et al., arXiv:2604.21761."""
