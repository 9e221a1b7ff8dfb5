"""Keeping column lineage. What it means for a field is in `services.usage.downstream`."""
