"""What `check` and `publish` gather for the gate: the files, their earlier versions, and the real schema."""
