"""Bringing in many contracts or consumers at once: a preview, a result for each row, and a confirmation."""
