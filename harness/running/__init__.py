"""One run under the protocol, from its plan to its scored record."""
