"""Who reads and who writes every table and view of a source, whether or not it has a contract."""
