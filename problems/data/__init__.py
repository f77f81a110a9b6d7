"""A problem's instances and labels."""
