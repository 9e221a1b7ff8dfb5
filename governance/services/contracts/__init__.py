"""Registered contracts, their versions, and the gate."""
