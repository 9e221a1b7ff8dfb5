"""Runs, service levels and incidents."""
