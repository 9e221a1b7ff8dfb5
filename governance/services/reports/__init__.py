"""What the company-wide pages, digests and feeds show."""
