"""Discovery: the tables that sources hold, and making contracts for them."""
