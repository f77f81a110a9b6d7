"""Files that cross between people: submissions, exported tasks and outside predictions."""
