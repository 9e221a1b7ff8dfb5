"""Backups that are the same on SQLite and PostgreSQL, and that later releases can read."""
