"""Who reads which field, worked out from query logs. Start at `scanner.scan`."""
