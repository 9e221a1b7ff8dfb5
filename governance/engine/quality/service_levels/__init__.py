"""What runs say about the promises of a contract."""
