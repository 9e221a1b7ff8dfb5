"""The rules of a deprecation that need no database: who still reads a field, and whether it may go."""
