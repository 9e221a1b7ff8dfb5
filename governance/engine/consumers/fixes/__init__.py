"""The edits that move a query from a field to its replacement."""
