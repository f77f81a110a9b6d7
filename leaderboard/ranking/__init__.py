"""From records to entries, ranks, comparisons and the gate's verdicts."""
