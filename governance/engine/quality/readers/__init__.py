"""From a data file to rows that can be checked."""
