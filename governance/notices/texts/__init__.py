"""The wording of notices, by subject."""
