"""A closed-form head that fits itself to a new problem: its units, size and time windows."""
