"""A contract's `sql` quality rules."""
