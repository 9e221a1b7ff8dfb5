"""Contracts on topics: the subjects that they govern, and what the registry gateway lets through."""
