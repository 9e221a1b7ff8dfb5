"""Loopback servers that the makers' own drivers talk to. They run the SQL that they are sent."""
