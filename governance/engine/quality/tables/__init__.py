"""The plan of checks, written as SQL for a table in a database: to validate it there, to measure it, and to export."""
