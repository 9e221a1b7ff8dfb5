"""People, teams and every way to sign in."""
