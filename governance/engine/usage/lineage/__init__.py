"""Column lineage: which tables are built from which, and where a contracted field ends up."""
