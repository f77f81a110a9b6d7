"""The regression gate's machinery: two revisions, timed in turns within one job."""
