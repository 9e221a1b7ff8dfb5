"""PostgreSQL's log: its three formats, the services that wrap it, and what its records mean."""
