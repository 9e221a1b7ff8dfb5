"""Taking in reads: batches, uploads and lineage events."""
