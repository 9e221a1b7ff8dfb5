"""A source's catalog: what its database holds, and what depends on which column. It holds no SQL."""
