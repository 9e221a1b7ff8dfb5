"""Quicker ways to the result that parsing and resolving each query would give."""
