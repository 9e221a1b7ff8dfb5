"""Writing the valid and the quarantined rows."""
