"""Sources that fetch for themselves: adding them, syncing them, and what follows from a sync."""
