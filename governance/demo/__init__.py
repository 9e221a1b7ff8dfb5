"""`forewarn up --demo`: a made-up company, built through the real services on a clock that can be moved."""
