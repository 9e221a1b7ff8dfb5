"""What a scan notes of a query, beside the fields that it reads."""
