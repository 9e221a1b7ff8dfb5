"""Usage that a connection fetches from a running database, and that comes from no file."""
