"""The ranking as text, tables, figures and a page."""
